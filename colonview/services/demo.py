"""A project of synthetic procedures, to try everything without patient data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.media.synthetic.procedure import plan_procedure
from colonview.services.editing import lay_over
from colonview.services.jobs import Jobs
from colonview.services.learning import start_training
from colonview.services.recordings import Details, Progress, add_recordings, no_progress
from colonview.services.workspace import Workspace

SECONDS = (34, 30, 28, 28, 32, 30, 30)
"""The procedures' lengths. All but the last come labelled."""
RATE = 15
SIZE = (480, 384)


def prepare_demo(folder: Path, progress: Progress = no_progress, *, train: bool = True) -> None:
    """Make the demo, or finish or keep one that is there, and see that it gets a model."""
    with Workspace.open_or_create(folder) as workspace:
        recordings = workspace.recordings.all()
        if recordings and not any(each.synthetic for each in recordings):
            raise ColonviewError(f"{folder} is a project of real recordings; name another folder.")
        if not recordings:
            _populate(workspace, progress)
        jobs = Jobs(workspace)
        busy = [job_id for job_id in jobs.ids() if jobs.status(job_id).active]
        if train and not busy and not workspace.models.all():
            start_training(workspace)


def _populate(workspace: Workspace, progress: Progress) -> None:
    from colonview.media.synthetic.rendering import render_procedure

    plans = [plan_procedure(seconds * RATE, seed) for seed, seconds in enumerate(SECONDS)]
    paths = [workspace.folder / "videos" / f"synthetic-{n + 1}.mp4" for n in range(len(plans))]
    drawn = count(1)

    def advance() -> None:
        progress("Rendering synthetic procedures", next(drawn) / (RATE * sum(SECONDS)))

    def render(seed: int) -> None:
        render_procedure(paths[seed], plans[seed], seed, size=SIZE, rate=RATE, advance=advance)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(render, range(len(plans))))
    with workspace.database.transaction():
        added = add_recordings(workspace, paths, Details(centre="synthetic", synthetic=True)).added
        labels = {
            recording: [replace(span, author="synthetic") for span in plan.spans]
            for recording, plan in zip(added[:-1], plans, strict=False)
        }
        lay_over(workspace, labels, "Label the synthetic procedures")
