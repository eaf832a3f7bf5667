"""From a recipe, the project's saved choices and a user's overrides to checked settings."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path

import colonview_resources
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.jobs.settings import Settings
from colonview.services.workspace import Workspace

_BOOK = colonview_resources.read_toml("recipes.toml")
RECIPES, MODELS = _BOOK["recipes"], _BOOK["models"]
_WEIGHTS_SUFFIXES = (".safetensors", ".pt", ".pth", ".bin", ".ckpt")
_WORDS = ("model", "recipe", "protocol", "device")
_SAVED = "training_settings"


def saved_settings(workspace: Workspace) -> dict[str, object]:
    """The project's standing overrides, which every training starts from."""
    return dict(workspace.database.setting(_SAVED, {}))


def save_settings(workspace: Workspace, overrides: Mapping[str, object]) -> None:
    settings, _ = resolve_settings(overrides)
    workspace.database.set_setting(_SAVED, {key: getattr(settings, key) for key in overrides})


def resolve_settings(overrides: Mapping[str, object]) -> tuple[Settings, list[str]]:
    """The settings, and the names of those left for the worker to fit."""
    known = [field.name for field in fields(Settings)]
    if unknown := [key for key in overrides if key not in known]:
        raise ColonviewError(f"'{unknown[0]}' is not a setting; they are {', '.join(known)}.")
    given = {key: str(v).lower() if key in _WORDS else v for key, v in overrides.items()}
    if "encoder" in given:
        given["encoder"] = _encoder(str(given["encoder"]))
    chosen = _typed(given)
    if chosen.recipe not in RECIPES:
        raise ColonviewError(
            f"'{chosen.recipe}' is not a recipe; the recipes are {', '.join(RECIPES)}."
        )
    recipe = RECIPES[chosen.recipe]
    settings = checked_settings(
        recipe["settings"]
        | recipe.get("protocols", {}).get(chosen.protocol, {})
        | MODELS[chosen.model]
        | recipe.get("models", {}).get(chosen.model, {})
        | given
    )
    return settings, [key for key in recipe["fitted"] if key not in overrides]


def checked_settings(values: Document) -> Settings:
    settings = _typed(values)
    if settings.causal and settings.model == "asformer":
        raise ColonviewError("asformer normalises over the whole recording, so cannot be causal.")
    return settings


def _typed(values: Document) -> Settings:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(Settings).validate_python(values)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].replace("Input", "it", 1)
        raise ColonviewError(
            f"{first['loc'][0]} cannot be '{first['input']}': {reason}."
        ) from error


def _encoder(text: str) -> str:
    """A weights file as an absolute path, or a timm name without the hub's prefix."""
    path = Path(text).expanduser()
    if path.is_file():
        return str(path.absolute())
    if path.is_absolute() or path.suffix.lower() in _WEIGHTS_SUFFIXES:
        raise ColonviewError(f"The weights file {text} does not exist.")
    return text.removeprefix("timm/")
