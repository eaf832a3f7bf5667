"""From wishes and the labels as they are now to all that a training job needs."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.scheme import CAPSULE, KINDS
from colonview.domain.spans import Span
from colonview.domain.timetable import SECOND
from colonview.jobs.settings import HOLDOUT, QUICK, Settings
from colonview.jobs.spec import TRAIN, JobSpec
from colonview.services.jobs.running import Jobs
from colonview.services.jobs.specs import free_model_name, job_spec, now
from colonview.services.models.current import current_for
from colonview.services.models.encoders import located, pretrained_on
from colonview.services.models.material import material
from colonview.services.models.protocols import split_patients, with_both_kinds
from colonview.services.models.recipes import resolve_settings
from colonview.services.models.starters import all_models, at_hand
from colonview.services.workspace import Workspace

_MOST_SAMPLES = 20_000
"""Organs last for hours, so recipe `quick` samples a long capsule study more thinly."""
_ENCODING = ("encoder", "picture_size", "circular_mask", "sample_rate")


@dataclass(frozen=True)
class TrainingPlan:
    spec: JobSpec
    labels: dict[int, list[Span]]

    def start(self, workspace: Workspace, name: str | None = None, stem: str | None = None) -> str:
        name = free_model_name(workspace, name, stem or self.spec.settings.model)
        spec = replace(self.spec, model_name=name, created=now())
        return Jobs(workspace).start(spec, self.labels)


def plan_training(
    workspace: Workspace, wishes: Mapping[str, object], kind: str | None = None
) -> TrainingPlan:
    settings, open_settings = resolve_settings(wishes)
    findings = list(dict.fromkeys(_finding(workspace, each, kind) for each in settings.findings))
    recordings, taught = material(workspace, kind, findings)
    kind, cards = recordings[0].kind, all_models(workspace)
    current = current_for(workspace, recordings[0], cards) if settings.protocol == HOLDOUT else {}
    rivals = {target: current[target] for target in findings or [""] if target in current}
    starter = next((card for card in cards if card.starter and card.suits(recordings[0])), None)
    if (
        pattern := next(filter(_sets_a_pattern, rivals.values()), None)
    ) and settings.recipe == QUICK:
        settings, open_settings = _in_keeping_with(pattern, wishes)
    elif (
        kind == CAPSULE
        and not findings
        and settings.recipe == QUICK
        and "sample_rate" not in wishes
    ):
        longest = max(workspace.recordings.timetable(each).duration for each in taught) / SECOND
        settings = replace(settings, sample_rate=min(settings.sample_rate, _MOST_SAMPLES / longest))
    settings = located(workspace, replace(settings, target=",".join(findings)))
    seen = pretrained_on(workspace, settings.encoder)
    splits = split_patients(workspace, settings.protocol, list(taught), seen)
    for finding in findings:
        splits = [with_both_kinds(split, taught, finding, settings.protocol) for split in splits]
    facts = [
        asdict(replace(settings, device="auto")),
        splits,
        sorted(
            (each.view_digest(settings.field_only), [(*span.frames, span.label) for span in spans])
            for each, spans in taught.items()
            if each.patient in splits[0]
        ),
    ]
    spec = replace(
        job_spec(workspace, TRAIN, "", settings, recordings),
        splits=splits,
        open_settings=open_settings,
        rivals={target: at_hand(workspace, card) for target, card in rivals.items()},
        starter_id=at_hand(workspace, starter) if starter and findings else "",
        pretrained_on=seen,
        signature=hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24],
    )
    return TrainingPlan(spec, {each.id: spans for each, spans in taught.items()})


def _finding(workspace: Workspace, typed: str, kind: str | None) -> str:
    kinds = [kind] if kind in KINDS else [each.kind for each in workspace.recordings.all()]
    schemes = [workspace.scheme(each) for each in kinds or KINDS]
    return next((each for each in schemes if each.find(typed)), schemes[0]).finding(typed).name


def _sets_a_pattern(card: ModelCard) -> bool:
    """Not a starter, nor a detector whose pooled features were the default and not a choice."""
    by_default = "patches" not in card.settings and card.settings["encoder"] == Settings.encoder
    return not (card.starter or (card.findings and by_default))


def _in_keeping_with(
    current: ModelCard, wishes: Mapping[str, object]
) -> tuple[Settings, list[str]]:
    """Retrain keeps to the current model's encoder and network, unless it is asked for others."""
    shape, (asked, open_settings) = Settings(**current.settings).shape(), resolve_settings(wishes)
    encoding = {k: shape.pop(k) for k in _ENCODING}

    def agrees(inherited: Document) -> bool:
        return all(getattr(asked, k) == inherited[k] for k in inherited.keys() & wishes.keys())

    if "patches" in wishes and not agrees({"patches": shape.get("patches")}):
        return asked, open_settings

    settings = asked
    if agrees(shape):
        settings, open_settings = resolve_settings({**shape, **wishes})
    return replace(settings, **encoding) if agrees(encoding) else settings, open_settings
