"""Removing recordings, with all that was worked out from their pictures."""

import shutil
from collections.abc import Iterable, Sequence

from colonview.domain.job_status import PREDICT
from colonview.domain.recording import Recording
from colonview.services.jobs.running import Jobs
from colonview.services.project.backups import back_up
from colonview.services.project.sweeping import sweep_around_jobs
from colonview.services.workspace import FETCHED, Workspace
from colonview.store.transfers import REMOVED, marks_of


def remove_recordings(
    workspace: Workspace, recordings: Sequence[Recording], *, for_good: bool = True
) -> None:
    """Their labels stay in a backup, and their names in jobs and models, until an erasure.

    No merge brings back one that is removed `for_good`.
    """
    back_up(workspace)
    jobs, keys = Jobs(workspace), workspace.recordings.keys()
    for job_id, spec in jobs.specs().items():
        if spec.recordings and jobs.status(job_id).active:
            if all(any(map(each.is_same, recordings)) for each in spec.recordings):
                jobs.cancel(job_id)
            elif spec.kind == PREDICT:
                jobs.leave_out(job_id, recordings)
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
    sweep_around_jobs(workspace)


def delete_fetched(
    workspace: Workspace, going: Iterable[Recording], kept: Iterable[Recording]
) -> None:
    """Their pictures, where those are the project's own download."""
    paths = {part.path for each in going for part in each.parts}
    for path in paths - {part.path for each in kept for part in each.parts}:
        if path.resolve().is_relative_to(workspace.folder / FETCHED):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
