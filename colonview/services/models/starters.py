"""The models that come with colonview. A project gets its own copy of one when it first uses it."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import colonview_resources
from colonview.domain.errors import ColonviewError
from colonview.services.workspace import Workspace
from colonview.tasks.model_card import CARD_FILE, ModelCard
from colonview.tasks.settings import HUB_FILE

FOLDER = colonview_resources.FOLDER / "starters"
_PATIENCE = 5
"""Seconds to wait for the hub."""


def starters() -> list[ModelCard]:
    return [_load(file.parent) for file in sorted(FOLDER.glob(f"*/{CARD_FILE}"))]


@cache
def _load(folder: Path) -> ModelCard:
    return ModelCard.load(folder)


def all_models(workspace: Workspace) -> list[ModelCard]:
    """The starters, then the project's own, oldest first."""
    stored = workspace.models.all()
    names = {card.name for card in stored}
    cards = [card for card in starters() if card.name not in names] + stored
    procedures = {}
    for kind in workspace.kinds():
        with suppress(ColonviewError):  # It says what is wrong where it is needed.
            procedures[kind] = workspace.procedure(kind)

    def as_known_here(card: ModelCard) -> ModelCard:
        if card.starter:
            return replace(
                card, lent_to=[k for k, p in procedures.items() if p.starter == card.name]
            )
        return (
            card.renamed(procedures[card.kind].scheme.renamed) if card.kind in procedures else card
        )

    return sorted(map(as_known_here, cards), key=lambda card: not card.starter)


def at_hand(workspace: Workspace, card: ModelCard) -> str:
    """A model's id, once its folder is in the project, where a job looks for it."""
    if not workspace.models.has(card.id):
        workspace.models.copy_in(card.id, FOLDER / card.name)
    return card.id


def can_run(starter: ModelCard) -> bool:
    """Whether its encoder is on this machine, or can be downloaded. Only its name is sent."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub as hub

    repository = f"timm/{starter.settings.encoder}"
    if isinstance(hub.try_to_load_from_cache(repository, HUB_FILE), str):
        return True
    with suppress(Exception):  # The hub's client passes on its HTTP library's own errors.
        hub.get_hf_file_metadata(hub.hf_hub_url(repository, HUB_FILE), timeout=_PATIENCE)
        return True
    return False
