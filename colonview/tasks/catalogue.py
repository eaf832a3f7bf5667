"""The tasks, and finding the one that a network or some settings belong to."""

from collections.abc import Mapping
from dataclasses import fields

from colonview.domain.errors import ColonviewError
from colonview.domain.records import Json, from_json
from colonview.tasks.detecting.task import DETECTING
from colonview.tasks.segmenting.task import SEGMENTING
from colonview.tasks.settings import Settings
from colonview.tasks.task import Task

TASKS = (SEGMENTING, DETECTING)
NETWORKS = {name: task for task in TASKS for name in task.networks}


def task_of(network: str) -> Task:
    if (task := NETWORKS.get(network.lower())) is None:
        raise ColonviewError(f"model cannot be '{network}': choose from {', '.join(NETWORKS)}.")
    return task


def task_asked_for(overrides: Mapping[str, object]) -> Task:
    """That of the model. With none, a target asks for the first task that takes one."""
    if "model" in overrides:
        return task_of(str(overrides["model"]))
    return next(t for t in TASKS if "target" not in overrides or "target" in setting_names(t))


def setting_names(task: Task) -> list[str]:
    return [each.name for each in fields(task.settings)]


def stored_settings(values: Json) -> Settings:
    """Format 1 also stored those of the other task, which are passed over."""
    return from_json(task_of(values["model"]).settings if values["model"] else Settings, values)
