"""The project's own encoders, and the recordings that an encoder has learnt from."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.services.workspace import Workspace
from colonview.tasks.settings import IN_PROJECT, MARKS_KEY, Settings, encoder_file


def own_encoders(workspace: Workspace) -> dict[str, str]:
    """For the name of each that was pretrained here, its file as a setting gives it."""
    files = workspace.encoders.all().items()
    return {
        name: IN_PROJECT + file.relative_to(workspace.folder).as_posix() for name, file in files
    }


def located(encoders: Mapping[str, str], settings: Settings) -> Settings:
    return replace(settings, encoder=encoders.get(settings.encoder, settings.encoder))


def pretrained_on(project: Path, encoder: str) -> list[str]:
    """The marks travel inside the weights file, so they hold in any project."""
    file = encoder_file(encoder, project)
    if not (file and file.suffix.lower() == ".safetensors" and file.is_file()):
        return []
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(file, "numpy") as weights:
            return list(map(str, json.loads((weights.metadata() or {}).get(MARKS_KEY, "[]"))))
    except (SafetensorError, TypeError, ValueError) as error:
        raise ColonviewError(f"{file.name} is not a file of plain weights.") from error
