"""A trained model that divides a recording into segments."""

from collections.abc import Sequence

import numpy as np

from colonview.analysis.decoding import decode
from colonview.analysis.segment_evaluation import Scored, evaluation, score_recording
from colonview.analysis.segment_scores import pooled_scores
from colonview.domain.files import Document
from colonview.domain.prediction import DECODED, RAW, Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.domain.timetable import Frames
from colonview.jobs.folder import JobFolder
from colonview.jobs.settings import Settings
from colonview.media.feature_cache import FeatureRows
from colonview_training.segmenting.stepper import probabilities
from colonview_training.trained_model import TrainedModel


class Segmenter(TrainedModel[Scored]):
    measure = "wF1"

    def predict(
        self, job: JobFolder, recording: Recording, frames: Frames, features: FeatureRows
    ) -> Prediction:
        card, settings = self.card, Settings(**self.card.settings)
        folds = card.folds_for(recording)
        chances = np.mean([probabilities(self.networks[n], features) for n in folds], 0)
        costs = np.mean([card.folds[n].costs for n in folds], 0)
        decoded = decode(chances, costs, causal=settings.causal)
        return Prediction(
            frame_count=recording.frame_count,
            frames=frames,
            labels=tuple(card.classes),
            probabilities=chances[-1],
            choices=decoded,
            decoded=decoded,
            output=DECODED,
            whole=True,
            causal=settings.causal,
        ).showing(DECODED if settings.decode else RAW)

    def score(self, job: JobFolder, recording: Recording, prediction: Prediction) -> Scored:
        return score_recording(
            recording,
            self.card.side_of(recording),
            job.labels(recording),
            prediction,
            Scheme.from_document(job.spec.scheme),
            job.timetable(recording),
            prediction.frames if job.spec.settings.on_benchmark else None,  # As the paper scores.
        )

    def evaluation(self, job: JobFolder, cases: Sequence[Scored], target: str) -> Document:
        return evaluation(cases, Scheme.from_document(job.spec.scheme))

    def cross_validation(
        self, job: JobFolder, folds: Sequence[Sequence[Scored]], target: str
    ) -> Document:
        scheme = Scheme.from_document(job.spec.scheme)
        pooled = evaluation([each for fold in folds for each in fold], scheme)
        return pooled | {"folds": [pooled_scores([s.tally for s in f], scheme) for f in folds]}
