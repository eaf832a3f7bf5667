"""The options of an import, and the obstacles that need one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from colonview.domain.errors import ColonviewError

SKIP = "skip"
MINUTES = "minutes"
CLOCKS = (MINUTES, "hours")
REPLACE, ADD = "replace", "add"
LABELS, LATER_WINS, TRIM, ADD_MISSING, CLOCK, EXISTING, CLASSES = (
    "labels",
    "later_wins",
    "trim",
    "add_missing",
    "clock",
    "existing",
    "classes",
)
"""The kinds of obstacle, each named after the choice that clears it."""
_REMEDIES = {
    LABELS: "Say what each means with --map 'TEXT=LABEL', or 'TEXT=skip'.",
    LATER_WINS: "With --later-wins, the segment that starts later takes those frames.",
    TRIM: "--trim cuts them off at the end.",
    ADD_MISSING: "Choose one with --recording, or add them without pictures with --add-missing.",
    CLOCK: "Choose with --clock minutes or --clock hours.",
    EXISTING: "Give another name; or --replace for a new run, or --add for more of the same run.",
    CLASSES: "Name them in their order, with --classes A,B,C.",
}
_MOST_TOLD = {LABELS: 50, CLOCK: 1, CLASSES: 1}


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    labels: Mapping[str, str] = field(default_factory=dict)
    """From a file's word to a label, or to `SKIP`."""
    later_wins: bool = False
    trim: bool = False
    add_missing: bool = False
    clock: str = ""
    """What the first part of `1:23:00` is, where a spreadsheet may have made it of `1:23`."""
    existing: str = ""
    """Whether to `REPLACE` all of a prediction of the same name, or to `ADD` to it."""
    classes: Sequence[str] = ()
    """The label of each column of an array."""
    fill: bool = False
    """Whether a row for one frame runs on to the next row."""
    fps: float | None = None
    """The rate at which a file counts its frames, where it does not say."""

    @property
    def rate(self) -> Fraction | None:
        return Fraction(str(self.fps)) if self.fps else None


class ObstacleError(ColonviewError):
    def __init__(self, obstacles: Mapping[str, list[str]], unknown_labels: list[str]) -> None:
        self.unknown_labels = unknown_labels
        self.told = {}
        for kind, sentences in obstacles.items():
            more = len(sentences) - (most := _MOST_TOLD.get(kind, 5))
            rest = [f"…and {more:,} more."] if more > 0 else []
            self.told[kind] = "\n".join(sentences[:most] + rest)
        super().__init__("\n".join(f"{self.told[kind]}\n{_REMEDIES[kind]}" for kind in self.told))
