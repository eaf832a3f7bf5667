"""Waiting for a job at the terminal, and printing its scores."""

from colonview.cli.console import print_table, progress_bar, say
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.jobs.folder import FINISHED, JobStatus
from colonview.services.jobs import Jobs
from colonview.services.score_text import headline, percent


def follow(jobs: Jobs, job_id: str) -> JobStatus:
    """Show a job's progress until it ends. Anything but a finish is an error."""
    try:
        with progress_bar() as progress:
            status = jobs.wait(job_id, lambda now: progress(now.activity, now.progress))
    except KeyboardInterrupt:
        raise ColonviewError(
            f"Job {job_id} carries on; 'colonview jobs PROJECT --cancel {job_id}' stops it."
        ) from None
    for note in status.notes:
        say(note)
    if status.state != FINISHED:
        raise ColonviewError(status.error or f"Job {job_id} was {status.state}.")
    say(f"Job {job_id} finished on {status.device}.")
    return status


def print_scores(subject: str, metrics: Document) -> None:
    print(f"{subject}: {headline(metrics)}")
    if "auc" in metrics:
        levels = metrics["sensitivity_at_specificity"].items()
        print_table(["specificity", "sensitivity"], [(key, percent(v)) for key, v in levels])
    elif metrics["frames"]:
        rows = [("wF1", metrics["wf1"]), ("wJacc", metrics["wjacc"]), ("WMAPE", metrics["wmape"])]
        rows += [(f"F1 {name}", value) for name, value in metrics["f1"].items()]
        if "held_out_only" in metrics:
            rows.append(("wF1, held-out only", metrics["held_out_only"]["wf1"]))
        print_table(["score", "%"], [(name, percent(value)) for name, value in rows])
