"""Asking for a model to be trained."""

from collections import Counter
from collections.abc import Mapping, Sequence

from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.scheme import FINDINGS, POLYP, READ
from colonview.jobs.settings import DETECTING, Settings
from colonview.jobs.status import FINISHED
from colonview.services.jobs.planning import TrainingPlan, plan_training
from colonview.services.jobs.running import Jobs
from colonview.services.models.current import current_models
from colonview.services.models.material import lessons
from colonview.services.models.protocols import UnlearnableError
from colonview.services.models.recipes import saved_settings, task_of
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
        target, left_out = targets_to_learn(workspace, kind)[0], list[str]()
        plan = _plan_what_can_be(workspace, target, overrides, kind, left_out)
        job = Jobs(workspace).folder(plan.start(workspace, name))
        for reason in left_out:
            job.report(note=reason)
        return job.id
    wishes = saved_settings(workspace, task_of(overrides)) | overrides
    return plan_training(workspace, wishes, kind).start(workspace, name)


def targets_to_learn(workspace: Workspace, kind: str | None) -> list[str]:
    """A target for each of Retrain's models: the segments (empty), and all findings in use."""
    recordings = [each for each in workspace.recordings.all() if kind in (None, each.kind)]
    targets = [""] * any(lessons(workspace, each) for each in recordings)
    if not (read := [each for each in recordings if workspace.spans(each, READ)]):
        return targets or [""]
    kind = Counter(each.kind for each in read).most_common(1)[0][0]
    recordings, scheme = [r for r in recordings if r.kind == kind], workspace.scheme(kind)
    marked = Counter(span.label for each in recordings for span in workspace.spans(each, FINDINGS))
    saved = Settings(target=str(saved_settings(workspace, DETECTING).get("target", ""))).findings
    findings = [scheme.describe(name).name for name in saved] or sorted(
        filter(scheme.find, marked), key=lambda name: (name != POLYP, -marked[name], name)
    )
    findings += [n for c in current_models(workspace, kind) if not c.starter for n in c.findings]
    return [*targets, ",".join(dict.fromkeys(findings))] if findings else targets or [""]


def start_retraining(workspace: Workspace, kind: str | None) -> tuple[list[str], list[str]]:
    """The jobs, and why any other could not start. What has not changed gives way to what has."""
    plans, obstacles = [], list[str]()
    for target in targets_to_learn(workspace, kind):
        try:
            plans.append(_plan_what_can_be(workspace, target, {}, kind, obstacles))
        except ColonviewError as error:
            obstacles.append(str(error))
    if not plans:
        raise ColonviewError(obstacles[0])
    done = {card.signature for card in workspace.models.all()}
    changed = [plan for plan in plans if plan.spec.signature not in done]
    return [plan.start(workspace) for plan in changed or plans], obstacles


def _plan_what_can_be(
    workspace: Workspace, target: str, overrides: Document, kind: str | None, obstacles: list[str]
) -> TrainingPlan:
    """A finding with too few labels is left out, and does not hold up the others."""
    findings = Settings(target=target).findings
    while True:
        wishes = overrides | ({"target": ",".join(findings)} if findings else {})
        try:
            return plan_training(
                workspace, saved_settings(workspace, task_of(wishes)) | wishes, kind
            )
        except UnlearnableError as error:
            if len(findings) == 1:
                raise
            findings.remove(error.finding)
            obstacles.append(str(error))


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
