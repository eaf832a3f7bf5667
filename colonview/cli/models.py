"""Commands that list, choose, move and measure models, and that lay out their results."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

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
from colonview.cli.following import await_job, follow
from colonview.cli.learning import (
    Assignments,
    Detach,
    Kind,
    ModelName,
    On,
    Recipe,
    Target,
    report,
)
from colonview.services.head_comparison import HeadComparison
from colonview.services.jobs import Jobs
from colonview.services.models import current_models, find_model, make_current, standing
from colonview.services.profiling import profile_model
from colonview.services.reproduction import Reproduction
from colonview.services.results import results_sheet
from colonview.services.score_text import headline
from colonview.services.sheet import Sheet
from colonview.services.workspace import Workspace

commands = typer.Typer()

TableFile = Annotated[Path | None, Option(metavar="FILE", help="Also save the table as CSV.")]


@commands.command()
def models(project: ProjectArgument, as_json: JsonOption = False) -> None:
    """List the models, oldest first."""
    with open_workspace(project) as workspace:
        cards = workspace.models.all()
        current = current_models(workspace)
    keys = (
        "name",
        "kind",
        "classes",
        "created",
        "origin",
        "parent",
        "comparison",
        "settings",
        "metrics",
    )
    if as_json:
        documents = ((card in current, card.to_document()) for card in cards)
        print_json([{"current": used} | {key: d[key] for key in keys} for used, d in documents])
        return
    print_table(
        ["name", "network", "for", "protocol", "score", ""],
        (
            [
                *(
                    card.name,
                    card.settings["model"],
                    card.target or "segments",
                    card.settings["protocol"],
                ),
                headline(card.metrics) if card.metrics else f"imported from {card.origin}",
                "current" * (card in current),
            ]
            for card in cards
        ),
    )


@commands.command("use-model")
def use_model(project: ProjectArgument, name: Annotated[str, Argument(metavar="MODEL")]) -> None:
    """Make a model the current one, which predicts and which Retrain starts from."""
    with open_workspace(project) as workspace:
        make_current(workspace, find_model(workspace, name))
    say(f"{name} is now current.")


@commands.command("export-model")
def export_model(
    project: ProjectArgument,
    out: Annotated[Path, Option(metavar="FILE", help="Such as ours.cvmodel.")],
    model: ModelName = None,
) -> None:
    """Save a model as one file, which names no patient or recording."""
    from colonview.services import model_transfer

    with open_workspace(project) as workspace:
        say(f"Saved {model_transfer.export_model(workspace, model, out).name} as {out}.")


@commands.command("import-model")
def import_model(
    project: ProjectArgument,
    path: Annotated[Path, Argument(help="A model file, a checkpoint, or a folder of folds.")],
    name: Annotated[str | None, Option(help="By default, the one that it came with.")] = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Import another centre's model, or the ColonTCN authors' checkpoints."""
    from colonview.services.model_transfer import start_model_import

    with open_workspace(project, on) as workspace:
        status = await_job(workspace, start_model_import(workspace, path, name), detach)
        if not status.active:
            card = find_model(workspace, status.model)
            say(f"Imported {card.name}. {standing(workspace, card)}")
    report(status, as_json, {})


@commands.command()
def profile(
    model: Annotated[str, Argument(help="Such as colontcn.")],
    assignments: Assignments = None,
    as_json: JsonOption = False,
) -> None:
    """Count a network's parameters, its GMACs for 5,000 frames, and its receptive field."""
    counted = profile_model(model, parse_assignments(assignments))
    if as_json:
        print_json(counted)
    else:
        print_table(list(counted), [[f"{value:,}" for value in counted.values()]])


@commands.command()
def results(
    project: ProjectArgument,
    names: Annotated[
        list[str] | None, Argument(metavar="[MODEL]...", help="By default, all.")
    ] = None,
    out: TableFile = None,
    as_json: JsonOption = False,
) -> None:
    """Lay out models' scores as their paper's Table 2. Name detectors to see theirs."""
    with open_workspace(project) as workspace:
        _show(workspace, results_sheet(workspace, names or ()), out, as_json)


@commands.command()
def reproduce(
    project: ProjectArgument,
    table: Annotated[int, Option(help="Its number in the paper, from 1 to 14.")],
    protocol: Annotated[str | None, Option(help="Only real-colon-5, or real-colon-4.")] = None,
    assignments: Assignments = None,
    out: TableFile = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Reproduce a table of the ColonTCN paper. Trainings already done are not repeated."""
    with open_workspace(project, on) as workspace:
        reproduction = Reproduction(workspace, table, protocol, parse_assignments(assignments))
        _fill_in(reproduction, out, detach, as_json)


@commands.command("compare-heads")
def compare_heads(
    project: ProjectArgument,
    target: Target = None,
    recipe: Recipe = None,
    kind: Kind = None,
    assignments: Assignments = None,
    out: TableFile = None,
    on: On = "local",
    detach: Detach = False,
    as_json: JsonOption = False,
) -> None:
    """Cross-validate the capsule paper's four heads, and lay them out as its Table 2."""
    chosen = {key: v for key, v in {"target": target, "recipe": recipe}.items() if v}
    with open_workspace(project, on) as workspace:
        comparison = HeadComparison(workspace, chosen | parse_assignments(assignments), kind)
        _fill_in(comparison, out, detach, as_json)


def _fill_in(
    table: Reproduction | HeadComparison, out: Path | None, detach: bool, as_json: bool
) -> None:
    if out:
        table.workspace.check_writable(out)
    needed = table.start()
    if needed and detach:
        say(f"Trainings under way: {len(needed)}. Run this again to see their results.")
    for number, job_id in enumerate(() if detach else needed, 1):
        say(f"Training {number} of {len(needed)}: job {job_id}.")
        follow(Jobs(table.workspace), job_id)
    _show(table.workspace, table.sheet(), out, as_json)


def _show(workspace: Workspace, sheet: Sheet, out: Path | None, as_json: bool) -> None:
    if out:
        sheet.save(workspace, out)
    if as_json:
        print_json(asdict(sheet))
    else:
        print(sheet.title)
        print_table(sheet.columns, sheet.texts(), whole=True)
    for note in sheet.notes:
        say(note)
