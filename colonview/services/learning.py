"""Asking for a model to be trained, to predict, or to be evaluated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from colonview.analysis.splits import holdout, same_people
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.domain.recording import Recording
from colonview.jobs.settings import Settings
from colonview.jobs.spec import EVALUATE, PREDICT, TRAIN, JobSpec
from colonview.services.jobs import Jobs
from colonview.services.models import checked_name, find_model
from colonview.services.recipes import resolve_settings, saved_settings
from colonview.services.workspace import Workspace

_SIDES = "patient_sides"
_CACHE = "../../cache"


def patient_sides(workspace: Workspace) -> dict[str, str]:
    """Each patient keeps the side that they got in their first training."""
    return dict(workspace.database.setting(_SIDES, {}))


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
    settings, open_settings = resolve_settings(saved_settings(workspace) | dict(overrides or {}))
    everything = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    amounts = {each: scorable_frames(workspace, each) for each in everything}
    if not any(amounts.values()):
        raise ColonviewError(
            "There is nothing to learn from yet: label the segments of at least one recording, "
            "or import labels, and then train again."
        )
    kind = Counter(each.kind for each in everything if amounts[each]).most_common(1)[0][0]
    recordings = [each for each in everything if each.kind == kind]
    labelled = [each for each in recordings if amounts[each]]
    # The first newcomer trains, so let that be the one with the most to teach.
    fullest = max(labelled, key=lambda each: amounts[each])
    people = same_people(sorted(labelled, key=lambda each: each != fullest))
    model_name = _model_name(workspace, name, settings.model)
    with workspace.database.transaction():
        sides = holdout(people, patient_sides(workspace))
        workspace.database.set_setting(_SIDES, patient_sides(workspace) | sides)
    spec = _spec(workspace, TRAIN, model_name, settings, recordings)
    spec = replace(spec, sides=sides, open_settings=open_settings)
    return Jobs(workspace).start(spec, {each.id: workspace.segments(each) for each in labelled})


def start_prediction(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    return Jobs(workspace).start(_using(workspace, PREDICT, card, recordings), {})


def start_evaluation(workspace: Workspace, model: str | None, names: Sequence[str] = ()) -> str:
    card, recordings = _model_and_recordings(workspace, model, names)
    if not (labelled := [each for each in recordings if scorable_frames(workspace, each)]):
        raise ColonviewError("There is nothing to score against: label a recording's segments.")
    labels = {each.id: workspace.segments(each) for each in labelled}
    return Jobs(workspace).start(_using(workspace, EVALUATE, card, labelled), labels)


def _model_and_recordings(
    workspace: Workspace, model: str | None, names: Sequence[str]
) -> tuple[ModelCard, list[Recording]]:
    named = list(dict.fromkeys(map(workspace.recording, names)))
    card = find_model(workspace, model, named[0].kind if named else None)
    if strangers := [each.name for each in named if each.kind != card.kind]:
        raise ColonviewError(f"{card.name} is for {card.kind}, which {strangers[0]} is not.")
    recordings = named or [each for each in workspace.recordings.all() if each.kind == card.kind]
    if not recordings:
        raise ColonviewError(f"The project has no {card.kind} recording for {card.name}.")
    return card, recordings


def _using(
    workspace: Workspace, kind: str, card: ModelCard, recordings: list[Recording]
) -> JobSpec:
    here: Document = {"device": saved_settings(workspace).get("device", "auto")}
    settings = Settings(**card.settings | here)
    spec = _spec(workspace, kind, card.name, settings, recordings)
    folder = workspace.models.folder_of(card.id).relative_to(workspace.folder)
    return replace(spec, model_folder=f"../../{folder.as_posix()}")


def _spec(
    workspace: Workspace, kind: str, name: str, settings: Settings, recordings: list[Recording]
) -> JobSpec:
    return JobSpec(
        kind=kind,
        created=datetime.now(UTC).isoformat(),
        model_name=name,
        scheme=workspace.scheme_document(recordings[0].kind),
        settings=settings,
        recordings=recordings,
        cache=_CACHE,
    )


def _model_name(workspace: Workspace, wanted: str | None, stem: str) -> str:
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
