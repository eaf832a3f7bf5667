"""A model's networks with its card: what its folder holds, ready to predict and be scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, Self

import safetensors.torch
import torch
from torch import Tensor, nn

from colonview.analysis.finding_evaluation import by_finding
from colonview.analysis.provenance import AnyCase
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document, replacing
from colonview.domain.model_card import WEIGHTS_FILE, ModelCard
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.timetable import Frames
from colonview.jobs.folder import JobFolder
from colonview.jobs.settings import Settings
from colonview.media.feature_cache import FeatureRows
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network


@dataclass(frozen=True)
class TrainedModel(ABC, Generic[AnyCase]):
    card: ModelCard
    networks: Sequence[Network]
    """Fold by fold, one for each of the card's targets."""

    measure: ClassVar[str]
    """The score by which two models are compared; in lower case, its key."""
    stored_as: ClassVar[torch.dtype] = torch.float32

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> Self:
        tensors = safetensors.torch.load_file(folder / WEIGHTS_FILE, str(device))
        return cls.of(ModelCard.load(folder), tensors)

    @classmethod
    def of(cls, card: ModelCard, tensors: dict[str, Tensor]) -> Self:
        """From tensors named by network, such as `0.reduction.weight`."""
        facts = card.encoder["width"], len(card.classes), Settings(**card.settings)
        with torch.device("meta"):  # So that a card cannot ask for more memory than its weights.
            networks = [build_network(*facts) for _ in range(len(card.folds) * len(card.targets))]
        try:
            floats = {name: tensor.float().contiguous() for name, tensor in tensors.items()}
            nn.ModuleList(networks).load_state_dict(floats, assign=True)
        except RuntimeError as error:
            raise ColonviewError(f"The weights of {card.name} do not fit its network.") from error
        return cls(card, networks)

    def save(self, folder: Path) -> None:
        networks = nn.ModuleList(self.networks)
        # Copies, because on CUDA an LSTM's parameters are views of one block.
        weights = {
            k: p.detach().to(self.stored_as, copy=True) for k, p in networks.named_parameters()
        }
        with replacing(folder / WEIGHTS_FILE) as scratch:
            safetensors.torch.save_file(networks.state_dict() | weights, scratch)
        self.card.save(folder)

    @abstractmethod
    def predict(
        self, job: JobFolder, recording: Recording, frames: Frames, features: FeatureRows
    ) -> Prediction: ...

    @abstractmethod
    def score(self, job: JobFolder, recording: Recording, prediction: Prediction) -> AnyCase:
        """Set a prediction against the job's frozen labels."""

    @abstractmethod
    def evaluation(self, job: JobFolder, cases: Sequence[AnyCase], target: str) -> Document: ...

    @abstractmethod
    def cross_validation(
        self, job: JobFolder, folds: Sequence[Sequence[AnyCase]], target: str
    ) -> Document:
        """From each fold's test recordings."""


def metrics_of(settings: Settings, score: Callable[[str], Document]) -> Document:
    """Of the segments, or of each finding that a job is about."""
    findings = settings.findings
    return by_finding({name: score(name) for name in findings}) if findings else score("")
