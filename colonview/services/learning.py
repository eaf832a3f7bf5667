"""Asking for a model to be trained, to predict, or to be evaluated."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from itertools import count

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.domain.segments import Segments
from colonview.jobs.settings import HOLDOUT, Settings
from colonview.jobs.spec import EVALUATE, PREDICT, TRAIN, JobSpec
from colonview.services.jobs import Jobs
from colonview.services.models import checked_name, current_model, find_model
from colonview.services.protocols import split_patients
from colonview.services.recipes import resolve_settings, saved_settings
from colonview.services.workspace import Workspace


@dataclass(frozen=True)
class TrainingPlan:
    spec: JobSpec
    labels: dict[int, Segments]

    def start(self, workspace: Workspace, name: str | None = None, stem: str | None = None) -> str:
        name = free_model_name(workspace, name, stem or self.spec.settings.model)
        spec = replace(self.spec, model_name=name, created=now())
        return Jobs(workspace).start(spec, self.labels)


def scorable_frames(workspace: Workspace, recording: Recording) -> int:
    classes = workspace.scheme(recording.kind).classes
    return sum(s.stop - s.start for s in workspace.segments(recording).spans if s.label in classes)


def start_training(
    workspace: Workspace,
    overrides: Mapping[str, object] | None = None,
    *,
    name: str | None = None,
    kind: str | None = None,
) -> str:
    """Train on the labels as they are now, then predict every recording of that kind."""
    wishes = saved_settings(workspace) | dict(overrides or {})
    return plan_training(workspace, wishes, kind).start(workspace, name)


def plan_training(
    workspace: Workspace, wishes: Mapping[str, object], kind: str | None = None
) -> TrainingPlan:
    settings, open_settings = resolve_settings(wishes)
    recordings, labelled = _material(workspace, kind)
    current = current_model(workspace, labelled[0].kind) if settings.protocol == HOLDOUT else None
    if current and resolve_settings({"recipe": settings.recipe})[0].warm_start:
        # Retrain keeps to the current model's encoder and network, unless it is asked for others.
        shape, asked = Settings(**current.settings).shape(), settings
        encoding = {key: shape.pop(key) for key in ("encoder", "picture_size", "sample_rate")}

        def agrees(inherited: Document) -> bool:
            return all(getattr(asked, k) == inherited[k] for k in inherited.keys() & wishes.keys())

        if agrees(shape):
            settings, open_settings = resolve_settings({**shape, **wishes})
        if agrees(encoding):
            settings = replace(settings, **encoding)
    splits = split_patients(workspace, settings.protocol, labelled)
    labels = {each.id: workspace.segments(each) for each in labelled}
    spec = replace(
        _spec(workspace, TRAIN, "", settings, recordings),
        splits=splits,
        open_settings=open_settings,
        model_id=current.id if current else "",
    )
    facts = [
        asdict(replace(settings, device="auto")),
        splits,
        sorted(
            (each.digest, [(*span.frames, span.label) for span in labels[each.id].joined().spans])
            for each in labelled
            if each.patient in splits[0]
        ),
    ]
    signature = hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:24]
    return TrainingPlan(replace(spec, signature=signature), labels)


def start_prediction(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    return Jobs(workspace).start(_using(workspace, PREDICT, card, recordings), {})


def start_evaluation(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    if not (labelled := [each for each in recordings if scorable_frames(workspace, each)]):
        raise ColonviewError("There is nothing to score against: label a recording's segments.")
    labels = {each.id: workspace.segments(each) for each in labelled}
    return Jobs(workspace).start(_using(workspace, EVALUATE, card, labelled), labels)


def free_model_name(workspace: Workspace, wanted: str | None, stem: str) -> str:
    jobs = Jobs(workspace)
    statuses = [jobs.status(job_id) for job_id in jobs.ids()]
    taken = {card.name for card in workspace.models.all()} | {*workspace.predictions.names()}
    taken |= {status.model for status in statuses if status.active}
    if wanted is None:
        taken |= {status.model for status in statuses}  # A stopped job may yet be resumed.
        return next(name for number in count(1) if (name := f"{stem}-{number}") not in taken)
    if (name := checked_name(wanted)) in taken:
        raise ColonviewError(f"The project already has a model or prediction called '{name}'.")
    return name


def now() -> str:
    return datetime.now(UTC).isoformat()


def _material(workspace: Workspace, kind: str | None) -> tuple[list[Recording], list[Recording]]:
    """The recordings of one kind that have pictures, and the labelled ones among them."""
    everything = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    amounts = {each: scorable_frames(workspace, each) for each in everything}
    if not any(amounts.values()):
        raise ColonviewError(
            "There is nothing to learn from yet: label the segments of at least one recording, "
            "or import labels, and then train again."
        )
    if not (usable := [each for each in everything if each.parts and amounts[each]]):
        raise ColonviewError("None of the labelled recordings has pictures to learn from.")
    kind = Counter(each.kind for each in usable).most_common(1)[0][0]
    labelled = [each for each in usable if each.kind == kind]
    # Under holdout the first newcomer trains, so let that be the one with the most to teach.
    fullest = max(labelled, key=lambda each: amounts[each])
    labelled.sort(key=lambda each: each != fullest)
    return [each for each in everything if each.kind == kind and each.parts], labelled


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
    spec = _spec(workspace, kind, card.name, Settings(**card.settings | here), recordings)
    return replace(spec, model_id=card.id)


def _spec(
    workspace: Workspace, kind: str, name: str, settings: Settings, recordings: list[Recording]
) -> JobSpec:
    return JobSpec(
        kind=kind,
        created=now(),
        model_name=name,
        scheme=workspace.scheme_document(recordings[0].kind),
        settings=settings,
        recordings=recordings,
    )
