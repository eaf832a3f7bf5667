"""What each kind of job does."""

import shutil
from functools import partial
from typing import Any

from colonview.domain.files import Document
from colonview.domain.model_card import CARD_FILE
from colonview.jobs.folder import JobFolder
from colonview.jobs.settings import DETECTING, SEGMENTING
from colonview.jobs.slurm.submission import ENCODING, FOLD, Submission
from colonview.jobs.spec import ENCODE, EVALUATE, IMPORT, PRETRAIN, TRAIN
from colonview_training.detecting.training import DetectorTraining
from colonview_training.features.export import export_features
from colonview_training.model_import import import_model
from colonview_training.pretraining import pretrain
from colonview_training.progress import Progress
from colonview_training.segmenting.training import SegmenterTraining
from colonview_training.trained_model import metrics_of
from colonview_training.training_run import TrainingRun
from colonview_training.workbench import Workbench

_TRAININGS: dict[str, type[TrainingRun[Any]]] = {
    SEGMENTING: SegmenterTraining,
    DETECTING: DetectorTraining,
}


def run(job: JobFolder, progress: Progress) -> Document | None:
    """Do the job, and give its metrics if it has any."""
    stage, _, number = job.part.partition("-")
    if stage in (ENCODING, FOLD):
        _run_part(job, progress, stage, int(number))
        return None
    metrics = _run_whole(job, progress)
    shutil.rmtree(job.checkpoints, ignore_errors=True)
    return metrics


def _run_part(job: JobFolder, progress: Progress, stage: str, number: int) -> None:
    spec = job.spec
    bench = Workbench(job, progress, spec.settings, spec.recordings)
    training = _TRAININGS[spec.settings.task](bench) if spec.kind == TRAIN else None
    if training and stage == FOLD:
        training.run_fold(number)
        return
    share = Submission.load(job).shares[number - 1]
    bench.encode_only(
        {
            each: training.order(each) if training else (bench.samples[each], (0,))
            for each in spec.recordings
            if each.id in share
        }
    )


def _run_whole(job: JobFolder, progress: Progress) -> Document | None:
    spec, training = job.spec, _TRAININGS[job.spec.settings.task]
    if spec.kind == IMPORT:
        import_model(job, training.model)
        return None
    if spec.kind == PRETRAIN:
        pretrain(job, progress)
        return None
    bench, remaining = Workbench(job, progress, spec.settings, spec.recordings), spec.recordings
    if spec.kind == ENCODE:
        export_features(bench)
        return None
    if spec.kind == TRAIN:
        if not (job.made_model / CARD_FILE).exists():
            training(bench).run()
        remaining = [each for each in remaining if not job.spans(each)]
    folder = job.made_model if spec.kind == TRAIN else job.given_model(spec.model_id)
    model = training.model.load(folder, bench.device)
    bench.check_encoder(model.card)
    if spec.kind != EVALUATE:
        bench.preview(model, remaining)
    cases = bench.predict(model, remaining)
    if spec.kind == TRAIN:
        return model.card.metrics
    if not cases:
        raise bench.nothing_readable()
    if spec.kind == EVALUATE:
        return metrics_of(spec.settings, partial(model.evaluation, job, cases))
    return None
