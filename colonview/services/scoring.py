"""Scoring a stored prediction against the labels as they are now."""

from collections.abc import Sequence

import numpy as np

from colonview.analysis.evaluation import evaluation, score_recording
from colonview.analysis.finding_scores import finding_scores, judged_frames
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.recording import Recording
from colonview.domain.scheme import READ, SEGMENTS
from colonview.services.exchange import load_prediction, predicted_recordings
from colonview.services.workspace import Workspace


def score_prediction(
    workspace: Workspace, name: str, names: Sequence[str] = (), target: str | None = None
) -> Document:
    """Segment scores, or with a `target` the scores for that finding."""
    recordings = list(map(workspace.recording, names)) or predicted_recordings(workspace, name)
    if target is not None:
        return _score_finding(workspace, name, recordings, target)
    kinds = {each.kind for each in recordings}
    if len(kinds) > 1:
        raise ColonviewError(f"'{name}' covers both kinds of recording; name those to score.")
    scheme = workspace.scheme(kinds.pop())
    card = next((card for card in workspace.models.all() if card.name == name), None)
    scored = [
        score_recording(
            each,
            card.side_of(each) if card else None,
            workspace.segments(each),
            load_prediction(workspace, name, each),
            scheme,
            workspace.recordings.timetable(each),
        )
        for each in recordings
    ]
    metrics = evaluation(scored, scheme)
    if not metrics["frames"]:
        raise ColonviewError(
            f"No frame has both a segment label and a segment predicted by '{name}'; "
            "to score a finding, name it as the target."
        )
    return metrics


def _score_finding(
    workspace: Workspace, name: str, recordings: Sequence[Recording], target: str
) -> Document:
    judged = {}
    for each in recordings:
        label = workspace.scheme(each.kind).label(target)
        if label.track == SEGMENTS:
            raise ColonviewError(f"The target must be a finding, and '{target}' is a segment.")
        prediction = load_prediction(workspace, name, each)
        if label.name in prediction.labels:
            findings, read = workspace.spans(each, label.track), workspace.spans(each, READ)
            judged[each] = judged_frames(prediction, label.name, findings, read)
    if not judged:
        raise ColonviewError(f"'{name}' has no probabilities for {target}.")
    truth = np.concatenate([pair[0] for pair in judged.values()])
    if truth.all() or not truth.any():
        raise ColonviewError(
            f"A score needs frames labelled {target}, and frames without it inside a 'read' range."
        )
    scored = [each for each, pair in judged.items() if len(pair[0])]
    return finding_scores(truth, np.concatenate([pair[1] for pair in judged.values()])) | {
        "synthetic": any(each.synthetic for each in scored),
        "recordings": [{"name": each.name} for each in scored],
    }
