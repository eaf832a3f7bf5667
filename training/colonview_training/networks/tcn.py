"""ColonTCN (Biffi et al. 2025, arXiv:2502.03430, section 2.2)."""

import torch
from torch import Tensor, nn

from colonview.jobs.settings import Settings
from colonview_training.networks.layout import Layout
from colonview_training.networks.tap_convolution import activated_convolution


class FeatureReduction(nn.Module):
    """A 1x1 convolution and ReLU. Standardising folds into its weights, and so is free."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, channels: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, channels)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def forward(self, features: Tensor, layout: Layout) -> Tensor:
        weight = self.linear.weight * self.scale
        bias = self.linear.bias - weight @ self.mean
        return activated_convolution(features, weight.T[None], bias, (0,), layout, 0)


class DilatedConvolution(nn.Module):
    """Equations 1 and 2: a weight-normalised acausal convolution, ReLU and dropout."""

    def __init__(self, channels: int, dilation: int, settings: Settings) -> None:
        super().__init__()
        plain = nn.Conv1d(channels, channels, settings.kernel)
        assert plain.bias is not None
        self.weight_v = plain.weight
        self.weight_g = nn.Parameter(plain.weight.detach().norm(dim=(1, 2), keepdim=True))
        self.bias = plain.bias
        self.offsets = tuple(
            (tap - settings.kernel // 2) * dilation for tap in range(settings.kernel)
        )
        self.dropout = settings.dropout

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        weight = self.weight_v * (self.weight_g / self.weight_v.norm(dim=(1, 2), keepdim=True))
        dropout = self.dropout if self.training else 0
        return activated_convolution(
            x, weight.permute(2, 1, 0), self.bias, self.offsets, layout, dropout
        )


class TemporalBlock(nn.Module):
    def __init__(self, channels: int, dilation: int, settings: Settings) -> None:
        super().__init__()
        self.conv1 = DilatedConvolution(channels, dilation, settings)
        self.conv2 = DilatedConvolution(channels, dilation, settings)

    def forward(self, x: Tensor, layout: Layout) -> Tensor:
        # Equation 3. Both terms have been through a ReLU, so its own would change nothing.
        out: Tensor = x + self.conv2(self.conv1(x, layout), layout)
        return out


class ColonTCN(nn.Module):
    def __init__(self, width: int, classes: int, settings: Settings) -> None:
        super().__init__()
        self.reduction = FeatureReduction(width, settings.channels)
        self.blocks = nn.ModuleList(
            TemporalBlock(settings.channels, 2**level, settings) for level in range(settings.levels)
        )
        self.classifier = nn.Linear(settings.channels, classes)

    def forward(self, features: Tensor, layout: Layout) -> Tensor:
        x = self.reduction(features, layout)
        for block in self.blocks:
            x = block(x, layout)
        logits: Tensor = self.classifier(x)
        return logits
