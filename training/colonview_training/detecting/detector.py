"""A trained model that gives each frame a probability of showing a finding."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch

from colonview.analysis.finding_evaluation import (
    Judged,
    cross_validated,
    finding_evaluation,
    judge_recording,
)
from colonview.domain.files import Document
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.segments import NO_CLASS
from colonview.domain.timetable import Frames
from colonview.jobs.folder import JobFolder
from colonview_training.detecting.windows import scan, stretch_edges
from colonview_training.features.cache import FeatureRows
from colonview_training.networks.heads import Head
from colonview_training.trained_model import TrainedModel


class Detector(TrainedModel[Judged]):
    measure = "AUC"
    stored_as = torch.float16  # A BLSTM has 25 million weights for each fold.

    def predict(
        self, job: JobFolder, recording: Recording, frames: Frames, features: FeatureRows
    ) -> Prediction:
        card, edges = self.card, stretch_edges(frames, job.breaks(recording))
        folds, length = card.folds_for(recording), card.settings["sequence"]
        chances = [scan(cast(Head, self.networks[n]), features, edges, length) for n in folds]
        known = [card.folds[n].thresholds for n in folds if card.folds[n].thresholds]
        return Prediction(
            frame_count=recording.frame_count,
            frames=frames,
            labels=(card.target,),
            probabilities=np.mean(chances, 0)[:, None],
            choices=np.full(len(frames), NO_CLASS, np.int16),
            whole=True,
            thresholds=np.array(np.mean(known, 0) if known else (), np.float32),
        )

    def score(self, job: JobFolder, recording: Recording, prediction: Prediction) -> Judged:
        side, spans = self.card.side_of(recording), job.spans(recording)
        return judge_recording(
            recording, side, spans, prediction, self.card.target, job.breaks(recording)
        )

    def evaluation(self, job: JobFolder, cases: Sequence[Judged]) -> Document:
        return finding_evaluation(cases, self.card.target)

    def cross_validation(self, job: JobFolder, folds: Sequence[Sequence[Judged]]) -> Document:
        return cross_validated(folds, self.card.target)
