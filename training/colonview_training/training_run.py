"""A training job, from frozen labels to a model's folder: networks for each fold."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cache, partial
from itertools import product
from typing import Generic, NamedTuple

import torch

from colonview.analysis.provenance import AnyCase, training_outcome
from colonview.domain.coverage import Mask
from colonview.domain.files import Document, replacing
from colonview.domain.model_card import LABELS_FILE, SIDES, TEST, TRAINING, Fold, ModelCard
from colonview.domain.recording import Recording
from colonview.jobs.settings import HOLDOUT, Settings
from colonview_training.devices import describe_device
from colonview_training.fitting import Fitting, Learner
from colonview_training.networks.base import Network
from colonview_training.networks.catalogue import build_network, profile
from colonview_training.progress import Work
from colonview_training.succession import compare
from colonview_training.trained_model import TrainedModel, metrics_of
from colonview_training.workbench import Order, Workbench

Sides = Mapping[Recording, str]


class Fitted(NamedTuple):
    networks: list[Network]
    """One for each target."""
    fold: Fold
    curves: list[Document]


class TrainingRun(ABC, Generic[AnyCase]):
    model: type[TrainedModel[AnyCase]]
    classes: Sequence[str]
    settings: Settings
    """In full, with those that the recipe left open."""
    steps: Work
    parent_name = ""

    def __init__(self, bench: Workbench) -> None:
        self.bench, self.job, self.spec = bench, bench.job, bench.job.spec
        self._labelled = [each for each in self.spec.recordings if self.job.spans(each)]
        usable = [r for r in self._labelled if self.teaches(r)[bench.samples[r]].any()]
        self.splits = [
            {each: split[each.patient] for each in usable if each.patient in split}
            for split in self.spec.splits
        ]
        self.check_trainable(self.splits)
        self.load = cache(lambda name: self.model.load(self.job.given_model(name), bench.device))
        self.rivals = {target: self.load(name) for target, name in self.spec.rivals.items()}
        self._target_count = len(self.spec.settings.findings) or 1

    @abstractmethod
    def teaches(self, recording: Recording) -> Mask:
        """The frames at which there is something to learn."""

    def order(self, recording: Recording) -> Order:
        """What is to be encoded of it before any fold trains."""
        return self.bench.samples[recording], (0,)

    @abstractmethod
    def encode(self) -> Collection[Recording]:
        """Get the features of the splits' recordings, and give those that could be read."""

    @abstractmethod
    def fit(self, number: int, split: Sides) -> Fitted:
        """Train the fold of that number, counted from 1."""

    def run(self) -> None:
        bench, job, spec = self.bench, self.job, self.spec
        splits = self._readable_splits()
        fitted = [self._fitted(number, split) for number, split in enumerate(splits, 1)]
        networks = [network for each in fitted for network in each.networks]
        card = ModelCard(
            id=job.id,
            name=spec.model_name,
            created=spec.created,
            kind=self._labelled[0].kind,
            classes=list(self.classes),
            scheme=spec.scheme,
            settings=asdict(self.settings),
            encoder=bench.encoder.identity,
            folds=[each.fold for each in fitted],
            profile=profile(networks[0]),
            curves=[p | {"fold": n} for n, each in enumerate(fitted, 1) for p in each.curves],
            device=describe_device(bench.device),
            parent=self.parent_name,
            synthetic=any(each.synthetic for split in splits for each in split),
            signature=spec.signature,
        )
        model = self.model(card, networks)
        cases = bench.predict(model, self._labelled)

        def score(target: str) -> Document:
            if self.settings.protocol == HOLDOUT:
                return training_outcome(cases, partial(model.evaluation, job, target=target))
            tested = [[c for c in cases if split.get(c.recording) == TEST] for split in splits]
            return model.cross_validation(job, tested, target)

        comparisons = [compare(bench, rival, cases, name) for name, rival in self.rivals.items()]
        job.made_model.mkdir(exist_ok=True)
        shutil.copyfile(job.labels_file, job.made_model / LABELS_FILE)
        card = replace(card, metrics=metrics_of(self.settings, score), comparisons=comparisons)
        self.model(card, networks).save(job.made_model)

    def run_fold(self, number: int) -> None:
        """Leave one fold ready for `run` to gather."""
        self.bench.progress.keep_only(self.steps, self.settings.steps * self._target_count)
        self._fitted(number, self._readable_splits()[number - 1])

    def fitting(
        self, number: int, learner: Learner, check: Callable[[], Document], turn: int = 0
    ) -> Fitting:
        """`turn` counts a fold's networks, whose curves lie end to end."""
        self.bench.progress.stage = f"Training{self.where(number)}"
        return Fitting(
            learner=learner,
            check=check,
            settings=self.settings,
            checkpoint=self.job.checkpoints
            / (f"fold-{number}-{turn}.pt" if turn else f"fold-{number}.pt"),
            steps_before=turn * self.settings.steps,
            on_step=self.steps.advance,
            on_point=lambda point: self.job.report(curve=point | {"fold": number}),
        )

    def _readable_splits(self) -> list[Sides]:
        readable = self.encode()
        splits: list[Sides] = [{r: s[r] for r in s if r in readable} for s in self.splits]
        self.check_trainable(splits)
        return splits

    def _fitted(self, number: int, split: Sides) -> Fitted:
        """As an earlier attempt, or another part of the job, left it; or else trained now."""
        bench, path = self.bench, self.job.checkpoints / f"networks-{number}.pt"
        if path.exists():
            weights, fold, curves = torch.load(path, bench.device, weights_only=True)
            facts = bench.encoder.width, len(self.classes), self.settings
            networks = [build_network(*facts).to(bench.device) for _ in weights]
            for network, state in zip(networks, weights, strict=True):
                network.load_state_dict(state)
            self.steps.done += self.settings.steps * len(networks)
            return Fitted(networks, Fold(**fold), curves)
        fitted = self.fit(number, split)
        self.steps.pause()
        with replacing(path) as scratch, scratch.open("wb") as file:
            weights = [network.state_dict() for network in fitted.networks]
            torch.save([weights, asdict(fitted.fold), fitted.curves], file)
        for checkpoint in self.job.checkpoints.glob(f"fold-{number}[-.]*"):
            checkpoint.unlink()
        return fitted

    def check_trainable(self, splits: Sequence[Sides]) -> None:
        if not all(TRAINING in split.values() for split in splits):
            raise self.bench.nothing_readable()

    def where(self, number: int) -> str:
        return f" fold {number} of {len(self.splits)}" * (self.spec.settings.protocol != HOLDOUT)

    def fold_of(self, split: Sides, parents: Sequence[Fold] = ()) -> Fold:
        """Who is on each side, with those that a parent or the encoder has learnt from."""
        patients = {side: {each.patient for each in on(split, side)} for side in SIDES}
        marks = {side: {m for each in on(split, side) for m in each.fingerprints} for side in SIDES}
        marks[TRAINING].update(self.spec.pretrained_on)
        for parent, side in product(parents, SIDES[:2]):
            patients[side].update(parent.patients[side])
            marks[side].update(parent.recordings[side])
        return Fold(
            patients={side: sorted(names) for side, names in patients.items()},
            recordings={side: sorted(names) for side, names in marks.items()},
        )


def on(split: Sides, side: str) -> list[Recording]:
    return [each for each in split if split[each] == side]
