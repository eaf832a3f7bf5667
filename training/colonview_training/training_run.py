"""A training job, from frozen labels to a model's folder: one network for each fold."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import torch

from colonview.analysis.decoding import fitted_costs
from colonview.analysis.evaluation import Scored, training_outcome
from colonview.analysis.segment_scores import pooled_scores
from colonview.domain.files import Document
from colonview.domain.model_card import (
    LABELS_FILE,
    SIDES,
    TEST,
    TRAINING,
    VALIDATION,
    Fold,
    ModelCard,
)
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS, Classes
from colonview.domain.timetable import Frames
from colonview.jobs.settings import HOLDOUT, Settings
from colonview_training.batches import Example, feature_statistics
from colonview_training.devices import describe_device
from colonview_training.fitting import MOST_CHECKED, Fitting, probabilities
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network, profile
from colonview_training.segmenter import Segmenter
from colonview_training.sizing import fit_settings
from colonview_training.succession import Parent, compare, find_parent
from colonview_training.workbench import Workbench

_SECONDS_A_SAMPLE_AND_LEVEL = {"cpu": 4e-6, "cuda": 1e-8}

Sides = Mapping[Recording, str]


class TrainingRun:
    def __init__(self, bench: Workbench) -> None:
        self._bench, self._job, self._spec = bench, bench.job, bench.job.spec
        self._classes = bench.scheme.classes
        self._labelled = [each for each in self._spec.recordings if self._job.labels(each).spans]
        self._curves: list[Document] = []
        usable = [
            r for r in self._labelled if (self._targets(r)[bench.samples[r]] != NO_CLASS).any()
        ]
        self._splits = [
            {each: split[each.patient] for each in usable if each.patient in split}
            for split in self._spec.splits
        ]
        self._current = (
            Segmenter.load(self._job.given_model, bench.device) if self._spec.model_id else None
        )
        self._parent: Parent | None = None
        if self._current and self._spec.settings.warm_start:
            sides, open_settings = self._splits[0], self._spec.open_settings
            self._parent = find_parent(bench, self._current, sides, open_settings)
        self._settings = self._sized()

    def run(self) -> None:
        bench, spec = self._bench, self._spec
        examples = self._examples()
        splits = [{r: side for r, side in each.items() if r in examples} for each in self._splits]
        if not all(TRAINING in split.values() for split in splits):
            raise bench.nothing_readable()
        fitted = [self._fit(number, split, examples) for number, split in enumerate(splits)]
        networks = [network for network, _ in fitted]
        card = ModelCard(
            id=self._job.id,
            name=spec.model_name,
            created=spec.created,
            kind=self._labelled[0].kind,
            classes=list(self._classes),
            scheme=spec.scheme,
            settings=asdict(self._settings),
            encoder=bench.encoder.identity,
            folds=[fold for _, fold in fitted],
            profile=profile(networks[0]),
            curves=self._curves,
            device=describe_device(bench.device),
            parent=self._parent.name if self._parent else "",
            signature=spec.signature,
        )
        scored = bench.predict(Segmenter(card, networks), self._labelled)
        comparison = compare(bench, self._current, scored) if self._current else None
        card = replace(card, metrics=self._metrics(scored, splits), comparison=comparison)
        self._job.made_model.mkdir(exist_ok=True)
        shutil.copyfile(self._job.labels_file, self._job.made_model / LABELS_FILE)
        Segmenter(card, networks).save(self._job.made_model)
        shutil.rmtree(self._job.checkpoints)

    def _targets(self, recording: Recording) -> Classes:
        return self._job.labels(recording).classes(self._classes)

    def _sized(self) -> Settings:
        """The settings in full, with the training's time counted into the work ahead."""
        bench, spec = self._bench, self._spec
        largest = max((_on(split, TRAINING) for split in self._splits), key=len)
        if not (lengths := [len(bench.samples[each]) for each in largest]):
            raise bench.nothing_readable()
        settings = fit_settings(spec.settings, spec.open_settings, lengths, bench.device)
        if self._parent:
            settings = self._parent.deep_enough(settings)
        samples = min(settings.batch, len(lengths)) * sum(lengths) / len(lengths)
        levels = 1 + settings.levels + settings.stages * settings.stage_levels
        pace = samples * levels * _SECONDS_A_SAMPLE_AND_LEVEL[bench.device.type]
        self._steps = bench.progress.plan(settings.steps * len(self._splits), pace)
        return settings

    def _examples(self) -> dict[Recording, Example]:
        """Only a recording that is trained on needs its augmented forms encoded."""
        bench, settings = self._bench, self._settings
        trained = {each for split in self._splits for each in _on(split, TRAINING)}
        wanted: dict[Recording, tuple[Frames, int]] = {}
        for each in dict.fromkeys(each for split in self._splits for each in split):
            dense = each in trained and settings.temporal_augmentation
            varied = each in trained and settings.spatial_augmentation
            frames = np.arange(each.frame_count) if dense else bench.samples[each]
            wanted[each] = frames, 1 + settings.spatial_variants * bool(varied)
            bench.expect(each, *wanted[each])
        return {
            each: Example(
                variants, self._targets(each)[frames], np.searchsorted(frames, bench.samples[each])
            )
            for each, (frames, count) in wanted.items()
            if (variants := bench.features(each, frames, count))
        }

    def _fit(
        self, number: int, split: Sides, examples: Mapping[Recording, Example]
    ) -> tuple[Network, Fold]:
        bench, settings, classes = self._bench, self._settings, len(self._classes)
        training, validation = ([examples[r] for r in _on(split, side)] for side in SIDES[:2])
        where = f" fold {number + 1} of {len(self._splits)}" * (settings.protocol != HOLDOUT)
        seen = {n for each in training for n in np.unique(each.targets).tolist()}
        if unseen := [name for n, name in enumerate(self._classes) if n not in seen]:
            bench.note(f"No recording that trains{where} is labelled {', '.join(unseen)}.")
        bench.progress.stage = f"Training{where}"
        torch.manual_seed(settings.seed)
        network = build_network(bench.encoder.width, classes, settings)
        if self._parent:
            self._parent.copy_into(network)
        elif settings.standardise:
            network.mean, network.scale = feature_statistics(training)
        curves = Fitting(
            network=network.to(bench.device),
            classes=classes,
            training=training,
            validation=validation,
            settings=settings,
            checkpoint=self._job.checkpoints / f"fold-{number + 1}.pt",
            on_step=self._steps.advance,
            on_point=lambda point: self._job.report(curve=point | {"fold": number + 1}),
        ).run()
        self._steps.pause()
        self._curves += [point | {"fold": number + 1} for point in curves]
        labels = [each.sampled_targets for each in training]
        cases = [
            (probabilities(network, each.sampled_features), each.sampled_targets)
            for each in validation[:MOST_CHECKED]
        ]
        costs = fitted_costs(labels, cases, classes, causal=settings.causal)
        patients = {side: {each.patient for each in _on(split, side)} for side in SIDES}
        digests = {
            side: {mark for each in _on(split, side) for mark in each.fingerprints}
            for side in SIDES
        }
        if self._parent:
            for side in (TRAINING, VALIDATION):
                patients[side].update(self._parent.fold.patients[side])
                digests[side].update(self._parent.fold.recordings[side])
        return network, Fold(
            patients={side: sorted(names) for side, names in patients.items()},
            recordings={side: sorted(names) for side, names in digests.items()},
            costs=costs.round(3).tolist(),
        )

    def _metrics(self, scored: Sequence[Scored], splits: Sequence[Sides]) -> Document:
        scheme = self._bench.scheme
        if self._settings.protocol == HOLDOUT:
            return training_outcome(scored, scheme)

        def among(recordings: Iterable[Recording]) -> list[Scored]:
            chosen = set(recordings)
            return [each for each in scored if each.recording in chosen]

        tested = [_on(split, TEST) for split in splits]
        folds = [pooled_scores([s.tally for s in among(each)], scheme) for each in tested]
        pooled = training_outcome(among(r for each in tested for r in each), scheme)
        return pooled | {"folds": folds}


def _on(split: Sides, side: str) -> list[Recording]:
    return [each for each in split if split[each] == side]
