"""Training a detector: a first model picks out hard negatives, and the head learns from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from colonview.analysis.candidates import Chances
from colonview.analysis.finding_evaluation import Judged
from colonview.analysis.finding_scores import NORMAL, frame_truth, thresholds_of
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import SIDES
from colonview.domain.recording import Recording
from colonview.domain.segments import Classes
from colonview.jobs.settings import Settings
from colonview_training.detecting.detector import Detector
from colonview_training.detecting.sequences import Study, hardest, pools, schedule
from colonview_training.detecting.stepper import HeadStepper, Looks
from colonview_training.detecting.windows import Positions, scan, stretch_edges
from colonview_training.networks.catalogue import build_network
from colonview_training.networks.heads import Head
from colonview_training.training_run import Fitted, Sides, TrainingRun, on
from colonview_training.workbench import Workbench

_SECONDS_A_SEQUENCE = {"cpu": 0.015, "cuda": 3e-4}
_STEPS = {"cpu": (60, 200), "cuda": (60, 2000)}
"""The fewest and the most, in recipe `quick`."""
_SIGHTINGS_A_STEP = 8
_CHECKED = (60, 120)
"""Positive and negative sequences at each check."""
_FIRST_MODEL = Settings(
    model="linear", steps=300, batch=20, learning_rate=2e-3, spatial_augmentation=0
)


class DetectorTraining(TrainingRun[Judged]):
    model = Detector

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        settings, device = self.spec.settings, bench.device.type
        self.classes = [settings.target]
        if "steps" in self.spec.open_settings:
            positives = sum(
                (self.targets(r)[bench.samples[r]] > NORMAL).sum() for r in self.splits[0]
            )
            steps = int(np.clip(positives // _SIGHTINGS_A_STEP, *_STEPS[device]))
            settings = replace(settings, steps=steps)
        if "select_after" in self.spec.open_settings:
            settings = replace(settings, select_after=settings.steps // 2)
        self.settings = settings
        self.steps = bench.progress.plan(
            settings.steps * len(self.splits), settings.batch * _SECONDS_A_SEQUENCE[device]
        )
        self._studies: dict[Recording, Study] = {}

    def targets(self, recording: Recording) -> Classes:
        spans = self.job.spans(recording)
        return frame_truth(spans, self.spec.settings.target, recording.frame_count)

    def encode(self) -> Collection[Recording]:
        for each in dict.fromkeys(each for split in self.splits for each in split):
            samples = self.bench.samples[each]
            edges = stretch_edges(samples, self.job.breaks(each))
            for features in self.bench.features(each, samples):
                truth = self.targets(each)[samples]
                self._studies[each] = Study(each, features, truth, edges, self.settings.sequence)
        return self._studies

    def fit(self, number: int, split: Sides) -> Fitted:
        bench, settings, where = self.bench, self.settings, self.where(number)
        training, validation = ([self._studies[r] for r in on(split, side)] for side in SIDES[:2])
        (positive, negative), hard, seed = pools(training), None, [settings.seed, number]
        if not (len(positive.centres) and len(negative.centres)):
            raise ColonviewError(
                f"The frames that train{where} lack either {settings.target} or normal ones. "
                "Labels shorter than a sample's spacing can be missed; raise sample_rate."
            )
        if settings.hard_negatives:
            bench.progress.stage = f"Finding hard negatives{where and ' for'}{where}"
            first = self._first_model(
                training, schedule(positive, negative, None, _FIRST_MODEL, seed)
            )
            hard = hardest(training, positive, negative, lambda study: self._scan(first, study))
        batches = schedule(positive, negative, hard, settings, seed)
        head = self._fresh(settings, training)
        stepper = HeadStepper(head, training, batches, self._looks(training, batches), settings)
        key, checked, drawn = _to_check(training, validation)

        def check() -> Document:
            area = stepper.auc(checked, drawn)
            return {} if area is None else {key: area}

        checks = 6 if settings.steps < 1000 else 30
        curves = replace(self.fitting(number, stepper, check), checks=checks, patience=30).run()
        for weights in head.parameters():  # So that what is scored is what is stored.
            weights.data.copy_(weights.data.to(Detector.stored_as))
        bench.progress.stage = f"Setting thresholds{where and ' for'}{where}"
        normal = [self._scan(head, each)[each.truth == NORMAL] for each in validation]
        thresholds = thresholds_of(np.concatenate(normal)).tolist() if normal else []
        return Fitted(head, replace(self.fold_of(split), thresholds=thresholds), curves)

    def _fresh(self, settings: Settings, training: Sequence[Study]) -> Head:
        torch.manual_seed(self.settings.seed)
        head = cast(Head, build_network(self.bench.encoder.width, 1, settings))
        if self.settings.standardise:
            head.standardise_for([each.features for each in training])
        return head.to(self.bench.device)

    def _first_model(self, training: Sequence[Study], batches: Positions) -> Head:
        """Linear, because it has to read every negative frame."""
        stepper = HeadStepper(
            self._fresh(_FIRST_MODEL, training), training, batches, {}, _FIRST_MODEL
        )
        for step in range(1, _FIRST_MODEL.steps + 1):
            stepper(step)
        return stepper.network

    def _scan(self, head: Head, study: Study) -> Chances:
        return scan(head, study.features, study.edges, study.length)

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
