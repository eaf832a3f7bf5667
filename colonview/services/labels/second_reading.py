"""A second reader's labels beside the reference, and settling where they differ."""

from dataclasses import dataclass, replace
from statistics import median

from colonview.analysis import agreement
from colonview.domain.comparison import Disagreement
from colonview.domain.errors import ColonviewError
from colonview.domain.lesions import LESION
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import EVENTS, FINDINGS, READ
from colonview.domain.segments import Segments
from colonview.domain.spans import Span, new_id
from colonview.domain.words import name_key
from colonview.services.labels.editing import Edit, Editor, named
from colonview.services.labels.history import checked_person
from colonview.services.sheet import Cell
from colonview.services.workspace import Workspace


def second_readers(workspace: Workspace, recording: Recording | None = None) -> list[str]:
    """Those who have labels, in one recording or in any."""
    return workspace.labels.readers(recording.id if recording else None)


def blind_reader(workspace: Workspace, login: str) -> str:
    """The second reader as whom a person labels. It outlasts the window, so they never glimpse."""
    return str(workspace.database.setting(f"blind.{login}", REFERENCE))


def set_blind_reader(workspace: Workspace, login: str, name: str | None) -> None:
    """With no name, go back to the reference."""
    workspace.database.set_setting(f"blind.{login}", reader_named(workspace, name, new=True))


def reader_named(workspace: Workspace, typed: str | None, *, new: bool = False) -> str:
    """A second reader as the project spells them; with no name, the reference."""
    if typed is None:
        return REFERENCE
    name, known = checked_person(typed), workspace.labels.readers()
    if (found := next((n for n in known if name_key(n) == name_key(name)), None)) or new:
        return found or name
    raise ColonviewError(
        f"No second reader is called '{name}'; there are {', '.join(known) or 'none'}."
    )


@dataclass(frozen=True, kw_only=True)
class Agreement:
    reader: str
    kappa: float | None
    agreement: float | None
    frames: int
    before_settling: bool
    median_difference_frames: float | None
    median_difference_s: float | None
    transitions: list[dict[str, Cell]]
    unsettled: list[dict[str, Cell]]

    def __str__(self) -> str:
        if not self.frames:
            return "No frame has a segment from both."
        kappa = "not applicable" if self.kappa is None else f"{self.kappa:.2f}"
        words = f"Kappa {kappa}; {self.agreement:.1f} % of frames agree"
        if (seconds := self.median_difference_s) is not None:
            words += f"; transitions differ by a median of {seconds:.1f} s"
        elif (frames := self.median_difference_frames) is not None:
            words += f"; transitions differ by a median of {frames:g} frames"
        return words + (" (before settling)." if self.before_settling else ".")


class SecondOpinion:
    def __init__(self, workspace: Workspace, recording: Recording, reader: str) -> None:
        self._workspace, self._recording, self.reader = workspace, recording, reader
        self._procedure = workspace.procedure(recording.kind)
        self._scheme = self._procedure.scheme
        self._ours, self.segments = (workspace.segments(recording, r) for r in (REFERENCE, reader))
        self._entries = workspace.entries(recording)
        ours, self.findings = self._marks(REFERENCE), self._marks(reader)
        found = agreement.segment_disagreements(self._ours, self.segments, self._scheme)
        # Where every frame has to be read, naming the segments is no search for findings.
        looked = self.findings or workspace.spans(recording, READ, reader)
        if looked or not self._procedure.every_frame:
            found += agreement.finding_disagreements(ours, self.findings, recording.frame_count)
        self.unsettled = [each for each in found if self._kept(each) not in self._entries]

    def figures(self) -> Agreement:
        """Against the reference as it was before any settling, which could only raise them."""
        ours, timestamps = self._ours, self._workspace.timestamps(self._recording)
        if (first := self._entries.get(self._first)) is not None:
            ours = Segments(
                ours.frame_count,
                tuple(Span(a, b, self._scheme.describe(n).name) for a, b, n in first),
            )
        kappa, agreed, frames = agreement.cohens_kappa(ours, self.segments, self._scheme)
        pairs = agreement.paired_transitions(ours, self.segments)
        timed = self._procedure.has_times(self._recording)
        transitions: list[dict[str, Cell]] = [
            {
                **{"from": before, "to": after, "frame": frame, "reader_frame": other},
                "difference_s": timestamps.seconds((frame, other)) if timed and other else None,
            }
            for before, after, frame, other in pairs
        ]
        offsets = [abs(other - frame) for *_, frame, other in pairs if other]
        seconds = [abs(timestamps.seconds((frame, other))) for *_, frame, other in pairs if other]
        return Agreement(
            reader=self.reader,
            kappa=kappa,
            agreement=100 * agreed / frames if frames else None,
            frames=frames,
            before_settling=first is not None,
            median_difference_frames=median(offsets) if offsets else None,
            median_difference_s=median(seconds) if seconds and timed else None,
            transitions=transitions,
            unsettled=[
                {"first": each.frames.start, "last": each.frames.stop - 1}
                | {"reference": each.ours or None, "reader": each.theirs or None}
                for each in self.unsettled
            ],
        )

    def keep(self, editor: Editor, which: Disagreement) -> Edit | None:
        summary = f"Keep {named(which.frames)} against {self.reader}"
        return editor.alter(summary, (), (), self._snapshot() | {self._kept(which): True})

    def take(self, editor: Editor, which: Disagreement) -> Edit | None:
        summary, snapshot = f"Take {named(which.frames)} from {self.reader}", self._snapshot()
        if which.finding is None:
            return editor.adopt(summary, self.segments, [which.frames], snapshot)
        if which.ours:
            if [s.lesion for s in self._marks(REFERENCE)].count(name := which.finding.lesion) == 1:
                snapshot[LESION + name] = None
            return editor.alter(summary, [which.finding], (), snapshot)
        return editor.alter(summary, (), [replace(which.finding, id=new_id(), lesion="")], snapshot)

    def _marks(self, reader: str) -> list[Span]:
        findings, events = (
            self._workspace.spans(self._recording, t, reader) for t in (FINDINGS, EVENTS)
        )
        return [*findings, *(s for s in events if self._scheme.describe(s.label).intervention)]

    @property
    def _first(self) -> str:
        return f"before_settling:{self.reader}"

    def _snapshot(self) -> dict[str, object]:
        spans = [[span.start, span.stop, span.label] for span in self._ours.spans]
        return {self._first: self._entries.get(self._first, spans)}

    def _kept(self, which: Disagreement) -> str:
        return "kept:{}:{}:{}:{}:{}".format(self.reader, which.ours, which.theirs, *which.frames)
