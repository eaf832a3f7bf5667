"""Finding a stored prediction by its name."""

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import SEGMENTS
from colonview.services.models.current import current_for
from colonview.services.models.starters import all_models
from colonview.services.workspace import Workspace


def load_prediction(workspace: Workspace, name: str, recording: Recording) -> Prediction:
    if (prediction := workspace.predictions.load(name, recording.id)) is None:
        raise ColonviewError(f"{recording.name} has no prediction called '{name}'.")
    return prediction


def preferred_predictions(workspace: Workspace, recording: Recording) -> dict[str, str]:
    """By target, the prediction to show unasked: the current model's, or else the latest.

    A synthetic model's is never one for a real recording.
    """
    store, scheme, preferred = workspace.predictions, workspace.scheme(recording.kind), {}
    if not (names := store.names(recording.id)):
        return {}
    cards = all_models(workspace)
    current = current_for(workspace, recording, cards)
    barred = {card.name for card in cards if card.synthetic and not recording.synthetic}
    for name in (name for name in names if name not in barred):
        for label in map(scheme.describe, store.labels(name, recording.id)):
            target = "" if label.track == SEGMENTS else label.name
            if target not in preferred or (target in current and current[target].name == name):
                preferred[target] = name
    return preferred


def predicted_recordings(workspace: Workspace, name: str) -> list[Recording]:
    covered = workspace.predictions.recordings(name)
    if recordings := [each for each in workspace.recordings.all() if each.id in covered]:
        return recordings
    names = ", ".join(workspace.predictions.names()) or "none yet"
    raise ColonviewError(f"The project has no prediction '{name}'; it has {names}.")
