"""The frames that people have had on screen, and what that means for the labels there."""

from collections.abc import Iterable
from functools import cache, partial, reduce

import numpy as np

from colonview.domain.coverage import Mask
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import TRACKS
from colonview.domain.seen import as_seen, watched
from colonview.domain.spans import Span
from colonview.services.workspace import Workspace


def viewed_frames(workspace: Workspace, recording: Recording) -> Mask:
    return workspace.viewing.frames(recording, workspace.author)


def note_viewed(workspace: Workspace, recording: Recording, frames: Mask) -> None:
    workspace.viewing.add(recording, workspace.author, frames)


def viewed_by_any(workspace: Workspace, recording: Recording, reader: str = REFERENCE) -> Mask:
    """By those who work on one set of labels. A blind reader has not seen the reference."""
    store, second = workspace.viewing, workspace.labels.readers()
    names = [reader] if reader else [n for n in store.readers(recording) if n not in second]
    nothing = np.zeros(recording.frame_count, bool)
    return reduce(np.logical_or, (store.frames(recording, name) for name in names), nothing)


def seen_frames(workspace: Workspace, recording: Recording, reader: str = REFERENCE) -> Mask:
    viewed = viewed_by_any(workspace, recording, reader)
    if recording.stills or workspace.procedure(recording.kind).every_frame:
        return viewed
    return watched(viewed, workspace.timestamps(recording))


def by_source(
    workspace: Workspace, recording: Recording, spans: Iterable[Span], reader: str = REFERENCE
) -> list[Span]:
    """In parts that have one source each, as far as they have been seen by now."""
    return as_seen(spans, recording.frame_count, partial(seen_frames, workspace, recording, reader))


def tracks_by_source(workspace: Workspace, recording: Recording) -> dict[str, list[Span]]:
    """Of the reference."""
    seen = cache(partial(seen_frames, workspace, recording))
    return {t: as_seen(workspace.spans(recording, t), recording.frame_count, seen) for t in TRACKS}
