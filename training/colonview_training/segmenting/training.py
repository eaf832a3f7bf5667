"""Training a model that segments."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil

import numpy as np
import torch

from colonview.analysis.class_bias import Case, expected_bias, measured_bias
from colonview.analysis.decoding import Costs, fitted_costs
from colonview.analysis.segment_evaluation import Scored
from colonview.domain.coverage import Mask
from colonview.domain.model_card import SIDES, TRAINING
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS, Classes
from colonview.jobs.settings import Settings
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network
from colonview_training.segmenting.batches import Example
from colonview_training.segmenting.parent import Parent, find_parent
from colonview_training.segmenting.segmenter import Segmenter
from colonview_training.segmenting.sizing import fit_settings
from colonview_training.segmenting.stepper import MOST_CHECKED, Stepper, probabilities
from colonview_training.training_run import Fitted, Sides, TrainingRun, on
from colonview_training.workbench import Order, Workbench

_SECONDS_A_SAMPLE_AND_LEVEL = {"cpu": 4e-6, "cuda": 1e-8}
_OVERHEAD = 1000
"""Even an empty step takes about as long as this many samples."""
_MOST_MEASURED = 64
"""Training recordings on which the network's bias is measured."""


class SegmenterTraining(TrainingRun[Scored]):
    model = Segmenter

    def __init__(self, bench: Workbench) -> None:
        self.classes = bench.scheme.classes
        super().__init__(bench)
        self._parent: Parent | None = None
        if (current := self.rivals.get("")) and self.spec.settings.warm_start:
            self._parent = find_parent(bench, current, self.splits[0], self.spec.open_settings)
        self.parent_name = self._parent.name if self._parent else ""
        self.settings = self._sized()
        self._examples: dict[Recording, Example] = {}

    def teaches(self, recording: Recording) -> Mask:
        return np.asarray(self._targets(recording) != NO_CLASS)

    def _targets(self, recording: Recording) -> Classes:
        return self.job.labels(recording).classes(self.classes)

    def order(self, recording: Recording) -> Order:
        """Only a recording that is trained on needs its augmented forms encoded."""
        settings, trained = self.settings, any(s.get(recording) == TRAINING for s in self.splits)
        dense = trained and settings.temporal_augmentation
        varied = trained and settings.spatial_augmentation
        frames = np.arange(recording.frame_count) if dense else self.bench.samples[recording]
        return frames, range(1 + settings.spatial_variants * bool(varied))

    def encode(self) -> Collection[Recording]:
        bench = self.bench
        wanted = {each: self.order(each) for split in self.splits for each in split}
        for each, order in wanted.items():
            bench.expect(each, *order)
        self._examples = {
            each: Example(
                variants, self._targets(each)[frames], np.searchsorted(frames, bench.samples[each])
            )
            for each, (frames, looks) in wanted.items()
            if (variants := bench.features(each, frames, looks))
        }
        return self._examples

    def fit(self, number: int, split: Sides) -> Fitted:
        bench, settings, classes = self.bench, self.settings, len(self.classes)
        training, validation = ([self._examples[r] for r in on(split, side)] for side in SIDES[:2])
        seen = {n for each in training for n in np.unique(each.targets).tolist()}
        if unseen := ", ".join(name for n, name in enumerate(self.classes) if n not in seen):
            anywhere = {n for e in self._examples.values() for n in np.unique(e.targets).tolist()}
            where = self.where(number) if anywhere != seen else ""
            bench.note(f"No recording that trains{where} is labelled {unseen}.")
        torch.manual_seed(settings.seed)
        network = build_network(bench.encoder.width, classes, settings)
        if self._parent:
            self._parent.copy_into(network)
        elif settings.standardise:
            network.standardise_for([each.sampled_features for each in training])
        stepper = Stepper(network.to(bench.device), training, classes, settings)
        curves = self.fitting(number, stepper, lambda: stepper.check(validation)).run()
        costs = self._costs(network, training, validation)
        fold = self.fold_of(split, [self._parent.fold] if self._parent else [])
        return Fitted([network], replace(fold, costs=costs.round(3).tolist()), curves)

    def _costs(
        self, network: Network, training: Sequence[Example], validation: Sequence[Example]
    ) -> Costs:
        def cases(examples: Sequence[Example]) -> list[Case]:
            return [
                (probabilities(network, e.sampled_features), e.sampled_targets) for e in examples
            ]

        labels = [each.sampled_targets for each in training]
        expected = self.settings.class_weights * expected_bias(labels, len(self.classes))
        bias = measured_bias(cases(training[:: ceil(len(training) / _MOST_MEASURED)]), expected)
        checked = cases(validation[:MOST_CHECKED])
        return fitted_costs(labels, checked, bias, causal=self.settings.causal)

    def _sized(self) -> Settings:
        """The settings in full, with the training's time counted into the work ahead."""
        bench, spec = self.bench, self.spec
        largest = max((on(split, TRAINING) for split in self.splits), key=len)
        lengths = [len(bench.samples[each]) for each in largest]
        settings = fit_settings(spec.settings, spec.open_settings, lengths, bench.device)
        if self._parent:
            settings = self._parent.deep_enough(settings)
        samples = min(settings.batch, len(lengths)) * sum(lengths) / len(lengths)
        levels = 1 + settings.levels + settings.stages * settings.stage_levels
        pace = (samples + _OVERHEAD) * levels * _SECONDS_A_SAMPLE_AND_LEVEL[bench.device.type]
        self.steps = bench.progress.plan(settings.steps * len(self.splits), pace)
        return settings
