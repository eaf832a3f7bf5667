"""A second reader's labels beside the reference, and settling where they differ."""

from dataclasses import replace
from statistics import median

from colonview.analysis import agreement
from colonview.analysis.agreement import Disagreement
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.lesions import LESION
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE, EVENTS, FINDINGS, INTERVENTION, READ
from colonview.domain.segments import Segments
from colonview.domain.spans import Span, new_id
from colonview.services.labels.editing import Edit, Editor, named
from colonview.services.labels.history import checked_person
from colonview.services.workspace import Workspace
from colonview.store.labels import REFERENCE


def reader_named(workspace: Workspace, typed: str | None, *, new: bool = False) -> str:
    """A second reader as the project spells them; with no name, the reference."""
    if typed is None:
        return REFERENCE
    name, known = checked_person(typed), workspace.labels.readers()
    if (found := next((n for n in known if n.casefold() == name.casefold()), None)) or new:
        return found or name
    raise ColonviewError(
        f"No second reader is called '{name}'; there are {', '.join(known) or 'none'}."
    )


class SecondOpinion:
    def __init__(self, workspace: Workspace, recording: Recording, reader: str) -> None:
        self._workspace, self._recording, self.reader = workspace, recording, reader
        self._scheme = workspace.scheme(recording.kind)
        self._ours, self.segments = (workspace.segments(recording, r) for r in (REFERENCE, reader))
        self._entries = workspace.entries(recording)
        ours, self.findings = self._marks(REFERENCE), self._marks(reader)
        found = agreement.segment_disagreements(self._ours, self.segments, self._scheme)
        # Naming a capsule's organs takes only a glance, and is no search for findings.
        looked = self.findings or workspace.spans(recording, READ, reader)
        if looked or recording.kind != CAPSULE:
            found += agreement.finding_disagreements(ours, self.findings, recording.frame_count)
        self.unsettled = [each for each in found if self._kept(each) not in self._entries]

    def figures(self) -> Document:
        """Against the reference as it was before any settling, which could only raise them."""
        ours, timetable = self._ours, self._workspace.recordings.timetable(self._recording)
        if (first := self._entries.get(self._first)) is not None:
            ours = Segments(ours.frame_count, tuple(Span(*each) for each in first))
        kappa, agreed, frames = agreement.cohens_kappa(ours, self.segments, self._scheme)
        pairs, timed = (
            agreement.paired_transitions(ours, self.segments),
            self._recording.capture_times,
        )
        transitions = [
            {
                **{"from": before, "to": after, "frame": frame, "reader_frame": other},
                "difference_s": timetable.seconds((frame, other)) if timed and other else None,
            }
            for before, after, frame, other in pairs
        ]
        offsets = [abs(other - frame) for *_, frame, other in pairs if other]
        seconds = [abs(timetable.seconds((frame, other))) for *_, frame, other in pairs if other]
        return {
            "reader": self.reader,
            "kappa": kappa,
            "agreement": 100 * agreed / frames if frames else None,
            "frames": frames,
            "before_settling": first is not None,
            "median_difference_frames": median(offsets) if offsets else None,
            "median_difference_s": median(seconds) if seconds and timed else None,
            "transitions": transitions,
            "unsettled": [
                {"first": each.frames.start, "last": each.frames.stop - 1}
                | {"reference": each.ours or None, "reader": each.theirs or None}
                for each in self.unsettled
            ],
        }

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
        return [*findings, *(span for span in events if span.label == INTERVENTION)]

    @property
    def _first(self) -> str:
        return f"before_settling:{self.reader}"

    def _snapshot(self) -> dict[str, object]:
        spans = [[span.start, span.stop, span.label] for span in self._ours.spans]
        return {self._first: self._entries.get(self._first, spans)}

    def _kept(self, which: Disagreement) -> str:
        return "kept:{}:{}:{}:{}:{}".format(self.reader, which.ours, which.theirs, *which.frames)


def agreement_words(figures: Document) -> str:
    if not figures["frames"]:
        return "No frame has a segment from both."
    kappa = "not applicable" if figures["kappa"] is None else f"{figures['kappa']:.2f}"
    words = f"Kappa {kappa}; {figures['agreement']:.1f} % of frames agree"
    if (seconds := figures["median_difference_s"]) is not None:
        words += f"; transitions differ by a median of {seconds:.1f} s"
    elif (frames := figures["median_difference_frames"]) is not None:
        words += f"; transitions differ by a median of {frames:g} frames"
    return words + (" (before settling)." if figures["before_settling"] else ".")
