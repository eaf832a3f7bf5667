"""The `colonview` command."""

import io
import sys
from typing import Annotated

import typer

from colonview.cli import (
    comparing,
    exchange,
    fetching,
    jobs,
    labels,
    learning,
    models,
    papers,
    pictures,
    projects,
    removing,
    reports,
    scheme,
    signing,
    study,
    upkeep,
)
from colonview.cli.console import say
from colonview.domain.errors import ColonviewError
from colonview.domain.version import VERSION

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (
    *(projects, pictures, labels, scheme, exchange, fetching, reports, signing, study),
    *(learning, jobs, models, comparing, papers, removing, upkeep),
):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Play, label and segment endoscopy video. With no command, open the start screen."""
    if version:
        print(VERSION)
        raise typer.Exit
    if context.invoked_subcommand is None:
        projects.show_window()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows gives a pipe its local code page.
    try:
        app(arguments, prog_name="colonview")
    except ColonviewError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"Error: {error.filename or 'A file'} could not be used: {error.strerror or error}.")
        sys.exit(1)
