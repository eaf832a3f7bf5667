"""A recording's history, and going back to any point in it."""

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import TRACKS
from colonview.domain.spans import Change
from colonview.services.labels.editing import Edit
from colonview.services.workspace import Workspace
from colonview.store.history import UNDID, Event

MAX_NAME_LENGTH = 100


def checked_person(name: str) -> str:
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME_LENGTH:
        raise ColonviewError(f"A person's name needs from 1 to {MAX_NAME_LENGTH} characters.")
    return name


def history(workspace: Workspace, recording: Recording, reader: str = REFERENCE) -> list[Event]:
    """The latest first."""
    return workspace.labels.history.events(workspace.labels.set_of(recording.id, reader) or 0)


def restore(
    workspace: Workspace, recording: Recording, number: int, reader: str = REFERENCE
) -> Edit | None:
    """Make the labels as they were after an event, or before any for 0. It is an edit itself."""
    store = workspace.labels
    with workspace.database.transaction():
        events, label_set = (
            history(workspace, recording, reader),
            store.open_set(recording.id, reader),
        )
        if not 0 <= number <= len(events):
            raise ColonviewError(f"The history of {recording.name} runs from 0 to {len(events)}.")
        now = {span for track in TRACKS for span in store.spans(label_set, track)}
        spans = set(now)
        entries: dict[str, object] = {}
        for event in events[: len(events) - number]:
            if event.edit is not None:
                change = store.change(label_set, event.edit)
                change = change if event.action == UNDID else change.inverse()
                spans.difference_update(change.removed)
                spans.update(change.added)
                entries |= {key: value for key, (_, value) in change.entries.items()}
        if not (change := Change.between(now, spans).entering(store.entries(label_set), entries)):
            return None
        store.commit({label_set: change}, summary := f"Restore point {number}", workspace.author)
    return Edit(summary, change)
