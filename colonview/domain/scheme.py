"""The labels that a kind of recording can carry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from colonview.domain.errors import ColonviewError

SEGMENTS, FINDINGS, EVENTS, READ = TRACKS = ("segments", "findings", "events", "read")
COLONOSCOPY, CAPSULE = KINDS = ("colonoscopy", "capsule")
POLYP = "polyp"
OUTSIDE, INSERTION, WITHDRAWAL = "outside", "insertion", "withdrawal"
CAECUM, ILEUM = "caecum", "ileum"
INTERVENTION, WASHING = "intervention", "washing"


def fold(text: str) -> str:
    """`text` without the case, spaces and punctuation in which typed names differ."""
    return "".join(filter(str.isalnum, text.casefold()))


def read_for(finding: str) -> str:
    """The label of frames that were read for one finding only. `READ` itself is for all."""
    return f"{READ}-{finding}"


@dataclass(frozen=True, kw_only=True)
class Label:
    name: str
    title: str
    colour: str
    short: str = ""
    """For where the title does not fit."""
    track: str = SEGMENTS
    key: str = ""
    phase: str = ""
    """The name of the label that stands for this segment's whole phase."""
    scored: bool = True
    landmark: bool = False
    """An event whose picture goes into the report."""
    spellings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scheme:
    labels: tuple[Label, ...]

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> "Scheme":
        labels = [
            Label(**{**entry, "spellings": tuple(entry.get("spellings", ()))})
            for entry in document["labels"]
        ]
        names = [label.name for label in labels]
        for label in labels:
            if names.count(label.name) > 1 or not label.name:
                raise ValueError(f"the name '{label.name}' must belong to one label")
            if label.track not in TRACKS:
                raise ValueError(f"'{label.track}' is not one of the tracks {', '.join(TRACKS)}")
            if label.phase and label.phase not in names:
                raise ValueError(f"the phase '{label.phase}' is not a label")
        return cls(tuple(labels))

    @cached_property
    def _by_spelling(self) -> dict[str, Label]:
        reads = (
            Label(
                name=read_for(label.name),
                title=f"Read for {label.title.lower()}",
                colour=label.colour,
                track=READ,
            )
            for label in self.findings
        )
        return {
            fold(spelling): label
            for label in (*reads, *self.labels)
            for spelling in (label.name, label.title, *label.spellings)
        }

    def find(self, text: str) -> Label | None:
        return self._by_spelling.get(fold(text))

    def label(self, text: str) -> Label:
        if label := self.find(text):
            return label
        names = ", ".join(label.name for label in self.labels)
        raise ColonviewError(f"'{text}' is not a label; the labels are {names}.")

    def finding(self, text: str) -> Label:
        if (label := self.label(text)).track not in (FINDINGS, EVENTS):
            raise ColonviewError(f"The target must be a finding or event, and '{text}' is neither.")
        return label

    def describe(self, name: str) -> Label:
        """The label `name`, or a plain stand-in where the scheme no longer lists it."""
        return self.find(name) or Label(name=name, title=name, colour="#777777", scored=False)

    def on_track(self, track: str) -> tuple[Label, ...]:
        return tuple(label for label in self.labels if label.track == track)

    @property
    def findings(self) -> tuple[Label, ...]:
        """What a detector can learn: the findings, then the events."""
        return self.on_track(FINDINGS) + self.on_track(EVENTS)

    @property
    def landmarks(self) -> tuple[Label, ...]:
        return tuple(label for label in self.on_track(EVENTS) if label.landmark)

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The segments that models learn and scores count."""
        return tuple(label.name for label in self.on_track(SEGMENTS) if label.scored)
