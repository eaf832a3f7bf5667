"""What `Project.dataset` gives. It is here because only this package may load torch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset


class FrameDataset(Dataset[Any]):
    def __init__(self, frames: Any, transform: Callable[[dict[str, Any]], Any] | None) -> None:
        self.classes, self.findings = frames.classes, frames.findings
        self.recordings = frames.recordings
        self._frames, self.transform = frames, transform

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Any:
        item = {
            key: torch.from_numpy(value) if isinstance(value, np.ndarray) else value
            for key, value in self._frames[index].items()
        }
        return self.transform(item) if self.transform else item
