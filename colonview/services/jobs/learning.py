"""Asking for a model to be trained, to predict, or to be evaluated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.domain.scheme import FINDINGS, POLYP, READ
from colonview.jobs.settings import DETECTING, Settings
from colonview.jobs.spec import ENCODE, EVALUATE, PREDICT, JobSpec
from colonview.jobs.status import FINISHED
from colonview.services.jobs.planning import TrainingPlan, plan_training
from colonview.services.jobs.running import Jobs
from colonview.services.jobs.specs import job_spec
from colonview.services.models.current import current_model, current_models, find_model
from colonview.services.models.material import lessons
from colonview.services.models.recipes import resolve_settings, saved_settings, task_of
from colonview.services.workspace import Workspace


def start_training(
    workspace: Workspace,
    overrides: Mapping[str, object] | None = None,
    *,
    name: str | None = None,
    kind: str | None = None,
) -> str:
    """Train on the labels as they are now, then predict every recording of that kind."""
    overrides = dict(overrides or {})
    if overrides.keys().isdisjoint({"model", "target"}):
        overrides |= {"target": target} if (target := targets_to_learn(workspace, kind)[0]) else {}
    wishes = saved_settings(workspace, task_of(overrides)) | overrides
    return plan_training(workspace, wishes, kind).start(workspace, name)


def targets_to_learn(workspace: Workspace, kind: str | None) -> list[str]:
    """What Retrain trains for: the segments (an empty target) and each finding in use."""
    recordings = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    targets = [""] * any(lessons(workspace, each) for each in recordings)
    if not any(workspace.spans(each, READ) for each in recordings):
        return targets or [""]
    marked = Counter(span.label for each in recordings for span in workspace.spans(each, FINDINGS))
    usual = str(saved_settings(workspace, DETECTING).get("target", POLYP))
    usual = workspace.scheme(recordings[0].kind).describe(usual).name
    targets += [usual] * (usual in marked)
    targets += [card.target for card in current_models(workspace, kind) if card.target]
    return list(dict.fromkeys(targets)) or [max(marked, key=marked.__getitem__, default="")]


def start_retraining(workspace: Workspace, kind: str | None) -> tuple[list[str], list[str]]:
    """The jobs, and why any other could not start. What has not changed gives way to what has."""
    plans, obstacles = [], []
    for target in targets_to_learn(workspace, kind):
        wishes: Document = {"target": target} if target else {}
        try:
            saved = saved_settings(workspace, task_of(wishes))
            plans.append(plan_training(workspace, saved | wishes, kind))
        except ColonviewError as error:
            obstacles.append(str(error))
    if not plans:
        raise ColonviewError(obstacles[0])
    done = {card.signature for card in workspace.models.all()}
    changed = [plan for plan in plans if plan.spec.signature not in done]
    return [plan.start(workspace) for plan in changed or plans], obstacles


def start_missing(workspace: Workspace, plans: Sequence[tuple[str, TrainingPlan]]) -> list[str]:
    """Start or resume the trainings that have not been done, each under its name's stem."""
    jobs, needed = Jobs(workspace), []
    known = {spec.signature: job_id for job_id, spec in jobs.specs().items()}
    done = {card.signature for card in workspace.models.all()}
    for stem, plan in plans:
        if (signature := plan.spec.signature) in done:
            continue
        job = jobs.status(known[signature]) if signature in known else None
        spec = jobs.folder(job.id).spec if job else plan.spec
        # A stopped job would go on with its old device and paths.
        stale = (spec.settings, spec.recordings) != (plan.spec.settings, plan.spec.recordings)
        if not job or job.state == FINISHED or (stale and not job.active):
            known[signature] = plan.start(workspace, stem=stem)
        elif not job.active:
            jobs.resume(known[signature], workspace.jobs_on)
        needed.append(known[signature])
    return needed


def start_prediction(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    return Jobs(workspace).start(_using(workspace, PREDICT, card, recordings), {})


def predict_new(workspace: Workspace, recordings: Sequence[Recording]) -> list[str]:
    """Start each current model on the recordings that suit it."""
    return [
        start_prediction(workspace, card.name, names)
        for card in current_models(workspace)
        if (names := [each.name for each in recordings if each.kind == card.kind and each.parts])
    ]


def start_encoding(
    workspace: Workspace, outputs: Mapping[Recording, Path], rate: float | None
) -> str:
    """Write each recording's features to a file, as the segment models here would see them."""
    recordings = list(outputs)
    card = current_model(workspace, recordings[0].kind)
    settings = Settings(**card.settings) if card else resolve_settings(saved_settings(workspace))[0]
    device = resolve_settings(saved_settings(workspace))[0].device
    settings = replace(settings, sample_rate=rate or settings.sample_rate, device=device)
    spec = job_spec(workspace, ENCODE, "features", settings, recordings)
    spec = replace(spec, outputs=list(map(str, outputs.values())), every_frame=rate is None)
    return Jobs(workspace).start(spec, {})


def start_evaluation(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    taught = {r: spans for r in recordings if (spans := lessons(workspace, r, card.target))}
    if not taught:
        advice = f"mark a {card.target}, and what was read" if card.target else "label segments"
        raise ColonviewError(f"There is nothing to score against: {advice} in a recording.")
    spec = _using(workspace, EVALUATE, card, list(taught))
    return Jobs(workspace).start(spec, {each.id: spans for each, spans in taught.items()})


def _model_and_recordings(
    workspace: Workspace, model: str | None, names: Sequence[str]
) -> tuple[ModelCard, list[Recording]]:
    named = list(dict.fromkeys(map(workspace.recording, names)))
    card = find_model(workspace, model, named[0].kind if named else None)
    if strangers := [each.name for each in named if each.kind != card.kind]:
        raise ColonviewError(f"{card.name} is for {card.kind}, which {strangers[0]} is not.")
    recordings = named or [r for r in workspace.recordings.all() if r.kind == card.kind and r.parts]
    if not recordings:
        raise ColonviewError(f"The project has no {card.kind} pictures for {card.name}.")
    return card, recordings


def _using(
    workspace: Workspace, kind: str, card: ModelCard, recordings: list[Recording]
) -> JobSpec:
    here: Document = {"device": saved_settings(workspace).get("device", "auto")}
    spec = job_spec(workspace, kind, card.name, Settings(**card.settings | here), recordings)
    return replace(spec, model_id=card.id)
