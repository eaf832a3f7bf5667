"""Asking for an encoder to be pretrained on the project's unlabelled recordings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from colonview.analysis.splits import same_people
from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import TRAINING
from colonview.domain.recording import Recording
from colonview.domain.scheme import TRACKS
from colonview.jobs.settings import PRETRAINING
from colonview.jobs.spec import PRETRAIN
from colonview.services.jobs.running import Jobs
from colonview.services.jobs.specs import free_model_name, job_spec
from colonview.services.models.encoders import located, pretrained_on
from colonview.services.models.protocols import patient_sides
from colonview.services.models.recipes import resolve_settings, saved_settings
from colonview.services.workspace import Workspace


def unlabelled_recordings(workspace: Workspace) -> list[Recording]:
    """Cross-validation tests every labelled patient, so only the others can never be held out."""
    recordings, sides = workspace.recordings.all(), patient_sides(workspace)
    barred = {each.patient for each in recordings if any(workspace.spans(each, t) for t in TRACKS)}
    barred |= {patient for patient, side in sides.items() if side != TRAINING}
    free = {name for names in same_people(recordings) if barred.isdisjoint(names) for name in names}
    return [r for r in recordings if r.patient in free and r.parts and not r.stills]


def start_pretraining(
    workspace: Workspace,
    overrides: Mapping[str, object] | None = None,
    *,
    name: str | None = None,
    kind: str | None = None,
) -> str:
    wishes = saved_settings(workspace, PRETRAINING) | dict(overrides or {})
    settings, open_settings = resolve_settings(wishes, PRETRAINING)
    settings = located(workspace, settings)
    if not (free := [r for r in unlabelled_recordings(workspace) if kind in (None, r.kind)]):
        raise ColonviewError(
            "Pretraining needs recordings of patients who have no labels and are not held out; "
            "add some."
        )
    kind = Counter(each.kind for each in free).most_common(1)[0][0]
    name = free_model_name(workspace, name, "encoder")
    spec = job_spec(workspace, PRETRAIN, name, settings, [r for r in free if r.kind == kind])
    inherited = pretrained_on(workspace, settings.encoder)
    spec = replace(spec, open_settings=open_settings, pretrained_on=inherited)
    return Jobs(workspace).start(spec, {})
