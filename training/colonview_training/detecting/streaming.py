"""A detector's prediction of what has been encoded so far, so that a reader can start at once."""

import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from colonview.domain.coverage import true_runs
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS
from colonview.jobs.attention import last_playhead
from colonview_training.job_context import JobContext
from colonview_training.trained_model import TrainedModel

FIRST_SECONDS, _LEAST_SECONDS = 1.0, 3.0
_PATIENCE = 25
"""The wait between two is this many times what one takes to store, and so to show."""
_MOST_HEAT_MAPS = 4000


def stream(context: JobContext, model: TrainedModel, recordings: list[Recording]) -> None:
    """Predict each in turn, but the one that is open in the window first."""
    waiting = {each.id: _SoFar(context, model, each) for each in recordings}

    def watched() -> "_SoFar | None":
        playhead = last_playhead(context.job.project)
        return waiting.get(playhead.recording) if playhead else None

    while waiting:
        current = watched() or next(iter(waiting.values()))
        due = time.monotonic() + FIRST_SECONDS
        with closing(context.encoding(current.recording, current.playhead)) as batches:
            for _ in batches:
                if time.monotonic() >= due:
                    due = current.publish()
                if watched() not in (None, current):
                    break
            else:
                context.predict(model, [waiting.pop(current.recording.id).recording])


class _SoFar:
    """Each sample is scored once. Those at a run's end lack neighbours, until the final pass."""

    def __init__(self, context: JobContext, model: TrainedModel, recording: Recording) -> None:
        self._context, self._model, self.recording = context, model, recording
        self._samples = context.samples[recording]
        self._scored = np.zeros(len(self._samples), bool)
        self._prediction: Prediction | None = None

    def playhead(self) -> int:
        found = last_playhead(self._context.job.project)
        return found.frame if found and found.recording == self.recording.id else 0

    def publish(self) -> float:
        """Gives when the next is due."""
        context, (encoded, features) = self._context, self._context.encoded(self.recording)
        for run in true_runs(encoded & ~self._scored):
            places = np.arange(*run)
            given = self.recording, self._samples[places], features.take(places)
            self._add(run[0], self._model.predict(context.job, *given))
        self._scored, begun = encoded, time.monotonic()
        if self._prediction:
            context.publish(self.recording, self._prediction)
        return begun + max(_LEAST_SECONDS, _PATIENCE * (time.monotonic() - begun))

    def _add(self, first: int, piece: Prediction) -> None:
        count, width = len(self._samples), len(piece.labels)
        whole = self._prediction or replace(
            piece,
            frames=self._samples,
            probabilities=np.full((count, width), np.nan, np.float32),
            choices=np.full(count, NO_CLASS, np.int16),
            coarse=True,
            heat_cells=piece.heat_cells[:0],
            heat_maps=piece.heat_maps[:0],
            heat_areas=piece.heat_areas[:0],
        )
        whole.probabilities[first : first + len(piece.frames)] = piece.probabilities
        cells = np.append(whole.heat_cells, piece.heat_cells + first * width)
        kept = np.argsort(-whole.probabilities.flat[cells])[:_MOST_HEAT_MAPS]
        kept = kept[np.argsort(cells[kept])]
        self._prediction = replace(
            whole,
            heat_cells=cells[kept],
            heat_maps=np.concatenate([whole.heat_maps, piece.heat_maps])[kept],
            heat_areas=np.concatenate([whole.heat_areas, piece.heat_areas])[kept],
        )
