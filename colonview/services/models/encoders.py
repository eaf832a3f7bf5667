"""The project's own encoders, and the recordings that an encoder has learnt from."""

import json
from dataclasses import replace

from colonview.domain.errors import ColonviewError
from colonview.jobs.settings import IN_PROJECT, MARKS_KEY, Settings, encoder_file
from colonview.services.workspace import Workspace


def located(workspace: Workspace, settings: Settings) -> Settings:
    """With the name of one of the project's encoders replaced by its file."""
    if not (file := workspace.encoders.all().get(settings.encoder)):
        return settings
    return replace(settings, encoder=IN_PROJECT + file.relative_to(workspace.folder).as_posix())


def pretrained_on(workspace: Workspace, encoder: str) -> list[str]:
    """The marks travel inside the weights file, so they hold in any project."""
    file = encoder_file(encoder, workspace.folder)
    if not (file and file.suffix.lower() == ".safetensors" and file.is_file()):
        return []
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, "numpy") as weights:
            return list(map(str, json.loads((weights.metadata() or {}).get(MARKS_KEY, "[]"))))
    except (SafetensorError, TypeError, ValueError) as error:
        raise ColonviewError(f"{file.name} is not a file of plain weights.") from error
