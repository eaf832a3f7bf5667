"""Projects whose features are already in the cache, so that jobs need no pictures."""

import numpy as np
import torch

from colonview.domain.recording import Part, Recording
from colonview.domain.segments import Segments
from colonview.domain.timetable import Timetable
from colonview.services.editing import lay_over
from colonview.services.jobs import Jobs
from colonview.services.learning import start_training
from colonview.services.models import find_model
from colonview_training.encoder import Encoder
from colonview_training.feature_cache import FeatureFile

RATE = 5


class CachedProject:
    def __init__(self, workspace, weights, size=64):
        self.workspace, self.encoder = (
            workspace,
            Encoder.load(str(weights), size, torch.device("cpu")),
        )
        self.classes = workspace.scheme("colonoscopy").classes
        self.folder = workspace.cache / "features" / self.encoder.key
        self.settings = {"encoder": str(weights), "picture_size": size, "device": "cpu"}

    def add(self, name, targets, features=None, centre="", patient=None):
        timetable = Timetable.at_rate(len(targets), RATE)
        described = Recording(
            id=0,
            name=name,
            kind="colonoscopy",
            patient=patient or name,
            centre=centre,
            parts=(Part(self.workspace.folder / f"{name}.mp4", name.encode().hex()),),
            frame_count=len(targets),
            width=64,
            height=64,
            duration=timetable.duration,
            synthetic=True,
        )
        recording = self.workspace.recordings.add(described, timetable, None)
        self.label(recording, targets)
        if features is not None:
            file = FeatureFile(self.folder, recording.digest, self.encoder.width)
            file.append(np.arange(len(targets)), features.astype(np.float16))
        return recording

    def train(self, name=None, **changes):
        """The new model's card, and its job's notes."""
        job = start_training(self.workspace, self.settings | changes, name=name)
        status = Jobs(self.workspace).wait(job)
        assert status.state == "finished", status.error
        return find_model(self.workspace, status.model), " ".join(status.notes)

    def label(self, recording, targets):
        spans = Segments.from_classes(targets.astype(np.int16), self.classes).spans
        lay_over(self.workspace, {recording: spans}, "Label")


def synthetic_features(targets, width, seed, noise=1.0):
    """Neighbours look alike, noise lingers, patients differ, and some views show nothing."""
    world, random = np.random.default_rng(0), np.random.default_rng([1, seed])
    looks = np.cumsum(world.normal(size=(9, 16)), 0) * 0.45
    looks[1] = looks[2:].mean(0) + 0.3 * world.normal(size=16)  # Insertion passes every segment.

    def lingering(columns, samples):
        steps = random.normal(size=(len(targets) + 4 * samples, columns))
        kernel = np.exp(-np.arange(4 * samples + 1) / samples)
        kernel /= np.linalg.norm(kernel)
        return np.column_stack([np.convolve(each, kernel, "valid") for each in steps.T])

    visible = lingering(1, 8) < 0.7
    drift = 0.5 * lingering(16, 100) + 0.25 * random.normal(size=16)
    hidden = looks[targets] * visible + noise * (0.8 * lingering(16, 3) + drift)
    mixed = hidden @ world.normal(size=(16, width)) / 4
    return np.maximum(0, mixed + 0.5 * random.standard_normal(mixed.shape, np.float32))


def random_weights_file(folder, architecture):
    import safetensors.torch
    import timm

    torch.manual_seed(0)
    path = folder / "random.safetensors"
    safetensors.torch.save_file(timm.create_model(architecture).state_dict(), path)
    return path
