"""Commands that list, choose, move and measure models."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from colonview.cli.console import (
    open_workspace,
    parse_assignments,
    print_json,
    print_table,
    say,
)
from colonview.cli.following import await_job, print_outcome
from colonview.cli.options import Assignments, Detach, JsonOption, ModelName, On, ProjectArgument
from colonview.services.models.current import (
    current_models,
    describe_promotion,
    find_model,
    how_to_get_segments,
    listed_models,
    make_current,
)
from colonview.services.models.listing import model_rows
from colonview.services.models.profiling import profile_model
from colonview.tasks.model_card import ModelCard

commands = typer.Typer()


@commands.command()
def models(project: ProjectArgument, as_json: JsonOption = False) -> None:
    """List the models, oldest first."""
    with open_workspace(project) as workspace:
        if as_json:
            print_json(model_rows(workspace))
            return
        cards, advice = listed_models(workspace), how_to_get_segments(workspace)
        current = {card.id for card in current_models(workspace)}
    print_table(
        ["name", "network", "for", "protocol", "score", ""],
        (
            [
                *(card.title, card.settings.model, ", ".join(card.targets), card.settings.protocol),
                card.metrics.headline() if card.metrics else _source(card),
                "current" if card.id in current else "",
            ]
            for card in cards
        ),
    )
    for card in (card for card in cards if card.starter):
        say(
            "\n".join(
                ["", card.name, *(textwrap.fill(f"{k}: {v}", 100) for k, v in card.starter.items())]
            )
        )
    if advice:
        say(f"\n{advice}")


def _source(card: ModelCard) -> str:
    return "see below" if card.starter else f"imported from {card.origin}"


@commands.command("use-model")
def use_model(project: ProjectArgument, name: Annotated[str, Argument(metavar="MODEL")]) -> None:
    """Make a model the current one. That one predicts, and Retrain starts from it."""
    with open_workspace(project) as workspace:
        make_current(workspace, find_model(workspace, name))
    say(f"{name} is now current.")


@commands.command("export-model")
def export_model(
    project: ProjectArgument,
    out: Annotated[Path, Option(metavar="FILE", help="Such as ours.cvmodel.")],
    model: ModelName = None,
) -> None:
    """Save a model as one file. It names no patient or recording."""
    from colonview.services.models import transfer

    with open_workspace(project) as workspace:
        say(f"Saved {transfer.export_model(workspace, model, out).name} as {out}.")


@commands.command("import-model")
def import_model(
    project: ProjectArgument,
    path: Annotated[Path, Argument(help="A model file, a checkpoint, or a folder of folds.")],
    name: Annotated[str | None, Option(help="By default, the one that it came with.")] = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Import a model. It can be another centre's, or the ColonTCN authors' checkpoints."""
    from colonview.services.models.transfer import start_model_import

    with open_workspace(project, on) as workspace:
        status = await_job(workspace, start_model_import(workspace, path, name), detach)
        if not status.active:
            card = find_model(workspace, status.model)
            say(f"Imported {card.name}. {describe_promotion(workspace, card)}")
    print_outcome(status, as_json, {})


@commands.command()
def profile(
    model: Annotated[str, Argument(help="Such as colontcn.")],
    assignments: Assignments = None,
    as_json: JsonOption = False,
) -> None:
    """Count a network's parameters, GMACs and receptive field. GMACs are for 5,000 frames."""
    counted = vars(profile_model(model, parse_assignments(assignments)))
    if as_json:
        print_json(counted)
    else:
        print_table(list(counted), [[f"{value:,}" for value in counted.values()]])
