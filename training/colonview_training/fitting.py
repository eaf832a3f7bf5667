"""The training loop (ColonTCN paper, section 3.1)."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from colonview.analysis.segment_scores import confusion_matrix, weighted_f1
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document, replacing
from colonview.jobs.settings import Settings
from colonview_training.batches import Example, draw_batch
from colonview_training.cpu_gradients import CpuGradients
from colonview_training.cuda_gradients import cuda_gradients
from colonview_training.feature_cache import FeatureRows
from colonview_training.losses import median_frequency_weights
from colonview_training.networks.base import Network
from colonview_training.networks.layout import Layout
from colonview_training.objective import Objective

MOST_CHECKED = 16
"""Recordings scored at each check, so that checking never outweighs training."""
_LOSS_POINTS = 120
_CHECKS = 30


@torch.inference_mode()
def probabilities(network: Network, features: FeatureRows) -> NDArray[np.float32]:
    rows = torch.from_numpy(features.read()).to(network.mean.device)
    logits = network.eval()(rows, Layout([len(rows)], rows.device))[-1]
    return np.asarray(logits.softmax(-1).cpu())


class Stepper:
    """One optimiser step at a time. Each depends only on its number and on the state before it."""

    def __init__(
        self, network: Network, examples: Sequence[Example], classes: int, settings: Settings
    ) -> None:
        self._network, self._examples, self._settings = network, examples, settings
        weights = median_frequency_weights((each.sampled_targets for each in examples), classes)
        weights = weights if settings.class_weights else torch.ones(classes)
        objective = Objective(network, weights.to(network.mean.device), settings)
        self._on_cuda = network.mean.is_cuda
        self._gradients = (
            cuda_gradients(objective, examples) if self._on_cuda else CpuGradients(objective)
        )
        self.optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=settings.weight_decay, fused=True
        )

    def __call__(self, step: int) -> Tensor:
        settings = self._settings
        seed = torch.cuda.manual_seed if self._on_cuda else torch.default_generator.manual_seed
        seed(int(np.random.SeedSequence([settings.seed, step]).generate_state(1)[0]))
        first, final = settings.learning_rate, settings.final_learning_rate
        done = min(1, (step - 1) / max(1, settings.steps - 1))
        self.optimiser.param_groups[0]["lr"] = first + (final - first) * done
        if not self._network.training:
            self._network.train()
        loss = self._gradients(draw_batch(self._examples, step, settings))
        self.optimiser.step()
        return loss


@dataclass(kw_only=True)
class Fitting:
    network: Network
    classes: int
    training: Sequence[Example]
    validation: Sequence[Example]
    settings: Settings
    checkpoint: Path
    on_step: Callable[[int], None] = lambda _: None
    on_point: Callable[[Document], None] = lambda _: None

    def run(self) -> list[Document]:
        """Train, leave the network at its best validation wF1, and give the curves."""
        steps = self.settings.steps
        stepper = Stepper(self.network, self.training, self.classes, self.settings)
        state = self._restore(stepper.optimiser)
        self.on_step(state["step"])
        point_every = math.ceil(steps / _LOSS_POINTS)
        check_every = point_every * (_LOSS_POINTS // _CHECKS)
        losses = []
        for step in range(state["step"] + 1, steps + 1):
            losses.append(stepper(step))
            if step % point_every == 0 or step == steps:
                point = {"step": step, "loss": torch.stack(losses).mean().item()}
                losses.clear()
                if not math.isfinite(point["loss"]):
                    raise ColonviewError("The loss is no longer finite; lower learning_rate.")
                state["curves"].append(point)
                if step % check_every == 0 or step == steps:
                    self._check(point, state)
                    self._store(stepper.optimiser, state | {"step": step})
                self.on_point(point)
            self.on_step(1)
        self.network.zero_grad()
        if state["best"]:
            self.network.load_state_dict(state["best"])
        return list(state["curves"])

    def _check(self, point: Document, state: dict[str, Any]) -> None:
        if not self.validation:
            point["training_wf1"] = self._score(self.training)
            return
        point["validation_wf1"] = score = self._score(self.validation)
        if point["step"] >= self.settings.select_after and score >= state["best_score"]:
            state.update(best_score=score, best=copy.deepcopy(self.network.state_dict()))

    def _score(self, examples: Sequence[Example]) -> float:
        confusions = [
            confusion_matrix(
                each.sampled_targets,
                probabilities(self.network, each.sampled_features).argmax(1).astype(np.int16),
                self.classes,
            )
            for each in examples[:MOST_CHECKED]
        ]
        return weighted_f1(np.sum(confusions, 0))

    def _store(self, optimiser: torch.optim.Optimizer, state: dict[str, Any]) -> None:
        tensors = {"network": self.network.state_dict(), "optimiser": optimiser.state_dict()}
        with replacing(self.checkpoint) as scratch, scratch.open("wb") as file:
            torch.save(state | tensors, file)

    def _restore(self, optimiser: torch.optim.Optimizer) -> dict[str, Any]:
        if not self.checkpoint.exists():
            return {"step": 0, "curves": [], "best_score": -1.0, "best": None}
        state: dict[str, Any] = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        self.network.load_state_dict(state.pop("network"))
        optimiser.load_state_dict(state.pop("optimiser"))
        return state
