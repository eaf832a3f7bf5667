"""The supported Python API. Frames count from 0, and `first` and `last` are inclusive."""

from colonview.api.job import Job
from colonview.api.model import Model, load_model
from colonview.api.project import Project, new_project, open_project
from colonview.api.recording import Recording

__all__ = ["Job", "Model", "Project", "Recording", "load_model", "new_project", "open_project"]
