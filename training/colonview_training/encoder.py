"""The frozen network that turns a picture into a row of features."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from colonview.domain.files import Document
from colonview_training import encoder_weights

Features = NDArray[np.float16]


class Encoder:
    def __init__(
        self, network: nn.Module, architecture: str, digest: str, size: int, device: torch.device
    ) -> None:
        config: Any = network.pretrained_cfg
        # A local file's own statistics are unknown; nearly all are trained with ImageNet's.
        named = "." in architecture
        mean = config["mean"] if named else timm.data.IMAGENET_DEFAULT_MEAN
        std = config["std"] if named else timm.data.IMAGENET_DEFAULT_STD
        self.size, self.device = size, device
        self.batch = 128 if device.type == "cuda" else 8
        self._dtype = torch.float16 if device.type == "cuda" else torch.float32
        network = network.eval().requires_grad_(False)
        if isinstance(network, timm.models.ResNet):
            network = fuse(network)  # Batch norm folds into the convolutions.
        self.network = network.to(device, self._dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._mean = 255 * torch.tensor(mean, device=device).view(3, 1, 1)
        self._std = 255 * torch.tensor(std, device=device).view(3, 1, 1)
        self.width = self(np.zeros((1, size, size, 3), np.uint8)).shape[1]
        self.identity: Document = {
            "architecture": architecture.split(".")[0],
            "weights": digest,
            "width": self.width,
            "size": size,
            "mean": list(mean),
            "std": list(std),
            "crop": None,
        }

    @classmethod
    def load(cls, source: str, size: int, device: torch.device) -> "Encoder":
        """From a timm name or the absolute path of a weights file."""
        if encoder_weights.is_file_name(source):
            path = Path(source)
            architecture, tensors = encoder_weights.recognise(path, size)
        else:
            path = encoder_weights.hub_file(source)
            tensors = encoder_weights.read_tensors(path)
            architecture = source if "." in source else f"{source}."
        network = encoder_weights.build(architecture, size)
        encoder_weights.load_into(network, tensors)
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return cls(network, architecture, digest, size, device)

    @property
    def key(self) -> str:
        """Names this encoder's features in the cache."""
        described = json.dumps(self.identity, sort_keys=True).encode()
        return f"{self.identity['architecture']}-{hashlib.sha256(described).hexdigest()[:16]}"

    @torch.inference_mode()
    def __call__(self, pictures: NDArray[np.uint8]) -> Features:
        batch = torch.from_numpy(pictures).to(self.device).permute(0, 3, 1, 2)
        features: Tensor = self.network(((batch - self._mean) / self._std).to(self._dtype))
        return features.half().cpu().numpy()
