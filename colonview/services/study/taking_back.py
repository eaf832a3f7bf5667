"""Taking back a whole import or merge."""

from collections.abc import Iterator
from contextlib import contextmanager

from colonview.domain.errors import ColonviewError
from colonview.domain.review_status import CLOSED
from colonview.domain.words import counted, listed
from colonview.services.models.imported import imported_names
from colonview.services.recordings.catalogue import details_of, with_details
from colonview.services.recordings.removing import remove_recordings
from colonview.services.workspace import Workspace
from colonview.store.labels import DONE
from colonview.store.transfers import PastTransfer


@contextmanager
def noted_transfer(workspace: Workspace, summary: str, prediction: str = "") -> Iterator[None]:
    """What is stored meanwhile can be taken back as one. `prediction` is one that it adds."""
    edit, recording = workspace.transfers.last_ids()
    before = workspace.recordings.by_id()
    had = workspace.features.own_files()
    yield
    features = workspace.features.own_files() - had
    last_edit, now = workspace.transfers.last_ids()[0], workspace.recordings.by_id()
    added = {n: each.digest for n, each in now.items() if n > recording}
    pairs = {n: [details_of(before.get(n, each)), details_of(each)] for n, each in now.items()}
    details = {n: pair for n, pair in pairs.items() if n in added or pair[0] != pair[1]}
    if details or prediction or features or last_edit > edit:
        workspace.transfers.add(
            summary, range(edit + 1, last_edit + 1), added, prediction, details, features
        )


def past_transfers(workspace: Workspace) -> list[PastTransfer]:
    """The latest first."""
    return workspace.transfers.all()


def take_back(workspace: Workspace, number: int | None = None) -> str:
    """By default the latest. It is all or nothing, and never takes later work with it."""
    store = workspace.labels
    with workspace.database.transaction():
        if not (
            transfer := next(
                (n for n in past_transfers(workspace) if number in (None, n.number)), None
            )
        ):
            raise ColonviewError(
                f"There is no import or merge{f' {number}' if number else ''} to take back."
            )
        recordings = workspace.recordings.by_id()
        going = {
            n: recordings[n]
            for n, digest in transfer.added.items()
            if n in recordings and recordings[n].digest == digest
        }
        touched = workspace.transfers.touched_by(transfer)
        watched = {*touched, *((n, each) for n in going for each in store.sets_of(n).values())}
        changed = {
            n
            for n, (_, then) in transfer.details.items()
            if n in recordings and details_of(recordings[n]) != then
        }
        since = workspace.features.own_files().difference(transfer.features)
        keys, theirs = {each.partition("/")[2] for each in since}, imported_names(workspace)
        changed |= {
            n
            for n, each in going.items()
            if each.key in keys
            or set(workspace.predictions.names(n)) & set(theirs) - {transfer.prediction}
        }
        if later := {recordings[n].name for n in changed} | {
            recordings[n].name for n, each in watched if _has_later_work(workspace, each, transfer)
        }:
            raise ColonviewError(
                f"'{transfer.summary}' has been built on in {listed(sorted(later))}; "
                "undo that first, or undo it in single recordings."
            )
        for _, label_set in (each for each in touched if each[0] not in going):
            while (top := store.next_edit(label_set, DONE)) and top[0] in transfer.edits:
                store.reverse(label_set, DONE, workspace.author)
        for n, (old, _) in transfer.details.items():
            if n in recordings:
                workspace.recordings.update(with_details(recordings[n], old))
        workspace.transfers.remove(transfer)
    if going:
        remove_recordings(workspace, list(going.values()), for_good=False)
    workspace.features.remove_own(transfer.features)
    if transfer.prediction:
        workspace.predictions.remove_name(transfer.prediction)
    removed = f" Removed {counted(len(going), 'recording')} that it had added." if going else ""
    return f"Took back '{transfer.summary}'.{removed}"


def _has_later_work(workspace: Workspace, label_set: int, transfer: PastTransfer) -> bool:
    top, history = workspace.labels.next_edit(label_set, DONE), workspace.labels.history
    closed = history.status(label_set) in CLOSED and not history.since_closing(label_set)[-1].origin
    since = closed and not any(
        n.edit in transfer.edits for n in history.since_closing(label_set) if n.edit
    )
    return since or bool(top and top[0] >= transfer.edits.stop)
