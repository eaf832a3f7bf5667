"""All that is needed to use and to trust a model, apart from its weights."""

from dataclasses import asdict, dataclass
from pathlib import Path

from colonview.domain.files import Document, Upgrade, read_json, upgraded, write_json
from colonview.domain.recording import Recording

UPGRADES: tuple[Upgrade, ...] = ()
CARD_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
LABELS_FILE = "labels.json"

TRAINING, VALIDATION, TEST = SIDES = ("training", "validation", "test")


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    id: str
    name: str
    created: str
    kind: str
    """The kind of recording that it segments."""
    classes: list[str]
    scheme: Document
    settings: Document
    """The complete `jobs.settings.Settings` of its training, seed included."""
    encoder: Document
    """The encoder's architecture, width, preprocessing and weights' digest."""
    patients: dict[str, list[str]]
    """The patients on each side of the split."""
    recordings: dict[str, list[str]]
    """The content digests of each side's recordings, which outlast a renaming."""
    metrics: Document
    curves: list[Document]
    device: str

    def side_of(self, recording: Recording) -> str:
        """`TEST` for any recording whose pictures and patient had no part in making the model."""
        for side in (TRAINING, VALIDATION):
            if (
                recording.digest in self.recordings[side]
                or recording.patient in self.patients[side]
            ):
                return side
        return TEST

    def save(self, folder: Path) -> None:
        write_json(folder / CARD_FILE, {"version": len(UPGRADES) + 1, **asdict(self)})

    @classmethod
    def load(cls, folder: Path) -> "ModelCard":
        return cls(**upgraded(read_json(folder / CARD_FILE), UPGRADES, f"The model in {folder}"))
