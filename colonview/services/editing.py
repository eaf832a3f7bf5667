"""Changing labels. Each change is one transaction, on disk before the call returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import SEGMENTS, TRACKS, fold
from colonview.domain.segments import Segments
from colonview.domain.spans import UNLABELLED, Change, FrameRange, Span, new_id
from colonview.services.workspace import Workspace
from colonview.store.labels import DONE, UNDONE


@dataclass(frozen=True)
class Edit:
    summary: str
    change: Change


class Editor:
    """Edits one recording's reference labels. A method gives None where it changed nothing."""

    def __init__(self, workspace: Workspace, recording: Recording) -> None:
        self._workspace, self._recording = workspace, recording
        self._scheme = workspace.scheme(recording.kind)
        self._set = workspace.labels.reference_set(recording.id)

    def label(self, text: str, frames: FrameRange, track: str | None = None) -> Edit | None:
        """Paint a segment over a range, or add a span to another track."""
        label = self._scheme.label(text)
        if track and fold(track) != label.track:
            raise ColonviewError(f"'{label.name}' belongs on track {label.track}, not {track}.")
        summary = f"Label frames {frames.start:,} to {frames.stop - 1:,} {label.title}"
        spans = {self._recording: [Span(*frames, label.name, label.track)]}
        changes = lay_over(self._workspace, spans, summary)
        return Edit(summary, changes[self._set]) if changes else None

    def clear(self, frames: FrameRange) -> Edit | None:
        summary = f"Clear frames {frames.start:,} to {frames.stop - 1:,}"
        return self._edit(summary, lambda track: track.paint([Span(*frames, UNLABELLED)]))

    def start_segment(self, name: str, frame: int) -> Edit | None:
        """The segment starts at `frame`, and runs to the next transition."""
        return self._edit(
            f"Start {self._scheme.label(name).title} at frame {frame:,}",
            lambda track: track.paint([self._stroke(frame, track.at(frame).stop, name)]),
        )

    def relabel(self, frame: int, name: str) -> Edit | None:
        return self._edit(
            f"Relabel the segment {self._scheme.label(name).title}",
            lambda track: track.paint([self._stroke(*track.at(frame).frames, name)]),
        )

    def split(self, frame: int) -> Edit | None:
        return self._edit(f"Split at frame {frame:,}", lambda track: track.split(frame))

    def move_transition(self, transition: int, to: int) -> Edit | None:
        return self._edit(
            f"Move the transition from frame {transition:,} to {to:,}",
            lambda track: track.move_transition(transition, to),
        )

    def remove_transition(self, transition: int) -> Edit | None:
        return self._edit(
            f"Remove the transition at frame {transition:,}",
            lambda track: track.remove_transition(transition),
        )

    def accept(self, prediction: Prediction, frames: FrameRange) -> Edit | None:
        return self._edit(
            f"Accept the prediction for frames {frames.start:,} to {frames.stop - 1:,}",
            lambda track: track.paint(self._accepted(prediction, [frames])),
        )

    def accept_unlabelled(self, prediction: Prediction) -> Edit | None:
        def fill(track: Segments) -> Segments:
            gaps = [piece.frames for piece in track.pieces if not piece.label]
            return track.paint(self._accepted(prediction, gaps))

        return self._edit("Accept the prediction for all unlabelled frames", fill)

    def remove_span(self, span: Span) -> Edit | None:
        with self._workspace.database.transaction():
            if span not in self._workspace.spans(self._recording, span.track):
                return None
            return self._commit(f"Remove the {span.label} span", Change((span,), ()))

    def undo(self) -> Edit | None:
        return self._reverse(DONE)

    def redo(self) -> Edit | None:
        return self._reverse(UNDONE)

    def _reverse(self, state: str) -> Edit | None:
        reversal = self._workspace.labels.reverse(self._set, state)
        return Edit(*reversal) if reversal else None

    def _stroke(self, start: int, stop: int, name: str) -> Span:
        return Span(start, stop, self._scheme.label(name).name, author=self._workspace.author)

    def _accepted(self, prediction: Prediction, ranges: Iterable[FrameRange]) -> list[Span]:
        spans = (span for frames in ranges for span in prediction.segments.within(frames))
        return [self._stroke(span.start, span.stop, span.label) for span in spans]

    def _edit(self, summary: str, alter: Callable[[Segments], Segments]) -> Edit | None:
        # Read inside the transaction, so that another process's edit is built on, not overwritten.
        with self._workspace.database.transaction():
            before = self._workspace.segments(self._recording)
            return self._commit(summary, Change.between(before.spans, alter(before).spans))

    def _commit(self, summary: str, change: Change) -> Edit | None:
        if not change:
            return None
        self._workspace.labels.commit({self._set: change}, summary, self._workspace.author)
        return Edit(summary, change)


def lay_over(
    workspace: Workspace,
    spans: Mapping[Recording, Sequence[Span]],
    summary: str,
    superseded: Iterable[Span] = (),
) -> dict[int, Change]:
    """Add spans to recordings as one edit. Frames that they do not cover keep their labels."""
    changes, going = {}, set(superseded)
    with workspace.database.transaction():
        for recording, given in spans.items():
            new = [replace(s, author=s.author or workspace.author, id=new_id()) for s in given]
            segments = workspace.segments(recording)
            painted = segments.paint(span for span in new if span.track == SEGMENTS)
            there = {s for t in TRACKS if t != SEGMENTS for s in workspace.spans(recording, t)}
            present = {_gist(span) for span in there - going}
            present |= {(frames, label, "") for frames, label, _ in present}
            others = [s for s in new if s.track != SEGMENTS and _gist(s) not in present]
            before = [*segments.spans, *(there & going)]
            if change := Change.between(before, [*painted.spans, *others]):
                changes[workspace.labels.reference_set(recording.id)] = change
        if changes:
            workspace.labels.commit(changes, summary, workspace.author)
    return changes


def _gist(span: Span) -> tuple[FrameRange, str, str]:
    return span.frames, span.label, span.lesion
