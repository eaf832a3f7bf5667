"""Asking for a model to predict or to be evaluated, and for recordings to be encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.jobs.settings import Settings
from colonview.jobs.spec import ENCODE, EVALUATE, PREDICT, JobSpec
from colonview.jobs.status import LOCAL
from colonview.services.jobs.running import Jobs
from colonview.services.jobs.specs import job_spec
from colonview.services.models.current import current_for, find_model
from colonview.services.models.material import lessons
from colonview.services.models.recipes import resolve_settings, saved_settings
from colonview.services.models.starters import all_models, at_hand, can_run
from colonview.services.workspace import Workspace

_TOLD_OFFLINE = "starters.told_offline"
OFFLINE = (
    "The starter models need their encoder (88 MB) from huggingface.co, which cannot be reached, "
    "so nothing is predicted for now. All else works. Predict tries again."
)


@dataclass
class Started:
    jobs: list[str] = field(default_factory=list)
    remark: str = ""


def start_prediction(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    return Jobs(workspace).start(_using(workspace, PREDICT, card, recordings), {})


def predict_current(
    workspace: Workspace, recordings: Sequence[Recording], *, asked: bool = False
) -> Started:
    """Start each current model on the recordings that it suits.

    Unless `asked`, a starter whose encoder cannot be had is passed over, which is said once.
    """
    cards, started, work = all_models(workspace), Started(), dict[str, list[Recording]]()
    for each in (each for each in recordings if each.parts):
        for name in dict.fromkeys(c.name for c in current_for(workspace, each, cards).values()):
            work.setdefault(name, []).append(each)
    for name, own in work.items():
        card = next(card for card in cards if card.name == name)
        if asked or not card.starter or workspace.jobs_on != LOCAL or can_run(card):
            started.jobs.append(Jobs(workspace).start(_using(workspace, PREDICT, card, own), {}))
        elif not workspace.database.setting(_TOLD_OFFLINE):
            workspace.database.set_setting(_TOLD_OFFLINE, True)
            started.remark = OFFLINE
    if asked and not work:
        raise ColonviewError("There is no model yet; label a recording, then train one.")
    return started


def predict_first_time(workspace: Workspace, recording: Recording) -> Started:
    """For a recording that is opened, if it has no prediction and no job was ever meant for it."""
    meant = (each for spec in Jobs(workspace).specs().values() for each in spec.recordings)
    if workspace.predictions.names(recording.id) or recording.id in {each.id for each in meant}:
        return Started()
    starters = [card for card in current_for(workspace, recording).values() if card.starter]
    return predict_current(workspace, [recording]) if starters else Started()


def start_export_of_features(
    workspace: Workspace, outputs: Mapping[Recording, Path], rate: float | None
) -> str:
    """Write each recording's features to a file, as the segment models here would see them."""
    recordings = list(outputs)
    card = current_for(workspace, recordings[0]).get("")
    settings = Settings(**card.settings) if card else resolve_settings(saved_settings(workspace))[0]
    device = resolve_settings(saved_settings(workspace))[0].device
    settings = replace(settings, sample_rate=rate or settings.sample_rate, device=device)
    spec = job_spec(workspace, ENCODE, "features", settings, recordings)
    spec = replace(spec, outputs=list(map(str, outputs.values())), every_frame=rate is None)
    return Jobs(workspace).start(spec, {})


def start_evaluation(
    workspace: Workspace, model: str | None, names: Sequence[str] = (), target: str | None = None
) -> str:
    """For one finding, or else for all the model's that have been marked."""
    card, recordings = _model_and_recordings(workspace, model, names, target)
    scheme = workspace.scheme(card.kind)
    findings = [scheme.label(target).name] if target else list(filter(scheme.find, card.findings))
    taught = {each: spans for each in recordings if (spans := lessons(workspace, each, findings))}
    if not taught:
        advice = f"mark a {findings[0]}, and what was read" if findings else "label segments"
        raise ColonviewError(f"There is nothing to score against: {advice} in a recording.")
    marked = {span.label for spans in taught.values() for span in spans}
    findings = [name for name in findings if name in marked] or findings
    spec = _using(workspace, EVALUATE, card, list(taught))
    spec = replace(spec, settings=replace(spec.settings, target=",".join(findings)))
    return Jobs(workspace).start(spec, {each.id: spans for each, spans in taught.items()})


def _model_and_recordings(
    workspace: Workspace, model: str | None, names: Sequence[str], target: str | None = None
) -> tuple[ModelCard, list[Recording]]:
    """A model goes to recordings that it does not suit only if it was asked for by name."""
    named = list(dict.fromkeys(map(workspace.recording, names)))
    card = find_model(workspace, model, min(named, key=lambda r: r.synthetic, default=None), target)
    for each in (each for each in named if not card.reads(each)):
        purpose = card.kind if each.kind != card.kind else "whole examinations"
        raise ColonviewError(f"{card.name} is for {purpose}, which {each.name} is not.")
    readable = [each for each in workspace.recordings.all() if card.reads(each) and each.parts]
    suited = list(filter(card.suits, readable))
    if not (recordings := named or suited or (readable if model else [])):
        raise ColonviewError(f"The project has no {card.kind} pictures for {card.name}.")
    return card, recordings


def _using(
    workspace: Workspace, kind: str, card: ModelCard, recordings: list[Recording]
) -> JobSpec:
    here: Document = {"device": saved_settings(workspace).get("device", "auto")}
    spec = job_spec(workspace, kind, card.name, Settings(**card.settings | here), recordings)
    return replace(spec, model_id=at_hand(workspace, card))
