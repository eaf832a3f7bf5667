"""From a recipe, the project's saved choices and a user's overrides to checked settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import colonview_resources
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.jobs.settings import (
    DETECTING,
    HEADS,
    IN_PROJECT,
    PRETRAINING,
    SEGMENTING,
    Settings,
    settings_for,
)
from colonview.services.workspace import Workspace

Checked = TypeVar("Checked")
_BOOKS = {
    task: colonview_resources.read_toml(f"recipes/{task}.toml")
    for task in (SEGMENTING, DETECTING, PRETRAINING)
}
RECIPES = _BOOKS[SEGMENTING]["recipes"]
_WEIGHTS_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt")
_WORDS = ("model", "recipe", "protocol", "device", "optimiser")
_COMMON = ("encoder", "picture_size", "device")
"""Saved once for both tasks, so that they share one cache of features."""


def task_of(wishes: Mapping[str, object]) -> str:
    """Naming a target, and no model, asks for a detector."""
    detecting = str(wishes["model"]).lower() in HEADS if "model" in wishes else "target" in wishes
    return DETECTING if detecting else SEGMENTING


def saved_settings(workspace: Workspace, task: str = SEGMENTING) -> dict[str, object]:
    """The project's standing overrides, which every training starts from."""
    stored = workspace.database.setting
    return dict(stored("settings.common", {}) | stored(f"settings.{task}", {}))


def save_settings(
    workspace: Workspace, overrides: Mapping[str, object], task: str = SEGMENTING
) -> None:
    settings, _ = resolve_settings(overrides, task)
    with workspace.database.transaction():
        for name, common in (("common", True), (task, False)):
            values = {k: getattr(settings, k) for k in overrides if (k in _COMMON) == common}
            workspace.database.set_setting(f"settings.{name}", values)


def resolve_settings(
    overrides: Mapping[str, object], task: str | None = None
) -> tuple[Settings, list[str]]:
    """The settings, and the names of those left for the worker to fit."""
    task = task or task_of(overrides)
    known, book = settings_for(task), _BOOKS[task]
    given = {key: str(v).lower() if key in _WORDS else v for key, v in overrides.items()}
    if "encoder" in given:
        given["encoder"] = _encoder(str(given["encoder"]))
    given = {"model": HEADS[0]} | given if task == DETECTING else given
    chosen = typed(Settings, given)
    if unknown := [key for key in overrides if key not in known]:
        subject = task if task == PRETRAINING else chosen.model
        raise ColonviewError(
            f"'{unknown[0]}' is not a setting of {subject}; its settings are {', '.join(known)}."
        )
    if task not in (chosen.task, PRETRAINING):
        raise ColonviewError(f"{chosen.model} is not a model for {task}.")
    if chosen.recipe not in RECIPES:
        raise ColonviewError(
            f"'{chosen.recipe}' is not a recipe; the recipes are {', '.join(RECIPES)}."
        )
    recipe = book["recipes"][chosen.recipe]
    values = (
        recipe["settings"]
        | recipe.get("protocols", {}).get(chosen.protocol, {})
        | book["models"].get(chosen.model, {})
        | recipe.get("models", {}).get(chosen.model, {})
    )
    if chosen.patches if "patches" in given else values.get("patches"):
        values |= recipe.get("patches", {})
    settings = checked_settings(values | given)
    return settings, [key for key in recipe["fitted"] if key not in overrides]


def checked_settings(values: Document) -> Settings:
    settings = typed(Settings, values)
    if settings.causal and settings.model == "asformer":
        raise ColonviewError("asformer normalises over the whole recording, so cannot be causal.")
    if bool(settings.findings) != (settings.task == DETECTING) or (
        settings.patches and not settings.findings
    ):
        raise ColonviewError(
            f"The models {', '.join(HEADS)} need a target, and no other takes one."
        )
    return settings


def typed(kind: type[Checked], values: Document) -> Checked:
    """A class of settings from values that may be text, within its fields' limits."""
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].replace("Input", "it", 1)
        if first["type"] == "string_pattern_mismatch":
            reason = "that is not how Slurm writes it"
        raise ColonviewError(
            f"{first['loc'][0]} cannot be '{first['input']}': {reason}."
        ) from error


def _encoder(text: str) -> str:
    """A weights file as an absolute path, or a timm name without the hub's prefix."""
    if text.startswith(IN_PROJECT):
        return text
    path = Path(text).expanduser()
    if path.is_file():
        return str(path.absolute())
    if path.is_absolute() or path.suffix.lower() in _WEIGHTS_SUFFIXES:
        raise ColonviewError(f"The weights file {text} does not exist.")
    return text.removeprefix("timm/")
