"""The frames that a person has had on screen."""

from colonview.domain.coverage import Mask
from colonview.domain.recording import Recording
from colonview.services.workspace import Workspace


def viewed_frames(workspace: Workspace, recording: Recording) -> Mask:
    return workspace.viewing.frames(recording, workspace.author)


def note_viewed(workspace: Workspace, recording: Recording, frames: Mask) -> None:
    workspace.viewing.add(recording, workspace.author, frames)
