"""Giving a local worker the machine, or one of its GPUs, before torch is loaded."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from colonview.jobs import turns
from colonview.jobs.folder import JobFolder
from colonview.jobs.inquiry import ask_training_stack
from colonview_training.progress import Progress

_MACHINE = "machine"


def gpus() -> list[str]:
    """Their UUIDs. Another process asks, since one that has used CUDA can no longer hide any."""
    if not shutil.which("nvidia-smi"):
        return []
    return [each["uuid"] for each in ask_training_stack("inventory", {})["gpus"]]


@contextmanager
def seated(job: JobFolder, progress: Progress) -> Iterator[None]:
    several: list[str] = []

    def slots() -> list[str]:
        found = [] if job.spec.settings.device == "cpu" else gpus()
        several.extend(found if len(found) > 1 else ())
        return several or [_MACHINE]

    with turns.turn(job, slots, lambda stage: setattr(progress, "stage", stage)) as slot:
        if several:
            visible = os.environ.get("CUDA_VISIBLE_DEVICES")
            names = visible.split(",") if visible else range(len(several))
            os.environ["CUDA_VISIBLE_DEVICES"] = str(names[several.index(slot)])
            share = max(1, (psutil.cpu_count(logical=False) or 1) // len(several))
            os.environ.setdefault("OMP_NUM_THREADS", str(share))
        yield
