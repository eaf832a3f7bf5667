"""What every reader of label files shares: the user's choices, and the obstacles that need one.

An obstacle does not stop the reading, so that all of them can be told at once.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import Label, Scheme, fold
from colonview.domain.spans import Span
from colonview.formats.subject import Subject

SKIP = "skip"
MINUTES = "minutes"
CLOCKS = (MINUTES, "hours")
LABELS, LATER_WINS, TRIM, ADD_MISSING, CLOCK = (
    "labels",
    "later_wins",
    "trim",
    "add_missing",
    "clock",
)
"""The kinds of obstacle, each named after the choice that clears it."""
_REMEDIES = {
    LABELS: "Say what each means with --map 'TEXT=LABEL', or 'TEXT=skip'.",
    LATER_WINS: "With --later-wins, the segment that starts later takes those frames.",
    TRIM: "--trim cuts them off at the end.",
    ADD_MISSING: "Choose one with --recording, or add them without pictures with --add-missing.",
    CLOCK: "Choose with --clock minutes or --clock hours.",
}
_MOST_TOLD = {LABELS: 50, CLOCK: 1}


@dataclass(frozen=True, kw_only=True)
class Choices:
    labels: Mapping[str, str] = field(default_factory=dict)
    """From a file's word to a label, or to `SKIP`."""
    later_wins: bool = False
    trim: bool = False
    add_missing: bool = False
    clock: str = ""
    """What the first part of `1:23:00` is, where a spreadsheet may have made it of `1:23`."""
    fill: bool = False
    """Whether a row for one frame runs on to the next row."""
    fps: float | None = None
    """The rate at which a file counts its frames, where it does not say."""

    @property
    def rate(self) -> Fraction | None:
        return Fraction(str(self.fps)) if self.fps else None


class Shape(NamedTuple):
    """What a file tells of a recording that the project lacks."""

    frame_count: int
    rate: Fraction | None
    labels: Collection[str]


class ObstacleError(ColonviewError):
    def __init__(self, obstacles: Mapping[str, list[str]], unknown_labels: list[str]) -> None:
        self.unknown_labels = unknown_labels
        self.told = {}
        for kind, sentences in obstacles.items():
            more = len(sentences) - (most := _MOST_TOLD.get(kind, 5))
            self.told[kind] = "\n".join(sentences[:most] + [f"…and {more:,} more."] * (more > 0))
        super().__init__("\n".join(f"{self.told[kind]}\n{_REMEDIES[kind]}" for kind in self.told))


@dataclass
class Intake:
    """One import, as it is read. Nothing is stored here."""

    find: Callable[[str], Subject | None]
    invent: Callable[[str, Shape], Subject]
    chosen: Subject | None
    choices: Choices
    as_prediction: bool
    spans: dict[Subject, list[Span]] = field(default_factory=dict)
    predictions: dict[Subject, Prediction] = field(default_factory=dict)
    """Those that have probabilities. Any other is made of its spans."""
    rows: int = 0
    notes: list[str] = field(default_factory=list)
    _obstacles: dict[str, list[str]] = field(default_factory=dict)
    _unknown: dict[str, str] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def stumble(self, kind: str, place: str, problem: str) -> None:
        """It is an obstacle unless the user's choice has cleared it."""
        if kind == LABELS or not getattr(self.choices, kind):
            self._obstacles.setdefault(kind, []).append(f"{place}: {problem}")

    def finish(self) -> None:
        if self._obstacles:
            raise ObstacleError(self._obstacles, list(self._unknown.values()))

    def check_own_frames(self, subject: Subject) -> None:
        if (rate := self.choices.rate) and not subject.counts_at(rate):
            raise ColonviewError(
                f"This format counts the frames of {subject.recording.name} itself, at "
                f"{float(subject.rate):g} a second, so it cannot take another rate."
            )

    def label(self, typed: str, scheme: Scheme, place: str) -> Label | None:
        """None for one that is skipped, or unknown."""
        for word, meaning in self.choices.labels.items():
            if word.strip().casefold() == typed.casefold():
                if fold(meaning) != SKIP:
                    return scheme.label(meaning)
                self.note(f"'{typed}' was skipped.")
                return None
        if not (found := scheme.find(typed)) and typed.casefold() not in self._unknown:
            self._unknown[typed.casefold()] = typed
            self.stumble(LABELS, place, f"'{typed}' is not a label.")
        return found

    def match(
        self, places: Mapping[str, str], shape_of: Callable[[str], Shape], *, alone: bool = False
    ) -> dict[str, Subject]:
        """The recording for each name, which is given with the place where it first stands.

        A chosen recording takes what has no name, and the others' are passed over. It also takes a
        file's only name, if that is unknown or if the format holds one recording `alone`.
        """
        found = {name: self.find(name) if name else self.chosen for name in places}
        if self.chosen:
            names = [name for name in places if name]
            if (
                len(names) == 1
                and found[names[0]] is not self.chosen
                and (alone or not found[names[0]])
            ):
                found[names[0]] = self.chosen
                self.note(f"'{names[0]}' in the file was taken for {self.chosen.recording.name}.")
            if others := sum(each is not self.chosen for each in found.values()):
                self.note(f"Other recordings in the file were passed over: {others:,}.")
            return {name: self.chosen for name in found if found[name] is self.chosen}
        if "" in found:
            raise ColonviewError(
                f"{places['']}: It names no recording; add that column, or choose a recording."
            )
        for name in [name for name in found if not found[name]]:
            self.stumble(ADD_MISSING, places[name], f"The project has no recording '{name}'.")
            if self.choices.add_missing:
                found[name] = self.invent(name, shape_of(name))
        return {name: subject for name, subject in found.items() if subject}
