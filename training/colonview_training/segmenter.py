"""A model's networks with its card: what its folder holds, ready to predict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from colonview.analysis.decoding import decode
from colonview.domain.errors import ColonviewError
from colonview.domain.files import replacing
from colonview.domain.model_card import WEIGHTS_FILE, ModelCard
from colonview.domain.prediction import DECODED, RAW, Prediction
from colonview.domain.recording import Recording
from colonview.domain.timetable import Frames
from colonview.jobs.settings import Settings
from colonview_training.feature_cache import FeatureRows
from colonview_training.fitting import probabilities
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network


@dataclass(frozen=True)
class Segmenter:
    card: ModelCard
    networks: Sequence[Network]
    """One for each fold."""

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Segmenter":
        tensors = safetensors.torch.load_file(folder / WEIGHTS_FILE, str(device))
        return cls.of(ModelCard.load(folder), tensors)

    @classmethod
    def of(cls, card: ModelCard, tensors: dict[str, Tensor]) -> "Segmenter":
        """From tensors named by fold, such as `0.reduction.weight`."""
        facts = card.encoder["width"], len(card.classes), Settings(**card.settings)
        with torch.device("meta"):  # So that a card cannot ask for more memory than its weights.
            networks = [build_network(*facts) for _ in card.folds]
        try:
            floats = {name: tensor.float().contiguous() for name, tensor in tensors.items()}
            nn.ModuleList(networks).load_state_dict(floats, assign=True)
        except RuntimeError as error:
            raise ColonviewError(f"The weights of {card.name} do not fit its network.") from error
        return cls(card, networks)

    def save(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS_FILE) as scratch:
            safetensors.torch.save_file(nn.ModuleList(self.networks).state_dict(), scratch)
        self.card.save(folder)

    def predict(self, recording: Recording, frames: Frames, features: FeatureRows) -> Prediction:
        card, settings = self.card, Settings(**self.card.settings)
        folds = card.folds_for(recording)
        chances = np.mean([probabilities(self.networks[n], features) for n in folds], 0)
        costs = np.mean([card.folds[n].costs for n in folds], 0)
        decoded = decode(chances, costs, causal=settings.causal)
        return Prediction(
            frame_count=recording.frame_count,
            frames=frames,
            labels=tuple(card.classes),
            probabilities=chances,
            choices=decoded,
            decoded=decoded,
            output=DECODED,
            whole=True,
            causal=settings.causal,
        ).showing(DECODED if settings.decode else RAW)
