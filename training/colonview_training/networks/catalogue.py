"""The network behind each model's name. The recipes hold what sets the relatives apart."""

from collections.abc import Callable
from typing import Any

from torch import nn

from colonview.tasks.model_card import Profile
from colonview.tasks.settings import Settings
from colonview_training.networks.asformer import ASFormer
from colonview_training.networks.base import Network
from colonview_training.networks.heads import CnnHead, LinearHead, RecurrentHead
from colonview_training.networks.patches import PatchNetwork
from colonview_training.networks.tcn import ColonTCN

Builder = Callable[[int, int, Any], Network]
"""From the features' width, the number of classes, and its task's settings."""


def _detector(head: Builder) -> Builder:
    """A detector has a network for each finding, which sets it against normal."""
    return lambda width, _, given: PatchNetwork(given) if given.patches else head(width, 2, given)


NETWORKS: dict[str, Builder] = {
    "colontcn": ColonTCN,
    "ms-colontcn": ColonTCN,
    "tcn": ColonTCN,
    "ms-tcn": ColonTCN,
    "asformer": ASFormer,
    "blstm": _detector(RecurrentHead),
    "lstm": _detector(RecurrentHead),
    "cnn": _detector(CnnHead),
    "linear": _detector(LinearHead),
}
PROFILED_SAMPLES = 5_000


def build_network(width: int, classes: int, settings: Settings) -> Network:
    return NETWORKS[settings.model](width, classes, settings)


def profile(network: Network) -> Profile:
    """Counted as in the paper, whose "GFLOPs" are multiply-accumulates for 5,000 frames."""
    products = sum(
        each.weight.numel()
        if isinstance(each, nn.Linear)
        else getattr(each, "products_a_sample", 0)
        for each in network.modules()
    )
    parameters = sum(each.numel() for each in network.parameters())
    return Profile(parameters, round(products * PROFILED_SAMPLES / 1e9, 3), network.reach())
