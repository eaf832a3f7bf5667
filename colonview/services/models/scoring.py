"""Scoring a stored prediction against the labels as they are now."""

from collections.abc import Sequence

from colonview.analysis.finding_evaluation import by_finding, finding_evaluation, judge_recording
from colonview.analysis.segment_evaluation import evaluation, score_recording
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.services.models.material import lessons
from colonview.services.models.predictions import load_prediction, predicted_recordings
from colonview.services.workspace import Workspace


def score_prediction(
    workspace: Workspace, name: str, names: Sequence[str] = (), target: str | None = None
) -> Document:
    """Segment scores, or with a `target` the scores for that finding."""
    recordings = list(map(workspace.recording, names)) or predicted_recordings(workspace, name)
    card = next((card for card in workspace.models.all() if card.name == name), None)
    if targets := [target] if target else card.findings if card else []:
        scores = [_score_finding(workspace, name, card, recordings, each) for each in targets]
        if not (scored := {each["target"]: each for each in scores if each["auc"] is not None}):
            raise ColonviewError(
                f"A score needs frames labelled {' or '.join(targets)}, and frames without it "
                "inside a 'read' range."
            )
        return by_finding(scored)
    kinds = {each.kind for each in recordings}
    if len(kinds) > 1:
        raise ColonviewError(f"'{name}' covers both kinds of recording; name those to score.")
    scheme = workspace.scheme(kinds.pop())
    cases = [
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
    metrics = evaluation(cases, scheme)
    if not metrics["frames"]:
        raise ColonviewError(
            f"No frame has both a segment label and a segment predicted by '{name}'; "
            "to score a finding, name it as the target."
        )
    return metrics


def _score_finding(
    workspace: Workspace,
    name: str,
    card: ModelCard | None,
    recordings: Sequence[Recording],
    target: str,
) -> Document:
    judged, finding = [], target
    for each in recordings:
        finding = workspace.scheme(each.kind).finding(target).name
        if finding in (prediction := load_prediction(workspace, name, each)).labels:
            spans, breaks = lessons(workspace, each, [finding]), workspace.recordings.breaks(each)
            side = card.side_of(each) if card else None
            judged.append(judge_recording(each, side, spans, prediction, finding, breaks))
    if not judged:
        raise ColonviewError(f"'{name}' has no probabilities for {target}.")
    return finding_evaluation(judged, finding)
