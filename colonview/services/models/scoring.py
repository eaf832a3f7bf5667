"""Scoring a stored prediction against the labels as they are now."""

from collections.abc import Sequence

from colonview.domain.errors import ColonviewError
from colonview.domain.scores import Evaluation
from colonview.services.models.predictions import load_prediction, predicted_recordings
from colonview.services.models.starters import all_models
from colonview.services.models.training_data import training_labels
from colonview.services.workspace import Workspace
from colonview.tasks.cases import Case, Truth
from colonview.tasks.catalogue import task_asked_for


def score_prediction(
    workspace: Workspace, name: str, names: Sequence[str] = (), target: str | None = None
) -> Evaluation:
    """For a finding; or else for what its model was trained for, or else for the segments."""
    recordings = list(map(workspace.recording, names)) or predicted_recordings(workspace, name)
    card = next((card for card in all_models(workspace) if card.name == name), None)
    asked = task_asked_for({"target": target} if target else {})
    task = card.task if card and target in (None, *card.targets) else asked
    if not task.by_frame and len({each.kind for each in recordings}) > 1:
        raise ColonviewError(f"'{name}' covers several kinds of recording; name those to score.")
    cases: dict[str, list[Case]] = {}
    for each in recordings:
        scheme, prediction = workspace.scheme(each.kind), load_prediction(workspace, name, each)
        known = list(filter(scheme.find, card.findings if card else ()))
        for own in task.targets(scheme, [target] if target else known):
            if set(task.classes(scheme, [own])).isdisjoint(prediction.labels):
                continue
            truth = Truth(
                recording=each,
                split=card.split_of(each) if card else None,
                spans=training_labels(workspace, each, task, [own]),
                scheme=scheme,
                timestamps=workspace.timestamps(each),
                breaks=workspace.breaks(each),
            )
            cases.setdefault(own, []).append(task.judge(truth, prediction, own))
    if not cases:
        advice = "" if target else "; to score a finding, name it as the target"
        raise ColonviewError(f"'{name}' has no probabilities for {target or task.subject}{advice}.")
    scores = {own: task.evaluate(judged, scheme, own) for own, judged in cases.items()}
    if not (scored := {own: each for own, each in scores.items() if each.value is not None}):
        advice = task.advice.format(target=" or ".join(cases))
        raise ColonviewError(f"'{name}' predicts no frames that can be scored: {advice}.")
    return task.evaluation.combined(scored)
