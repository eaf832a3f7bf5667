"""A head's training step: cross-entropy of a softmax for each frame of a batch of sequences."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from colonview.analysis.finding_scores import POSITIVE, finding_scores
from colonview.domain.segments import NO_CLASS
from colonview.jobs.settings import Settings
from colonview_training.detecting.sequences import Study
from colonview_training.detecting.windows import Positions
from colonview_training.features.cache import FeatureRows
from colonview_training.fitting import set_learning_rate
from colonview_training.networks.heads import Head
from colonview_training.networks.layout import send

Looks = Mapping[tuple[int, int], tuple[Positions, FeatureRows]]
"""By study and look, the samples that were encoded in that look, and their features."""


class HeadStepper:
    def __init__(
        self,
        network: Head,
        studies: Sequence[Study],
        batches: Positions,
        looks: Looks,
        settings: Settings,
    ) -> None:
        self.network, self._studies, self._batches = network, studies, batches
        self._looks, self._settings = looks, settings
        kind = torch.optim.SGD if settings.optimiser == "sgd" else torch.optim.AdamW
        self.optimiser: torch.optim.Optimizer = kind(
            network.parameters(), weight_decay=settings.weight_decay, fused=True
        )

    def __call__(self, step: int) -> Tensor:
        set_learning_rate(self.optimiser, step, self._settings)
        features, truth = self._gather(self._studies, self._batches[step - 1])
        loss = functional.cross_entropy(
            self.network.train()(features).flatten(0, 1),
            truth.flatten(),
            ignore_index=NO_CLASS,
            label_smoothing=self._settings.label_smoothing,
        )
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.detach()

    @torch.no_grad()
    def auc(self, studies: Sequence[Study], drawn: Positions) -> float | None:
        features, truth = self._gather(studies, drawn)
        known = truth != NO_CLASS
        chances = self.network.eval()(features).softmax(2)[..., POSITIVE][known].nan_to_num()
        scores = finding_scores((truth[known] == POSITIVE).cpu().numpy(), chances.cpu().numpy())
        area: float | None = scores["auc"]
        return area

    def _gather(self, studies: Sequence[Study], drawn: Positions) -> tuple[Tensor, Tensor]:
        rows, truths = [], []
        for number, centre, look in drawn.tolist():
            (window,), (truth,) = studies[number].sequences(np.array([centre]))
            features = studies[number].features
            if (number, look) in self._looks:
                encoded, features = self._looks[number, look]
                window = np.searchsorted(encoded, window)
            rows.append(features.read(window))
            truths.append(truth)
        device = self.network.mean.device
        return send(np.stack(rows), device), send(np.stack(truths, dtype=np.int64), device)
