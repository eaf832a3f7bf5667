"""The trainings that fill in one table. What makes one fail would fail the next, hours later."""

from contextlib import suppress

from colonview.domain.errors import ColonviewError
from colonview.jobs.folder import SPEC_FILE, JobFolder
from colonview.jobs.slurm import remote


def stop_the_rest(failed: JobFolder) -> None:
    """Asking for the table again resumes them."""
    for file in failed.path.parent.glob(f"*/{SPEC_FILE}"):
        other = JobFolder(file.parent)
        with suppress(ColonviewError, OSError):
            related = failed.spec.table and other.spec.table == failed.spec.table
            if related and other.id != failed.id and other.reported().active:
                other.report(
                    note=f"It was stopped when job {failed.id}, of the same table, failed."
                )
                other.cancel_request.touch()
                if other.submission.exists():
                    remote.stop(other)
