"""Training a detector. Each finding's network learns from the hard negatives of a first model."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np
import torch

from colonview.analysis.candidates import Chances
from colonview.analysis.finding_scores import NORMAL, frame_truth, thresholds_of
from colonview.domain import regions
from colonview.domain.coverage import Mask
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import SIDES
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS, Classes
from colonview.jobs.settings import Settings
from colonview.media.feature_cache import FeatureRows
from colonview_training.detecting import parent as warm
from colonview_training.detecting.detector import Detected, Detector
from colonview_training.detecting.scoring import chances_of, frame_logits
from colonview_training.detecting.sequences import Study, hardest, pools, schedule
from colonview_training.detecting.smoothing import fit_head
from colonview_training.detecting.stepper import HeadStepper, Looks, PatchStepper, gather
from colonview_training.detecting.windows import Positions, stretch_edges
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network
from colonview_training.networks.patches import PatchNetwork
from colonview_training.training_run import Fitted, Sides, TrainingRun, on
from colonview_training.workbench import Workbench


class _Pace(NamedTuple):
    seconds_a_sequence: float
    steps: tuple[int, int]
    """The fewest and the most, in recipe `quick`."""
    sightings_a_step: int


_POOLED = {"cpu": _Pace(0.015, (60, 200), 8), "cuda": _Pace(3e-4, (60, 2000), 8)}
_PATCHES = _Pace(2e-4, (300, 1000), 1)
_CHECKED = (60, 120)
"""Positive and negative sequences at each check."""
_FIRST_MODEL = Settings(
    model="linear", steps=300, batch=20, learning_rate=2e-3, spatial_augmentation=0
)
_MOST_MINED = 20_000
"""Negative frames that the frame model looks through for hard ones."""


class DetectorTraining(TrainingRun[Detected]):
    model = Detector

    def __init__(self, bench: Workbench) -> None:
        self.classes = bench.job.spec.settings.findings
        super().__init__(bench)
        settings = self.spec.settings
        pace = _PATCHES if settings.patches else _POOLED[bench.device.type]
        if "steps" in self.spec.open_settings:
            positives = max(
                sum(
                    (self._truth(r, finding)[bench.samples[r]] > NORMAL).sum()
                    for r in self.splits[0]
                )
                for finding in self.classes
            )
            steps = int(np.clip(positives // pace.sightings_a_step, *pace.steps))
            settings = replace(settings, steps=steps)
        if "select_after" in self.spec.open_settings:
            # One validation patient is too few to pick among a frame model's last, like states.
            after = settings.steps if settings.patches else settings.steps // 2
            settings = replace(settings, select_after=after)
        self.settings = settings
        self.steps = bench.progress.plan(
            settings.steps * len(self.splits) * len(self.classes),
            settings.batch * pace.seconds_a_sequence,
        )
        self._stepper = PatchStepper if settings.patches else HeadStepper
        self._features: dict[Recording, FeatureRows] = {}
        self._parents = [self._parents_for(split) for split in self.splits]
        names = (each.name for parents in self._parents for each in parents.values())
        self.parent_name = ", ".join(dict.fromkeys(names))

    def teaches(self, recording: Recording) -> Mask:
        known = [self._truth(recording, name) != NO_CLASS for name in self.classes]
        return np.asarray(np.any(known, 0))

    def encode(self) -> Collection[Recording]:
        for each in dict.fromkeys(each for split in self.splits for each in split):
            for features in self.bench.features(each, self.bench.samples[each]):
                self._features[each] = features
        return self._features

    def fit(self, number: int, split: Sides) -> Fitted:
        networks, thresholds, curves, parents = [], [], [], self._parents[number - 1]
        for finding in self.classes:
            training, validation = (
                [self._study(each, finding) for each in on(split, side)] for side in SIDES[:2]
            )
            network, points = self._train(number, finding, training, validation)
            for weights in network.parameters():  # So that what is scored is what is stored.
                weights.data.copy_(weights.data.to(Detector.stored_as))
            inherited = parents[finding].thresholds if finding in parents else []
            networks.append(network)
            thresholds.append(self._thresholds(network, validation) or inherited)
            curves += points
        fold = self.fold_of(split, [each.fold for each in parents.values()])
        return Fitted(networks, replace(fold, thresholds=thresholds), curves)

    def _train(
        self, number: int, finding: str, training: Sequence[Study], validation: Sequence[Study]
    ) -> tuple[Network, list[Document]]:
        settings, parent = self.settings, self._parents[number - 1].get(finding)
        (positive, negative), hard, seed = pools(training), None, [settings.seed, number]
        if not (len(positive.centres) and len(negative.centres)):
            raise ColonviewError(
                f"The frames that train{self.where(number)} lack either {finding} or normal ones. "
                "Labels shorter than a sample's spacing can be missed; raise sample_rate."
            )
        if settings.hard_negatives:
            self.bench.progress.stage = "Finding hard negatives"
            first = parent.network if parent else self._first_model(training, seed)
            mined = negative.thinned(_MOST_MINED) if settings.patches else negative
            hard = hardest(training, positive, mined, partial(self._suspicion, first))
        batches = schedule(positive, negative, hard, settings, seed)
        network = self._fresh(settings, training, batches)
        if parent:
            cast(PatchNetwork, network).move_towards(parent.network, 1)
        stepper = self._stepper(
            network, training, batches, self._looks(training, batches), settings
        )
        key, checked, drawn = _to_check(training, validation)

        def check() -> Document:
            area = stepper.auc(checked, drawn)
            return {} if area is None else {key: area}

        fitting = self.fitting(number, stepper, check, self.classes.index(finding))
        curves = replace(fitting, checks=6 if settings.steps <= 1000 else 30, patience=30).run()
        if isinstance(network, PatchNetwork):
            if parent:
                network.move_towards(parent.network, warm.SHARE)
            fit_head(network, training, settings, seed)
        return network, curves

    def _truth(self, recording: Recording, finding: str) -> Classes:
        return frame_truth(self.job.spans(recording), finding, recording.frame_count)

    def _study(self, recording: Recording, finding: str) -> Study:
        samples, settings = self.bench.samples[recording], self.settings
        edges = stretch_edges(samples, self.job.breaks(recording))
        truth, length = (
            self._truth(recording, finding),
            1 if settings.patches else settings.sequence,
        )
        return Study(recording, self._features[recording], truth[samples], edges, length)

    def _parents_for(self, split: Sides) -> dict[str, warm.Parent]:
        """By finding. A head on pooled features starts from scratch."""
        parents = {}
        for finding in self.classes if self.settings.warm_start and self.settings.patches else ():
            names = filter(None, (self.spec.rivals.get(finding), self.spec.starter_id))
            models = [cast(Detector, self.load(name)) for name in names]
            if found := warm.find_parent(self.bench, models, finding, split):
                parents[finding] = found
        return parents

    def _fresh(self, settings: Settings, training: Sequence[Study], batches: Positions) -> Network:
        torch.manual_seed(self.settings.seed)
        network = build_network(self.bench.encoder.width, 1, settings)
        if self.settings.standardise and settings.patches:
            rows, _ = gather(training, batches.reshape(-1, 3)[:500], {})
            network.standardise_as(np.concatenate(regions.unpack(rows[:, 0])))
        elif self.settings.standardise:
            network.standardise_for([each.features for each in training])
        return network.to(self.bench.device)

    def _first_model(self, training: Sequence[Study], seed: Sequence[int]) -> Network:
        """Small, because it has to read so many negative frames."""
        settings = replace(_FIRST_MODEL, patches=self.settings.patches)
        batches = schedule(*pools(training), None, settings, seed)
        network = self._fresh(settings, training, batches)
        stepper = self._stepper(network, training, batches, {}, settings)
        for step in range(1, settings.steps + 1):
            stepper(step)
        return network

    def _suspicion(self, network: Network, study: Study, samples: Positions) -> Chances:
        if isinstance(network, PatchNetwork):
            return np.asarray(frame_logits([network], study.features.take(samples))[0])
        return self._scan(network, study)[samples]

    def _scan(self, network: Network, study: Study) -> Chances:
        chances = chances_of([network], study.features, study.edges, self.settings.sequence)
        return np.asarray(chances[0])

    def _thresholds(self, network: Network, validation: Sequence[Study]) -> list[float]:
        self.bench.progress.stage = "Setting thresholds"
        normal = [
            self._scan(network, s)[mask] for s in validation if (mask := s.representative).any()
        ]
        return thresholds_of(np.concatenate(normal)).tolist() if normal else []

    def _looks(self, studies: Sequence[Study], batches: Positions) -> Looks:
        drawn, wanted = batches[batches[..., 2] > 0], {}
        for number, look in np.unique(drawn[:, [0, 2]], axis=0).tolist():
            study = studies[number]
            centres = drawn[(drawn[:, 0] == number) & (drawn[:, 2] == look), 1]
            samples = np.unique(study.sequences(centres)[0])
            order = study.recording, self.bench.samples[study.recording][samples], [look]
            self.bench.expect(*order)
            wanted[number, look] = samples, order
        return {
            key: (samples, features)
            for key, (samples, order) in wanted.items()
            for features in self.bench.features(*order)
        }


def _to_check(
    training: Sequence[Study], validation: Sequence[Study]
) -> tuple[str, Sequence[Study], Positions]:
    """A fixed draw of sequences: the validation patients', if they have both kinds."""
    valid = bool(validation) and all(len(pool.centres) for pool in pools(validation))
    studies, random = validation if valid else training, np.random.default_rng(0)
    parts = zip(pools(studies), _CHECKED, strict=True)
    drawn = np.concatenate([pool.draw(count, random) for pool, count in parts])
    return f"{'validation' if valid else 'training'}_auc", studies, np.pad(drawn, ((0, 0), (0, 1)))
