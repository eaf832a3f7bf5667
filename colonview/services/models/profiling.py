"""A model's size, counted from the real network in a process of its own."""

from collections.abc import Mapping
from dataclasses import asdict

from colonview.domain.files import Document
from colonview.jobs.inquiry import ask_training_stack
from colonview.services.models.recipes import resolve_settings

_CLASSES = 9


def profile_model(model: str, overrides: Mapping[str, object]) -> Document:
    """As recipe `paper` builds it, for a colonoscopy's nine classes or for one finding."""
    settings, _ = resolve_settings({"recipe": "paper", **overrides, "model": model})
    return ask_training_stack("profiling", {"classes": _CLASSES, "settings": asdict(settings)})
