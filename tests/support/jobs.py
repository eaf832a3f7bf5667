"""Jobs run in the test's own process, which saves loading torch for each."""

from colonview.domain.errors import ColonviewError
from colonview.jobs.folder import FAILED, FINISHED
from colonview_training.progress import Progress
from colonview_training.tasks import run


def run_here(job):
    try:
        job.report(state=FINISHED, metrics=run(job, Progress()))
    except ColonviewError as error:
        job.report(state=FAILED, error=str(error))
