"""Scoring a stored prediction against the labels as they are now."""

from collections.abc import Sequence

from colonview.domain.errors import ColonviewError
from colonview.domain.scores import Evaluation
from colonview.services.models.predictions import (
    load_prediction,
    predicted_recordings,
    stored_prediction,
)
from colonview.services.models.starters import all_models
from colonview.services.models.training_data import training_labels
from colonview.services.recordings.recognising import recognise_all
from colonview.services.workspace import Workspace
from colonview.tasks.cases import Case, Truth
from colonview.tasks.catalogue import task_asked_for


def score_prediction(
    workspace: Workspace, name: str, names: Sequence[str] = (), target: str | None = None
) -> Evaluation:
    """For a finding; or else for what its model was trained for, or else for the segments."""
    recognise_all(workspace)
    recordings = list(map(workspace.recording, names)) or predicted_recordings(workspace, name)
    card = next((card for card in all_models(workspace) if card.name == name), None)
    asked = task_asked_for({"target": target} if target else {})
    task = card.task if card and target in (None, *card.targets) else asked
    if not task.by_frame and len({each.kind for each in recordings}) > 1:
        raise ColonviewError(f"'{name}' covers several kinds of recording; name those to score.")
    first, having = recordings[0], workspace.predictions.recordings(name)
    scheme = workspace.scheme(first.kind)
    if not names:  # Then all are asked for that could have been predicted.
        sorts = {(each.kind, each.synthetic) for each in recordings}
        recordings = [r for r in workspace.recordings.all() if (r.kind, r.synthetic) in sorts]
    elif having.isdisjoint(each.id for each in recordings):
        load_prediction(workspace, name, first)
    known = list(filter(scheme.find, card.findings if card else ()))
    cases: dict[str, list[Case]] = {}
    for each in recordings:
        own_scheme, prediction = (
            workspace.scheme(each.kind),
            stored_prediction(workspace, name, each),
        )
        for own in task.targets(scheme, [target] if target else known):
            truth = Truth(
                recording=each,
                split=card.split_of(each) if card else None,
                spans=training_labels(workspace, each, task, [own]),
                scheme=own_scheme,
                timestamps=workspace.timestamps(each),
                breaks=workspace.breaks(each),
            )
            speaks = prediction and set(task.classes(own_scheme, [own])) & set(prediction.labels)
            cases.setdefault(own, []).append(task.case(truth, prediction if speaks else None, own))
    if not (cases := {own: some for own, some in cases.items() if any(c.predicted for c in some)}):
        advice = "" if target else "; to score a finding, name it as the target"
        raise ColonviewError(f"'{name}' has no probabilities for {target or task.subject}{advice}.")
    scores = {own: task.score([judged], scheme, own) for own, judged in cases.items()}
    if scored := {own: s for own, s in scores.items() if s.scored_split().value is not None}:
        return task.evaluation.combined(scored)
    advice = task.advice.format(target=" or ".join(cases))
    notes = dict.fromkeys(note for each in scores.values() for note in each.notes)
    raise ColonviewError(
        " ".join([f"'{name}' predicts no frames that can be scored: {advice}.", *notes])
    )
