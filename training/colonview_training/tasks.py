"""What each kind of job does."""

from colonview.analysis.evaluation import evaluation
from colonview.domain.files import Document
from colonview.domain.model_card import CARD_FILE
from colonview.jobs.folder import JobFolder
from colonview.jobs.spec import EVALUATE, IMPORT, TRAIN
from colonview_training.model_import import import_model
from colonview_training.progress import Progress
from colonview_training.segmenter import Segmenter
from colonview_training.training_run import TrainingRun
from colonview_training.workbench import Workbench


def run(job: JobFolder, progress: Progress) -> Document | None:
    """Do the job, and give its metrics if it has any."""
    spec = job.spec
    if spec.kind == IMPORT:
        import_model(job)
        return None
    bench, remaining = Workbench(job, progress, spec.settings, spec.recordings), spec.recordings
    if spec.kind == TRAIN:
        if not (job.made_model / CARD_FILE).exists():
            TrainingRun(bench).run()
        remaining = [each for each in remaining if not job.labels(each).spans]
    segmenter = Segmenter.load(
        job.made_model if spec.kind == TRAIN else job.given_model, bench.device
    )
    bench.check_encoder(segmenter.card)
    if spec.kind != EVALUATE:
        bench.preview(segmenter, remaining)
    scored = bench.predict(segmenter, remaining)
    if spec.kind == TRAIN:
        return segmenter.card.metrics
    if not scored:
        raise bench.nothing_readable()
    return evaluation(scored, bench.scheme) if spec.kind == EVALUATE else None
