"""The project's models, and which of them is current."""

from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import ModelCard
from colonview.services.workspace import Workspace

MAX_NAME_LENGTH = 100


def current_model(workspace: Workspace, kind: str | None = None) -> ModelCard | None:
    """The model that predicts unless another is named: the one chosen, or else the newest."""
    cards = [card for card in workspace.models.all() if kind in (None, card.kind)]
    if not cards:
        return None
    chosen = workspace.database.setting(f"current_model.{cards[-1].kind}")
    return next((card for card in cards if card.id == chosen), cards[-1])


def make_current(workspace: Workspace, card: ModelCard) -> None:
    workspace.database.set_setting(f"current_model.{card.kind}", card.id)


def find_model(workspace: Workspace, name: str | None, kind: str | None = None) -> ModelCard:
    cards = workspace.models.all()
    named = (card for card in cards if card.name == name)
    if card := current_model(workspace, kind) if name is None else next(named, None):
        return card
    if name is None or not cards:
        raise ColonviewError("There is no model yet; label a recording, then train one.")
    known = ", ".join(card.name for card in cards)
    raise ColonviewError(f"The project has no model '{name}'; it has {known}.")


def checked_name(name: str) -> str:
    """A name for a model or a prediction."""
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ColonviewError(f"A name needs from 1 to {MAX_NAME_LENGTH} characters.")
    return name.strip()
