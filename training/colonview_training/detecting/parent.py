"""Warm start: a finding's frame model begins as the current model's, or else as the starter's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from colonview.domain.model_card import Fold
from colonview.domain.recording import Recording
from colonview_training.detecting.detector import Detector
from colonview_training.networks.patches import PatchNetwork
from colonview_training.workbench import Workbench

SHARE = 0.5
"""A trained network goes back this far to its parent, and so keeps most of what that knew.

This is WiSE-FT (Wortsman et al. 2022, arXiv:2109.01903).
"""


class Parent(NamedTuple):
    name: str
    network: PatchNetwork
    fold: Fold
    thresholds: list[float]


def find_parent(
    bench: Workbench, models: Sequence[Detector], finding: str, sides: Mapping[Recording, str]
) -> Parent | None:
    """The first that reads the same features, and knows no recording better than is allowed."""
    reasons = []
    for model in (each for each in models if finding in each.card.classes):
        card = model.card
        if card.encoder != bench.encoder.identity:
            reasons.append(f"{card.name} has another encoder")
            continue
        for number, fold in enumerate(card.folds):
            if fold.can_precede(sides):
                network = cast(PatchNetwork, model.network(number, finding))
                return Parent(
                    card.name, network, fold, fold.thresholds[card.classes.index(finding)]
                )
        reasons.append(f"{card.name} has seen patients now held out")
    if reasons:
        bench.note(f"Training starts afresh, because {' and '.join(dict.fromkeys(reasons))}.")
    return None
