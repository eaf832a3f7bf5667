"""Commands that change labels."""

from typing import Annotated

import typer
from typer import Argument, Option

from colonview.cli.console import (
    open_workspace,
    say,
)
from colonview.cli.options import (
    ProjectArgument,
    ReaderOption,
    RecordingArgument,
)
from colonview.domain.errors import ColonviewError
from colonview.domain.spans import FrameRange
from colonview.services.labels.editing import Editor
from colonview.services.labels.second_reading import reader_named

commands = typer.Typer()


@commands.command()
def label(
    project: ProjectArgument,
    recording: RecordingArgument,
    name: Annotated[str, Argument(metavar="LABEL", help="Such as caecum or polyp.")],
    first: Annotated[int, Option(help="The first frame, counted from 0.")],
    last: Annotated[int, Option(help="The last frame, included.")],
    track: Annotated[str | None, Option(help="By default, the label's own.")] = None,
    reader: ReaderOption = None,
) -> None:
    """Label a range of frames."""
    with open_workspace(project) as workspace:
        found = workspace.recording(recording)
        frames = FrameRange.inclusive(first, last, found.frame_count)
        editor = Editor(workspace, found, reader_named(workspace, reader, new=True))
        edit = editor.label(name, frames, track)
    say(f"Done: {edit.summary}." if edit else "Those frames already have that label.")


@commands.command()
def undo(
    project: ProjectArgument, recording: RecordingArgument, reader: ReaderOption = None
) -> None:
    """Undo a recording's last edit, wherever it was made."""
    with open_workspace(project) as workspace:
        whose = reader_named(workspace, reader, new=True)
        if not (edit := Editor(workspace, workspace.recording(recording), whose).undo()):
            raise ColonviewError(f"{recording} has nothing to undo.")
    say(f"Undone: {edit.summary}.")


@commands.command()
def redo(
    project: ProjectArgument, recording: RecordingArgument, reader: ReaderOption = None
) -> None:
    """Redo a recording's last undone edit."""
    with open_workspace(project) as workspace:
        whose = reader_named(workspace, reader, new=True)
        if not (edit := Editor(workspace, workspace.recording(recording), whose).redo()):
            raise ColonviewError(f"{recording} has nothing to redo.")
    say(f"Redone: {edit.summary}.")
