"""Waiting for a job at the terminal, and printing its scores."""

from colonview.cli.console import print_json, print_table, progress_bar, say
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.prediction import OUTPUTS
from colonview.jobs.status import JobStatus
from colonview.services.jobs.running import Jobs
from colonview.services.models.score_text import (
    class_figures,
    figures,
    fold_scores,
    headline,
    main_score,
    measure,
)
from colonview.services.workspace import Workspace


def await_job(workspace: Workspace, job_id: str, detach: bool) -> JobStatus:
    jobs = Jobs(workspace)
    say(f"Job {job_id} is under way.")
    return jobs.status(job_id) if detach else follow(jobs, job_id)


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
    status.finished()
    say(f"Job {job_id} finished" + (f" on {status.device}." if status.device else "."))
    return status


def _print_scores(subject: str, metrics: Document) -> None:
    if len(findings := metrics.get("findings", {})) > 1:
        for name, scores in findings.items():
            _print_scores(f"{subject}, {name}", scores)
        return
    print(f"{subject}: {headline(metrics)}")
    if metrics["frames"]:
        outputs = {name: metrics[name] for name in OUTPUTS if name in metrics} or {"": metrics}
        columns = [figures(each) | class_figures(each) for each in outputs.values()]
        names = dict.fromkeys(name for column in columns for name in column)
        print_table(["score", *outputs], [(n, *(c.get(n, "") for c in columns)) for n in names])
        if alone := metrics.get("held_out_only"):
            print(f"{measure(alone)} on the held-out recordings alone: {main_score(alone)}")
        if "folds" in metrics:
            print(fold_scores(metrics))


def print_outcome(status: JobStatus, as_json: bool, more: Document) -> None:
    document = {"job": status.id, "model": status.model, **more} if as_json else None
    if status.metrics:
        print_metrics(status.model, status.metrics, document)
    elif document:
        print_json(document)
    else:
        print(status.id)


def print_metrics(subject: str, metrics: Document, document: Document | None) -> None:
    if document:
        print_json(document)
    else:
        _print_scores(subject, metrics)
    parts = metrics.get("findings", {"": metrics}).values()
    for note in dict.fromkeys(note for part in parts for note in part.get("notes", ())):
        say(note)
