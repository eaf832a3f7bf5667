"""Finding a stored prediction by its name."""

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.services.workspace import Workspace


def load_prediction(workspace: Workspace, name: str, recording: Recording) -> Prediction:
    if (prediction := workspace.predictions.load(name, recording.id)) is None:
        raise ColonviewError(f"{recording.name} has no prediction called '{name}'.")
    return prediction


def predicted_recordings(workspace: Workspace, name: str) -> list[Recording]:
    covered = workspace.predictions.recordings(name)
    if recordings := [each for each in workspace.recordings.all() if each.id in covered]:
        return recordings
    names = ", ".join(workspace.predictions.names()) or "none yet"
    raise ColonviewError(f"The project has no prediction '{name}'; it has {names}.")
