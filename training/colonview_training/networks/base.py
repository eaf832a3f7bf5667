"""What every segmenting network has: standardised input, and stages that each give logits."""

import torch
from torch import Tensor, nn

from colonview_training.networks.layout import Layout


class Network(nn.Module):
    mean: Tensor
    scale: Tensor
    replayable = False
    """Whether it takes the recordings' ends from `Layout.room`, and chance from `Layout.generator`.

    CUDA graphs need the first, and threads that give the same result on every run the second.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def standardised(self, features: Tensor) -> Tensor:
        out = (features - self.mean) * self.scale
        return out.bfloat16() if features.dtype == torch.bfloat16 else out

    def forward(self, features: Tensor, layout: Layout) -> Tensor:
        raise NotImplementedError

    def reach(self) -> int:
        """How many samples one output can depend on."""
        return 1 + sum(getattr(module, "added_reach", 0) for module in self.modules())
