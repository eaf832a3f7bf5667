"""Changing labels. Each change is one transaction, on disk before the call returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from colonview.domain.coverage import covered, read_frames, true_runs
from colonview.domain.errors import ColonviewError
from colonview.domain.examination import HELPED
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import READ, SEGMENTS, TRACKS, read_for, unread_for
from colonview.domain.segments import Segments
from colonview.domain.spans import NO_ENTRIES, UNLABELLED, Change, Entries, FrameRange, Span, new_id
from colonview.domain.words import folded
from colonview.services.workspace import Workspace
from colonview.store.labels import DONE, UNDONE


@dataclass(frozen=True)
class Edit:
    summary: str
    change: Change
    wide: bool = False
    """Whether it changed other recordings too, as an import can."""


class Editor:
    """Edits one reader's labels of a recording. A method gives None where it changed nothing."""

    def __init__(self, workspace: Workspace, recording: Recording, reader: str = REFERENCE) -> None:
        self.workspace, self.recording, self.reader = workspace, recording, reader
        self._helper = ""
        self._scheme = workspace.scheme(recording.kind)
        self._set = workspace.labels.open_set(recording.id, reader)

    def helped_by(self, prediction: str | None) -> "Editor":
        """Its edits then note that this prediction had a part in them."""
        self._helper = prediction or ""
        return self

    def label(self, text: str, frames: FrameRange, track: str | None = None) -> Edit | None:
        """Paint a segment over a range, or add a span to another track."""
        label = self._scheme.label(text)
        if track and folded(track) != label.track:
            raise ColonviewError(f"'{label.name}' belongs on track {label.track}, not {track}.")
        summary = f"Label {named(frames)} {label.title}"
        if label.track == SEGMENTS:
            return self._edit(summary, lambda track: track.paint([self._stroke(*frames, text)]))
        if label.track == READ:
            with self.workspace.database.transaction():
                return self._commit(summary, self._reading([frames], label.name))
        with self.workspace.database.transaction():
            there = {span.frames for span in self._overlapping(label.name, frames)}
            singly = (FrameRange(n, n + 1) for n in range(*frames))
            pieces = singly if self.recording.stills else [frames]
            added = tuple(self._stroke(*each, text) for each in pieces if each not in there)
            return self._commit(summary, Change((), added))

    def mark_read(self, ranges: Sequence[FrameRange]) -> Edit | None:
        with self.workspace.database.transaction():
            change = self._reading(ranges)
            count = sum(span.stop - span.start for span in change.added if span.label == READ)
            what = named(ranges[0]) if len(ranges) == 1 else f"{count:,} frames"
            return self._commit(f"Mark {what} as read", change)

    def unlabel(self, name: str, frames: FrameRange) -> Edit | None:
        """Cut a range out of the spans of one finding or event."""
        summary = f"Take {self._scheme.label(name).title} off {named(frames)}"
        with self.workspace.database.transaction():
            return self._commit(summary, _cut(self._overlapping(name, frames), frames))

    def mark_unread(self, frames: FrameRange) -> Edit | None:
        """For every finding."""
        with self.workspace.database.transaction():
            spans = self.workspace.labels.spans_in(self._set, READ, frames)
            return self._commit(f"Mark {named(frames)} as not read", _cut(spans, frames))

    def reject(self, target: str, frames: FrameRange) -> Edit | None:
        """The frames do not show the finding. That says nothing of any other."""
        with self.workspace.database.transaction():
            cut = _cut(self._overlapping(target, frames), frames)
            change = Change(
                cut.removed, cut.added + self._reading([frames], read_for(target)).added
            )
            title = self._scheme.label(target).title.lower()
            return self._commit(f"No {title} in {named(frames)}", change)

    def resize(self, span: Span, frames: FrameRange) -> Edit | None:
        resized = replace(span, start=frames.start, stop=frames.stop)
        return self.alter(f"Move the {span.label} span to {named(frames)}", [span], [resized])

    def clear(self, frames: FrameRange) -> Edit | None:
        summary = f"Clear {named(frames)}"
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
        summary = f"Accept the prediction for {named(frames)}"
        return self.adopt(summary, prediction.segments, [frames])

    def accept_unlabelled(self, prediction: Prediction) -> Edit | None:
        return self._edit(
            "Accept the prediction for all unlabelled frames",
            lambda track: track.paint(self._accepted(prediction.segments, track.gaps)),
        )

    def adopt(
        self,
        summary: str,
        source: Segments,
        ranges: Iterable[FrameRange],
        entries: Entries = NO_ENTRIES,
    ) -> Edit | None:
        """Make some disjoint ranges as they are in another track."""
        return self._edit(
            summary, lambda track: track.paint(self._accepted(source, ranges)), entries
        )

    def alter(
        self, summary: str, old: Sequence[Span], new: Sequence[Span], entries: Entries = NO_ENTRIES
    ) -> Edit | None:
        """Exchange spans of the tracks that allow overlaps, and set or remove entries."""
        with self.workspace.database.transaction():
            stored = self.workspace.labels.spans_in
            if not all(span in stored(self._set, span.track, span.frames) for span in old):
                return None
            return self._commit(summary, Change.between(old, new), entries)

    def remove_span(self, span: Span) -> Edit | None:
        return self.alter(f"Remove the {span.label} span", [span], [])

    def undo(self) -> Edit | None:
        return self._reverse(DONE)

    def redo(self) -> Edit | None:
        return self._reverse(UNDONE)

    def _reverse(self, state: str) -> Edit | None:
        reversal = self.workspace.labels.reverse(self._set, state, self.workspace.author)
        return Edit(*reversal) if reversal else None

    def _stroke(self, start: int, stop: int, name: str) -> Span:
        label = self._scheme.label(name)
        return Span(start, stop, label.name, label.track, self.workspace.author)

    def _overlapping(self, name: str, frames: FrameRange) -> list[Span]:
        label = self._scheme.label(name)
        spans = self.workspace.labels.spans_in(self._set, label.track, frames)
        return [span for span in spans if span.label == label.name]

    def _reading(self, ranges: Sequence[FrameRange], label: str = READ) -> Change:
        """Give a label of the read track to what lacks it in some ranges, which are in order."""
        if not ranges:
            return Change((), ())
        whole, count = FrameRange(ranges[0].start, ranges[-1].stop), self.recording.frame_count
        there, wanted = (
            self.workspace.labels.spans_in(self._set, READ, whole),
            covered(ranges, count),
        )
        fresh = wanted & ~read_frames(there, count, label.removeprefix(read_for("")))
        old = [s for s in there if label == READ and s.label.startswith(unread_for(""))]
        old = [span for span in old if wanted[span.start : span.stop].any()]
        rests = (
            replace(span, start=start, stop=stop, id=new_id())
            for span in old
            for start, stop in true_runs(covered([span], count) & ~wanted)
        )
        return Change(tuple(old), (*rests, *(self._stroke(*r, label) for r in true_runs(fresh))))

    def _accepted(self, source: Segments, ranges: Iterable[FrameRange]) -> list[Span]:
        spans = (span for frames in ranges for span in source.within(frames))
        return [self._stroke(span.start, span.stop, span.label) for span in spans]

    def _edit(
        self, summary: str, alter: Callable[[Segments], Segments], entries: Entries = NO_ENTRIES
    ) -> Edit | None:
        # Read inside the transaction, so that another process's edit is built on, not overwritten.
        with self.workspace.database.transaction():
            before = self.workspace.segments(self.recording, self.reader)
            return self._commit(summary, Change.between(before.spans, alter(before).spans), entries)

    def _commit(self, summary: str, change: Change, entries: Entries = NO_ENTRIES) -> Edit | None:
        if change and self._helper:
            entries = {**entries, HELPED + self._helper: True}
        if entries:
            change = change.entering(self.workspace.labels.entries(self._set), entries)
        if not change:
            return None
        self.workspace.labels.commit({self._set: change}, summary, self.workspace.author)
        return Edit(summary, change)


def lay_over(
    workspace: Workspace,
    spans: Mapping[Recording, Sequence[Span]],
    summary: str,
    superseded: Iterable[Span] = (),
    *,
    reader: str = REFERENCE,
    entries: Mapping[Recording, Entries] = {},
) -> dict[int, Change]:
    """Add spans to recordings as one edit. Frames that they do not cover keep their labels."""
    changes, going = {}, set(superseded)
    with workspace.database.transaction():
        # By id, because an import may have changed a recording between making the two.
        entered = {each.id: given for each, given in entries.items()}
        for recording in {each.id: each for each in (*entries, *spans)}.values():
            author, given = reader or workspace.author, spans.get(recording, ())
            new = [replace(s, author=s.author or author, id=new_id()) for s in given]
            segments = workspace.segments(recording, reader)
            painted = segments.paint(span for span in new if span.track == SEGMENTS)
            there = {
                s for t in TRACKS if t != SEGMENTS for s in workspace.spans(recording, t, reader)
            }
            present = {_gist(span) for span in there - going}
            present |= {(frames, label, "") for frames, label, _ in present}
            others = [s for s in new if s.track != SEGMENTS and _gist(s) not in present]
            read = {
                name: covered((s for s in there - going if s.label == name), recording.frame_count)
                for name in {span.label for span in others if span.track == READ}
            }
            others = [
                s for s in others if s.track != READ or not read[s.label][s.start : s.stop].all()
            ]
            before = [*segments.spans, *(there & going)]
            change = Change.between(before, [*painted.spans, *others]).entering(
                workspace.entries(recording, reader), entered.get(recording.id, {})
            )
            if change:
                changes[workspace.labels.open_set(recording.id, reader)] = change
        if changes:
            workspace.labels.commit(changes, summary, workspace.author)
    return changes


def named(frames: FrameRange) -> str:
    last = frames.stop - 1
    return f"frame {last:,}" if frames.start == last else f"frames {frames.start:,} to {last:,}"


def _cut(spans: Sequence[Span], frames: FrameRange) -> Change:
    before = [replace(s, stop=frames.start) for s in spans if s.start < frames.start]
    after = [replace(s, start=frames.stop, id=new_id()) for s in spans if s.stop > frames.stop]
    return Change(tuple(spans), (*before, *after))


def _gist(span: Span) -> tuple[FrameRange, str, str]:
    return span.frames, span.label, span.lesion
