"""What a job is asked to do."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from colonview.domain.field import Field
from colonview.domain.files import Document, Upgrade, upgraded
from colonview.domain.recording import Part, Recording
from colonview.jobs.settings import Settings

TRAIN, PREDICT, EVALUATE, IMPORT = "train", "predict", "evaluate", "import"
PRETRAIN, ENCODE = "pretrain", "encode"


def _with_rivals(spec: Document) -> Document:
    if spec["kind"] != TRAIN or not spec["model_id"]:
        return spec
    return spec | {"model_id": "", "rivals": {spec["settings"]["target"]: spec["model_id"]}}


UPGRADES: tuple[Upgrade, ...] = (_with_rivals,)


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    kind: str
    created: str
    model_name: str
    scheme: Document
    settings: Settings
    recordings: list[Recording]
    """All of them get a prediction."""
    splits: list[dict[str, str]] = field(default_factory=list)
    """For training: each labelled patient's side, in each fold."""
    open_settings: list[str] = field(default_factory=list)
    """Settings that the worker fits to the data and the device."""
    signature: str = ""
    model_id: str = ""
    """The model that predicts, or is evaluated."""
    rivals: dict[str, str] = field(default_factory=dict)
    """For training: by target, the current model, to start from and to compare with."""
    starter_id: str = ""
    """For training: the model to start from where the current one will not do."""
    pretrained_on: list[str] = field(default_factory=list)
    """The marks of the recordings that the encoder has already learnt from."""
    sources: list[str] = field(default_factory=list)
    """For an import: a model file, or the ColonTCN authors' checkpoints."""
    outputs: list[str] = field(default_factory=list)
    """For encoding: the file that gets each recording's features, if any is wanted."""
    every_frame: bool = False

    def relocated(self, there: Callable[[Path], Path]) -> "JobSpec":
        """For a machine that sees the same files under other paths."""
        return replace(
            self,
            recordings=[
                replace(each, parts=tuple(replace(p, path=there(p.path)) for p in each.parts))
                for each in self.recordings
            ],
            sources=[str(there(Path(each))) for each in self.sources],
            outputs=[str(there(Path(each))) for each in self.outputs],
        )

    def to_document(self) -> Document:
        document = asdict(self)
        for stored, recording in zip(document["recordings"], self.recordings, strict=True):
            stored["parts"] = [part.to_row() for part in recording.parts]
        return {"version": len(UPGRADES) + 1, **document}

    @classmethod
    def from_document(cls, document: Document) -> "JobSpec":
        values = upgraded(document, UPGRADES, "This job")
        values["settings"] = Settings(**values["settings"])
        values["recordings"] = list(map(_recording, values["recordings"]))
        return cls(**values)


def _recording(stored: Document) -> Recording:
    parts = tuple(map(Part.from_row, stored["parts"]))
    values: Document = {"parts": parts, "field": stored["field"] and Field(**stored["field"])}
    return Recording(**stored | values)
