"""Commands that train, predict and evaluate, and the one that looks after their jobs."""

import shlex
from typing import Annotated, get_args

import typer
from typer import Argument, Option

from colonview.cli.console import (
    JsonOption,
    ProjectArgument,
    open_workspace,
    parse_assignments,
    print_json,
    print_table,
    say,
)
from colonview.cli.following import await_job, follow, print_scores
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.jobs.settings import Model, Protocol
from colonview.jobs.status import JobStatus, Site
from colonview.services import learning
from colonview.services.jobs import Jobs
from colonview.services.models import find_model, standing
from colonview.services.pretraining import start_pretraining

commands = typer.Typer()

Detach = Annotated[bool, Option("--detach", help="Return as soon as the job has started.")]
On = Annotated[Site, Option(help="Where the job runs; see the slurm command.")]
Recordings = Annotated[
    list[str] | None, Argument(metavar="[RECORDING]...", help="By default, all of them.")
]
ModelName = Annotated[str | None, Option(metavar="NAME", help="By default, the current model.")]
Recipe = Annotated[str | None, Option(help="quick (the default) or paper.")]
Target = Annotated[str | None, Option(help="The finding to detect; by default, polyp.")]
Kind = Annotated[str | None, Option(help="By default, the kind with most recordings to use.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as steps=500; repeatable.")
]


@commands.command()
def train(
    project: ProjectArgument,
    model: Annotated[str | None, Option(help=f"{', '.join(get_args(Model))}.")] = None,
    recipe: Recipe = None,
    protocol: Annotated[str | None, Option(help=f"{', '.join(get_args(Protocol))}.")] = None,
    target: Target = None,
    name: Annotated[str | None, Option(help="A name for the model and its predictions.")] = None,
    kind: Kind = None,
    assignments: Assignments = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Train on the labels, score on held-out patients, and predict every recording."""
    chosen = {"model": model, "recipe": recipe, "protocol": protocol, "target": target}
    with open_workspace(project, on) as workspace:
        overrides = {key: v for key, v in chosen.items() if v} | parse_assignments(assignments)
        job_id = learning.start_training(workspace, overrides, name=name, kind=kind)
        status = await_job(workspace, job_id, detach)
        if not status.active:
            say(standing(workspace, find_model(workspace, status.model)))
    report(status, as_json, {"metrics": status.metrics})


@commands.command()
def pretrain(
    project: ProjectArgument,
    recipe: Recipe = None,
    name: Annotated[str | None, Option(help="A name for the encoder.")] = None,
    kind: Kind = None,
    assignments: Assignments = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Pretrain an encoder on the unlabelled patients' recordings, by closeness in time."""
    with open_workspace(project, on) as workspace:
        overrides = ({"recipe": recipe} if recipe else {}) | parse_assignments(assignments)
        job_id = start_pretraining(workspace, overrides, name=name, kind=kind)
        status = await_job(workspace, job_id, detach)
    if not status.active:
        say(f"Any model can now use it, with --set encoder={shlex.quote(status.model)}.")
    if as_json:
        print_json({"job": status.id, "encoder": status.model})
    else:
        print(status.id)


@commands.command()
def predict(
    project: ProjectArgument,
    recordings: Recordings = None,
    model: ModelName = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Predict recordings. The prediction takes the model's name."""
    with open_workspace(project, on) as workspace:
        job_id = learning.start_prediction(workspace, model, recordings or ())
        status = await_job(workspace, job_id, detach)
    report(status, as_json, {})


@commands.command()
def evaluate(
    project: ProjectArgument,
    recordings: Recordings = None,
    model: ModelName = None,
    prediction: Annotated[
        str | None, Option(metavar="NAME", help="Score this stored prediction; needs no job.")
    ] = None,
    target: Annotated[str | None, Option(help="Score this finding, not the segments.")] = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Score a model, or a stored prediction, against the labels."""
    if model and prediction:
        raise ColonviewError("Give either --model or --prediction, not both.")
    with open_workspace(project, on) as workspace:
        if prediction:
            from colonview.services.scoring import score_prediction

            metrics = score_prediction(workspace, prediction, recordings or (), target)
            _show(prediction, metrics, metrics if as_json else None)
        else:
            name = find_model(workspace, model, target=target).name if target else model
            job_id = learning.start_evaluation(workspace, name, recordings or ())
            status = await_job(workspace, job_id, detach)
            report(status, as_json, status.metrics or {})


@commands.command()
def jobs(
    project: ProjectArgument,
    follow_id: Annotated[str | None, Option("--follow", metavar="ID", help="Wait for it.")] = None,
    cancel: Annotated[str | None, Option(metavar="ID", help="Stop it.")] = None,
    resume: Annotated[str | None, Option(metavar="ID", help="Carry on where it stopped.")] = None,
    on: Annotated[Site | None, Option(help="Where to resume; by default, where it ran.")] = None,
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """List the jobs; or follow, cancel or resume one, and then list that one."""
    named = [job_id for job_id in (follow_id, cancel, resume) if job_id]
    if len(named) > 1:
        raise ColonviewError("Give only one of --follow, --cancel and --resume.")
    with open_workspace(project) as workspace:
        book = Jobs(workspace)
        if cancel:
            book.cancel(cancel)
            book.wait(cancel)
        elif resume:
            book.resume(resume, on)
            await_job(workspace, resume, detach)
        elif follow_id:
            follow(book, follow_id)
        statuses = [book.status(job_id) for job_id in named or book.ids()]
    if as_json:
        keys = (
            "id",
            "kind",
            "state",
            "progress",
            "model",
            "on",
            "device",
            "error",
            "notes",
            "metrics",
        )
        print_json([{key: getattr(status, key) for key in keys} for status in statuses])
    else:
        print_table(
            ["id", "kind", "model", "state", "progress", ""],
            (
                [
                    s.id,
                    s.kind,
                    s.model,
                    s.state,
                    f"{s.progress:.0%}",
                    s.activity if s.active else s.error,
                ]
                for s in statuses
            ),
        )


def report(status: JobStatus, as_json: bool, more: Document) -> None:
    document = {"job": status.id, "model": status.model, **more} if as_json else None
    if status.metrics:
        _show(status.model, status.metrics, document)
    elif document:
        print_json(document)
    else:
        print(status.id)


def _show(subject: str, metrics: Document, document: Document | None) -> None:
    if document:
        print_json(document)
    else:
        print_scores(subject, metrics)
    for note in metrics.get("notes", ()):
        say(note)
