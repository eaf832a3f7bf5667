"""The project's models, and which of them is current."""

from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import ModelCard
from colonview.services.models.score_text import compared
from colonview.services.workspace import Workspace

MAX_NAME_LENGTH = 100
_BY_HAND = "To switch anyway, use Make current, or 'colonview use-model'."


def current_models(workspace: Workspace, kind: str | None = None) -> list[ModelCard]:
    """For each kind and target, the one chosen, or else the newest. Segments come first."""
    current: dict[str, ModelCard] = {}
    for card in reversed(workspace.models.all()):
        post = _post(card)
        if kind in (None, card.kind) and (
            post not in current or card.id == workspace.database.setting(post)
        ):
            current[post] = card
    return sorted(current.values(), key=lambda card: bool(card.target))


def current_model(
    workspace: Workspace, kind: str | None = None, target: str = ""
) -> ModelCard | None:
    return next((card for card in current_models(workspace, kind) if card.target == target), None)


def make_current(workspace: Workspace, card: ModelCard) -> None:
    workspace.database.set_setting(_post(card), card.id)


def _post(card: ModelCard) -> str:
    return f"current_model.{card.kind}.{card.target}"


def offer_as_current(workspace: Workspace, card: ModelCard) -> None:
    """A new model takes over only from none, or from one that it has matched."""
    with workspace.database.transaction():
        current, comparison = current_model(workspace, card.kind, card.target), card.comparison
        if not current or (
            comparison and comparison.no_worse and comparison.rival_id == current.id
        ):
            make_current(workspace, card)


def standing(workspace: Workspace, card: ModelCard) -> str:
    """Whether a model that has just come is the current one, and why."""
    current, comparison = current_model(workspace, card.kind, card.target) or card, card.comparison
    outcome = (
        f"{card.name} is now current" if current.id == card.id else f"{current.name} stays current"
    )
    if comparison is None:
        return f"{outcome}."
    if comparison.rival_score is None:
        return f"{outcome}: {comparison.rival_name} could not run for a comparison. {_BY_HAND}"
    if not comparison.fair:
        return f"{outcome}: there is no validation patient to compare them on. {_BY_HAND}"
    return f"{outcome}: {compared(card.name, comparison)}."


def find_model(
    workspace: Workspace, name: str | None, kind: str | None = None, target: str | None = None
) -> ModelCard:
    """With no name, the first of the current ones."""
    cards = workspace.models.all()
    found = (
        current_models(workspace, kind) if name is None else [c for c in cards if c.name == name]
    )
    for card in found:
        if target is None or workspace.scheme(card.kind).describe(target).name == card.target:
            return card
    if found:
        raise ColonviewError(f"The project has no model {name or 'yet'} that detects {target}.")
    if name is None or not cards:
        raise ColonviewError("There is no model yet; label a recording, then train one.")
    known = ", ".join(card.name for card in cards)
    raise ColonviewError(f"The project has no model '{name}'; it has {known}.")


def checked_name(name: str) -> str:
    """A name for a model or a prediction."""
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
        raise ColonviewError(f"A name needs from 1 to {MAX_NAME_LENGTH} characters.")
    return name.strip()
