"""Removing recordings, with all that was worked out from their pictures."""

import re
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from colonview.domain.files import FEATURE_CACHE
from colonview.domain.recording import Recording
from colonview.media.footage_index import FootageIndex
from colonview.media.source import place_digest
from colonview.services.jobs.running import Jobs
from colonview.services.project.backups import back_up
from colonview.services.workspace import FETCHED, Workspace
from colonview.store.transfers import REMOVED, marks_of

_OF_A_RECORDING = re.compile(r"[0-9a-f]{24}(?![0-9a-f])")
"""How the name of its file or folder in the cache begins."""
_ABANDONED_SECONDS = 60


def remove_recordings(
    workspace: Workspace, recordings: Sequence[Recording], *, for_good: bool = True
) -> None:
    """Their labels stay in a backup, and their names in jobs and models, until an erasure.

    No merge brings back one that is removed `for_good`.
    """
    back_up(workspace)
    jobs, keys = Jobs(workspace), workspace.recordings.keys()
    still_used = []
    for job_id, spec in jobs.specs().items():
        if spec.recordings and jobs.status(job_id).active:
            if all(any(map(each.is_same, recordings)) for each in spec.recordings):
                jobs.cancel(job_id)
            else:
                still_used += spec.recordings
    with workspace.database.transaction():
        pseudonyms = workspace.recordings.pseudonyms()
        for each in recordings:
            workspace.recordings.remove(each)
            if for_good and each.id in pseudonyms:
                workspace.transfers.note_gone(marks_of(each, pseudonyms[each.id]), REMOVED)
    going = {keys[each.id] for each in recordings if each.id in keys}
    workspace.predictions.remove(going)
    workspace.features.remove(going)
    delete_fetched(
        workspace,
        [n for n in recordings if not any(p.is_folder for p in n.parts)],
        workspace.recordings.all(),
    )
    sweep_cache(workspace, [*workspace.recordings.all(), *still_used])


def delete_fetched(
    workspace: Workspace, going: Iterable[Recording], kept: Iterable[Recording]
) -> None:
    """Their pictures, where those are the project's own download."""
    paths = {part.path for each in going for part in each.parts}
    for path in paths - {part.path for each in kept for part in each.parts}:
        if path.resolve().is_relative_to(workspace.folder / FETCHED):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)


def sweep_cache(workspace: Workspace, kept: Iterable[Recording]) -> None:
    """Delete all that the cache holds of any other recording."""
    digests = set()
    for each in kept:
        digests.add(each.digest)
        digests.update(n for p in each.parts for n in (p.fingerprint, place_digest(p.path)))
    FootageIndex(workspace.cache).keep_only(digests)
    for path in [*workspace.cache.glob("*/*"), *workspace.cache.glob(f"{FEATURE_CACHE}/*/*")]:
        with suppress(FileNotFoundError):
            own = _OF_A_RECORDING.match(path.name)
            abandoned = (
                path.suffix == ".part" and time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
            )
            if abandoned or (own and own[0] not in digests):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
