"""All that is needed to use and to trust a model, apart from its weights."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document, Upgrade, read_json, upgraded, write_json
from colonview.domain.recording import Recording

CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
LABELS_FILE = "labels.json"

TRAINING, VALIDATION, TEST = SIDES = ("training", "validation", "test")


def _with_several_findings(card: Document) -> Document:
    target, comparison = card["settings"]["target"], card.pop("comparison", None)
    for fold in card["folds"] if target else ():
        fold["thresholds"] = [fold["thresholds"]]
    return card | {
        "comparisons": [comparison | {"target": target}] if comparison else [],
        "synthetic": bool(card["metrics"].get("synthetic")) or "synthetic" in card["origin_scores"],
    }


UPGRADES: tuple[Upgrade, ...] = (_with_several_findings,)


@dataclass(frozen=True, kw_only=True)
class Fold:
    """One training of a model. Cross-validation makes several, and `holdout` one."""

    patients: dict[str, list[str]]
    """The patients on each side, with those of any network that it started from."""
    recordings: dict[str, list[str]]
    """Marks of each side's recordings, which outlast a renaming: see `Recording.marks`."""
    costs: list[list[float]] = field(default_factory=list)
    """What decoding charges for a step from each class to each, itself included."""
    thresholds: list[list[float]] = field(default_factory=list)
    """Each finding's, as in `Prediction`; empty without normal frames to validate on."""

    def side_of(self, recording: Recording) -> str:
        """`TEST` for any recording whose pictures and patient had no part in the network."""
        marks = recording.marks.union(recording.kin)
        for side in (TRAINING, VALIDATION):
            if recording.patient in self.patients[side] or marks.intersection(
                self.recordings[side]
            ):
                return side
        return TEST

    def can_precede(self, sides: Mapping[Recording, str]) -> bool:
        """Whether it knows no recording better than a new training's split allows."""
        return all(SIDES.index(self.side_of(each)) >= SIDES.index(sides[each]) for each in sides)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A new model's score beside that of the model that was current, on the same recordings."""

    target: str
    """The finding; empty for segments."""
    rival_id: str
    rival_name: str
    side: str
    measure: str
    score: float
    rival_score: float | None
    """None where the rival can no longer run."""
    fair: bool
    """False where only the new model has been trained on those patients."""

    @property
    def no_worse(self) -> bool:
        return self.fair and self.rival_score is not None and self.score >= self.rival_score


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    id: str
    name: str
    created: str
    kind: str
    """The kind of recording that it reads."""
    classes: list[str]
    """The segments that it tells apart, or the findings that it detects."""
    scheme: Document
    settings: Document
    """The complete `jobs.settings.Settings` of its training, seed included."""
    encoder: Document
    """The encoder's architecture, width, preprocessing and weights' digest."""
    folds: list[Fold]
    profile: Document
    """One network's parameters, multiply-accumulates and receptive field."""
    metrics: Document = field(default_factory=dict)
    curves: list[Document] = field(default_factory=list)
    device: str = ""
    origin: str = ""
    """The file that it was imported from."""
    origin_scores: str = ""
    """How it scored where it was made, in words."""
    parent: str = ""
    """The name of the model whose weights it started from."""
    comparisons: list[Comparison] = field(default_factory=list)
    synthetic: bool = False
    """Whether it has learnt from synthetic recordings."""
    starter: Document = field(default_factory=dict)
    """For a model that comes with colonview: paragraphs about it, by their headings."""
    signature: str = ""
    """Equal for two trainings with the same settings, pictures, labels and split."""

    @property
    def findings(self) -> list[str]:
        """Those that it detects; none for a model that segments."""
        return self.classes if self.settings["target"] else []

    @property
    def targets(self) -> list[str]:
        """What it can be the current model for. An empty target is the segments."""
        return self.findings or [""]

    def suits(self, recording: Recording) -> bool:
        """Whether it may predict a recording unasked."""
        apart = bool(self.starter) if recording.synthetic else self.synthetic
        return self.reads(recording) and not apart

    def reads(self, recording: Recording) -> bool:
        return self.kind == recording.kind and bool(self.findings or not recording.stills)

    def side_of(self, recording: Recording) -> str:
        """Its side in the folds that know least of it, which are those that predict it."""
        return max((fold.side_of(recording) for fold in self.folds), key=SIDES.index)

    def folds_for(self, recording: Recording) -> list[int]:
        side = self.side_of(recording)
        return [n for n, fold in enumerate(self.folds) if fold.side_of(recording) == side]

    def to_document(self) -> Document:
        return {"version": len(UPGRADES) + 1, **asdict(self)}

    def save(self, folder: Path) -> None:
        write_json(folder / CARD_FILE, self.to_document())

    @classmethod
    def load(cls, folder: Path) -> "ModelCard":
        try:
            values = upgraded(read_json(folder / CARD_FILE), UPGRADES, f"The model in {folder}")
            values["folds"] = [Fold(**each) for each in values["folds"]]
            values["comparisons"] = [Comparison(**each) for each in values["comparisons"]]
            return cls(**values)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ColonviewError(
                f"{folder / CARD_FILE} is damaged; restore it, or move its folder away."
            ) from error
