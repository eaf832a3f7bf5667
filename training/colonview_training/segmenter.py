"""A network with its classes: what a model's folder holds, ready to predict."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn

from colonview.domain.files import replacing
from colonview.domain.model_card import WEIGHTS_FILE, ModelCard
from colonview.domain.prediction import Prediction
from colonview.domain.timetable import Frames
from colonview.jobs.settings import Settings
from colonview_training.feature_cache import FeatureRows
from colonview_training.fitting import probabilities
from colonview_training.networks.tcn import ColonTCN


@dataclass(frozen=True)
class Segmenter:
    network: nn.Module
    classes: tuple[str, ...]

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "Segmenter":
        card = ModelCard.load(folder)
        network = ColonTCN(card.encoder["width"], len(card.classes), Settings(**card.settings))
        network.load_state_dict(safetensors.torch.load_file(folder / WEIGHTS_FILE))
        return cls(network.to(device), tuple(card.classes))

    def save_weights(self, folder: Path) -> None:
        with replacing(folder / WEIGHTS_FILE) as scratch:
            safetensors.torch.save_file(self.network.state_dict(), scratch)

    def predict(self, frame_count: int, frames: Frames, features: FeatureRows) -> Prediction:
        chances = probabilities(self.network, features)
        return Prediction(
            frame_count=frame_count,
            frames=frames,
            labels=self.classes,
            probabilities=chances,
            choices=chances.argmax(1).astype(np.int16),
            whole=True,
        )
