"""A project of synthetic procedures and capsule studies, to try everything without patient data."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.media.synthetic.procedure import plan_procedure
from colonview.services.jobs.learning import start_retraining
from colonview.services.jobs.running import Jobs
from colonview.services.labels.laying import lay_over
from colonview.services.progress import Progress, no_progress
from colonview.services.project.bookmark import Bookmark
from colonview.services.recordings.adding import Details, add_recordings
from colonview.services.workspace import Workspace

COLONOSCOPY, CAPSULE = "colonoscopy", "capsule"
SECONDS = (34, 30, 28, 28, 32, 30, 30)
"""The procedures' lengths. All but the last come labelled."""
RATE = 15
SIZE = (480, 384)
STUDIES = ((130, 4), (120, 3), (120, 4), (130, 3), (120, 4), (120, 0), (400, 4))
"""The capsule studies' frames and polyps. Again, the last is left for the user to read."""
CAPSULE_SIZE = 256
_RENDERING = 0.8
"""Its share of the wait."""


def prepare_demo(folder: Path, progress: Progress = no_progress, *, train: bool = True) -> None:
    """Make the demo, or finish or keep one that is there, and see that it gets its models."""
    with Workspace.open_or_create(folder) as workspace:
        recordings = workspace.recordings.all()
        if recordings and not any(each.synthetic for each in recordings):
            raise ColonviewError(f"{folder} is a project of real recordings; name another folder.")
        if not recordings:
            _populate(workspace, progress)
        jobs = Jobs(workspace)
        busy = [job_id for job_id in jobs.ids() if jobs.status(job_id).active]
        for kind in () if busy or not train else (COLONOSCOPY, CAPSULE):
            if not any(card.kind == kind and not card.starter for card in workspace.models.all()):
                start_retraining(workspace, kind)


def _populate(workspace: Workspace, progress: Progress) -> None:
    from colonview.media.synthetic.capsule import plan_study, render_study
    from colonview.media.synthetic.rendering import render_procedure

    plans = [plan_procedure(seconds * RATE, seed) for seed, seconds in enumerate(SECONDS)]
    videos = [workspace.folder / "videos" / f"synthetic-{n + 1}.mp4" for n in range(len(plans))]
    studies = [plan_study(*study, seed) for seed, study in enumerate(STUDIES)]
    folders = [
        workspace.folder / "capsules" / f"synthetic-capsule-{n + 1}" for n in range(len(studies))
    ]
    drawn, total = count(1), RATE * sum(SECONDS) + sum(frames for frames, _ in STUDIES)

    def advance() -> None:
        progress("Rendering synthetic recordings", _RENDERING * next(drawn) / total)

    def index(_name: str, _share: float) -> None:
        done = len(workspace.recordings.all()) / (len(videos) + len(folders))
        progress("Adding them", _RENDERING + (1 - _RENDERING) * done)

    def render(seed: int) -> None:
        render_procedure(videos[seed], plans[seed], seed, size=SIZE, rate=RATE, advance=advance)

    def render_capsule(seed: int) -> None:
        render_study(folders[seed], studies[seed], seed, CAPSULE_SIZE, advance)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(render, range(len(plans))))
        list(pool.map(render_capsule, range(len(studies))))
    labels = {}
    with workspace.database.transaction():
        for kind, paths, truths in (
            (COLONOSCOPY, videos, [plan.spans for plan in plans]),
            (CAPSULE, folders, studies),
        ):
            details = Details(kind=kind, centre="synthetic", synthetic=True)
            added = add_recordings(workspace, paths, details, progress=index).added
            for recording, spans in zip(added[:-1], truths, strict=False):
                labels[recording] = [replace(span, author="synthetic") for span in spans]
        lay_over(workspace, labels, "Label the synthetic recordings")
    bookmark = Bookmark.load(workspace)  # A first frame shows only the room.
    bookmark.place(next(iter(labels)), plans[0].frame_count * 3 // 5)
    bookmark.save(workspace)
