"""The network behind each model's name. The recipes hold what sets the relatives apart."""

from collections.abc import Callable

from torch import nn

from colonview.domain.files import Document
from colonview.jobs.settings import DETECTING, Settings
from colonview_training.networks.asformer import ASFormer
from colonview_training.networks.base import Network
from colonview_training.networks.heads import CnnHead, LinearHead, RecurrentHead
from colonview_training.networks.patches import PatchNetwork
from colonview_training.networks.tcn import ColonTCN

NETWORKS: dict[str, Callable[[int, int, Settings], Network]] = {
    "colontcn": ColonTCN,
    "ms-colontcn": ColonTCN,
    "tcn": ColonTCN,
    "ms-tcn": ColonTCN,
    "asformer": ASFormer,
    "blstm": RecurrentHead,
    "lstm": RecurrentHead,
    "cnn": CnnHead,
    "linear": LinearHead,
}
PROFILED_SAMPLES = 5_000


def build_network(width: int, classes: int, settings: Settings) -> Network:
    """A detector has a network for each finding, which sets it against normal."""
    if settings.patches:
        return PatchNetwork(settings)
    return NETWORKS[settings.model](width, 2 if settings.task == DETECTING else classes, settings)


def profile(network: Network) -> Document:
    """Counted as in the paper, whose "GFLOPs" are multiply-accumulates for 5,000 frames."""
    products = sum(
        each.weight.numel()
        if isinstance(each, nn.Linear)
        else getattr(each, "products_a_sample", 0)
        for each in network.modules()
    )
    return {
        "parameters": sum(each.numel() for each in network.parameters()),
        "gmacs": round(products * PROFILED_SAMPLES / 1e9, 3),
        "receptive_field": network.reach(),
    }
