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
from torch import nn

from colonview.analysis.segment_scores import confusion_matrix, weighted_f1
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document, replacing
from colonview.jobs.settings import Settings
from colonview_training.batches import Example, draw_batch
from colonview_training.feature_cache import FeatureRows
from colonview_training.losses import median_frequency_weights, segmentation_loss
from colonview_training.networks.layout import Layout

_LOSS_POINTS = 120
_CHECKS = 30


@torch.inference_mode()
def probabilities(network: nn.Module, features: FeatureRows) -> NDArray[np.float32]:
    device = next(network.parameters()).device
    rows = torch.from_numpy(features.read()).to(device)
    logits = network.eval()(rows, Layout([len(rows)], device))
    return np.asarray(logits.float().softmax(-1).cpu())


@dataclass(kw_only=True)
class Fitting:
    network: nn.Module
    classes: int
    training: Sequence[Example]
    validation: Sequence[Example]
    settings: Settings
    checkpoint: Path
    on_step: Callable[[int], None] = lambda _: None
    on_point: Callable[[Document], None] = lambda _: None

    def run(self) -> list[Document]:
        """Train, leave the network at its best validation wF1, and give the curves."""
        settings, network = self.settings, self.network
        device = next(network.parameters()).device
        weights = median_frequency_weights((each.targets for each in self.training), self.classes)
        weights = weights.to(device)
        optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=settings.weight_decay, fused=True
        )
        state = self._restore(optimiser)
        self.on_step(state["step"])
        point_every = math.ceil(settings.steps / _LOSS_POINTS)
        check_every = point_every * (_LOSS_POINTS // _CHECKS)
        losses = []
        for step in range(state["step"] + 1, settings.steps + 1):
            torch.manual_seed(settings.seed * 10**8 + step)
            optimiser.param_groups[0]["lr"] = self._learning_rate(step)
            batch = draw_batch(self.training, step, settings, device)
            logits = network.train()(batch.features, batch.layout)
            loss = segmentation_loss(
                logits, batch.targets, batch.layout, weights, settings.smoothing
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
            last = step == settings.steps
            if step % point_every == 0 or last:
                point = {"step": step, "loss": torch.stack(losses).mean().item()}
                losses.clear()
                if not math.isfinite(point["loss"]):
                    raise ColonviewError("The loss is no longer finite; lower learning_rate.")
                state["curves"].append(point)
                if step % check_every == 0 or last:
                    self._check(point, state)
                    self._store(optimiser, state | {"step": step})
                self.on_point(point)
            self.on_step(1)
        if state["best"]:
            network.load_state_dict(state["best"])
        return list(state["curves"])

    def _learning_rate(self, step: int) -> float:
        first, final = self.settings.learning_rate, self.settings.final_learning_rate
        return first + (final - first) * (step - 1) / max(1, self.settings.steps - 1)

    def _check(self, point: Document, state: dict[str, Any]) -> None:
        if not self.validation:
            point["training_wf1"] = self._score(self.training)
            return
        point["validation_wf1"] = score = self._score(self.validation)
        eligible = point["step"] >= self.settings.select_after * self.settings.steps
        if eligible and score >= state["best_score"]:
            state.update(best_score=score, best=copy.deepcopy(self.network.state_dict()))

    def _score(self, examples: Sequence[Example]) -> float:
        confusions = [
            confusion_matrix(
                each.targets,
                probabilities(self.network, each.features).argmax(1).astype(np.int16),
                self.classes,
            )
            for each in examples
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
