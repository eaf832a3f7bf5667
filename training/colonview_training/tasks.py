"""What each kind of job does."""

import shutil
from dataclasses import asdict

import torch

from colonview.analysis.evaluation import evaluation, training_outcome
from colonview.domain.errors import MissingWeightsError
from colonview.domain.files import Document
from colonview.domain.model_card import (
    CARD_FILE,
    LABELS_FILE,
    SIDES,
    TEST,
    TRAINING,
    VALIDATION,
    ModelCard,
)
from colonview.domain.segments import NO_CLASS
from colonview.jobs.folder import JobFolder
from colonview.jobs.spec import EVALUATE, TRAIN
from colonview_training.batches import Example, feature_statistics
from colonview_training.devices import describe_device
from colonview_training.fitting import Fitting
from colonview_training.networks.tcn import ColonTCN
from colonview_training.progress import Progress
from colonview_training.segmenter import Segmenter
from colonview_training.sizing import fit_settings
from colonview_training.workbench import Workbench

_SECONDS_A_SAMPLE_AND_LEVEL = {"cpu": 1.2e-5, "cuda": 1e-7}


def run(job: JobFolder, progress: Progress) -> Document | None:
    """Do the job, and give its metrics if it has any."""
    bench, spec = Workbench(job, progress), job.spec
    folder = job.path / spec.model_folder
    remaining = spec.recordings
    if spec.kind == TRAIN and not (folder / CARD_FILE).exists():
        _train(bench)
        remaining = [each for each in remaining if not job.labels(each).spans]
    card = ModelCard.load(folder)
    if card.encoder != bench.encoder.identity:
        raise MissingWeightsError(
            f"{spec.settings.encoder} no longer holds the weights that {card.name} was trained on."
        )
    segmenter = Segmenter.load(folder, bench.device)
    scored = bench.predict(segmenter, [(each, card.side_of(each)) for each in remaining])
    if spec.kind == TRAIN:
        return card.metrics
    if not scored:
        raise bench.nothing_readable()
    return evaluation(scored, bench.scheme) if spec.kind == EVALUATE else None


def _train(bench: Workbench) -> None:
    job, spec, classes = bench.job, bench.job.spec, bench.scheme.classes
    labelled = [each for each in spec.recordings if job.labels(each).spans]
    sides = {each: spec.sides.get(each.patient, TEST) for each in labelled}
    targets = {each: job.labels(each).classes(classes)[bench.samples[each]] for each in labelled}
    usable = [each for each in labelled if (targets[each] != NO_CLASS).any()]
    lengths = [len(targets[each]) for each in usable if sides[each] == TRAINING]
    if not lengths:
        raise bench.nothing_readable()
    settings = fit_settings(spec.settings, spec.open_settings, lengths, bench.device)
    samples_a_step = min(settings.batch, len(lengths)) * sum(lengths) / len(lengths)
    pace = samples_a_step * settings.levels * _SECONDS_A_SAMPLE_AND_LEVEL[bench.device.type]
    steps = bench.progress.plan(settings.steps, pace)

    examples = {
        each: Example(features, targets[each])
        for each in usable
        if (features := bench.features(each)) is not None
    }
    on = {side: [each for each in examples if sides[each] == side] for side in SIDES}
    training = [examples[each] for each in on[TRAINING]]
    if not training:
        raise bench.nothing_readable()
    seen = {number for each in training for number in set(each.targets.tolist())}
    if unseen := [name for number, name in enumerate(classes) if number not in seen]:
        bench.note(f"No training recording is labelled {', '.join(unseen)}, so none is predicted.")

    bench.progress.stage = "Training"
    torch.manual_seed(settings.seed)
    network = ColonTCN(bench.encoder.width, len(classes), settings)
    if settings.standardise:
        network.reduction.mean, network.reduction.scale = feature_statistics(training)
    curves = Fitting(
        network=network.to(bench.device),
        classes=len(classes),
        training=training,
        validation=[examples[each] for each in on[VALIDATION]],
        settings=settings,
        checkpoint=job.checkpoints / "latest.pt",
        on_step=steps.advance,
        on_point=lambda point: job.report(curve=point),
    ).run()

    segmenter = Segmenter(network, classes)
    scored = bench.predict(segmenter, sides.items())
    folder = job.path / spec.model_folder
    segmenter.save_weights(folder)
    shutil.copyfile(job.labels_file, folder / LABELS_FILE)
    ModelCard(
        id=job.id,
        name=spec.model_name,
        created=spec.created,
        kind=labelled[0].kind,
        classes=list(classes),
        scheme=spec.scheme,
        settings=asdict(settings),
        encoder=bench.encoder.identity,
        patients={side: sorted({each.patient for each in on[side]}) for side in SIDES},
        recordings={side: [each.digest for each in on[side]] for side in SIDES},
        metrics=training_outcome(scored, bench.scheme),
        curves=curves,
        device=describe_device(bench.device),
    ).save(folder)
    shutil.rmtree(job.checkpoints)
