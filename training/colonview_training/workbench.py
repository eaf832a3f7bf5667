"""What every kind of job starts from: a device, an encoder, and features for its recordings."""

from collections.abc import Iterable

from colonview.analysis.evaluation import Scored
from colonview.analysis.segment_scores import tally
from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.scheme import Scheme
from colonview.jobs.folder import JobFolder
from colonview_training.devices import choose_device, describe_device
from colonview_training.encoder import Encoder
from colonview_training.extraction import Extractor
from colonview_training.feature_cache import FeatureRows
from colonview_training.progress import Progress
from colonview_training.segmenter import Segmenter

_SECONDS_A_FRAME = {"cpu": 0.1, "cuda": 0.002}
_SECONDS_A_PREDICTED_SAMPLE = 5e-5


class Workbench:
    def __init__(self, job: JobFolder, progress: Progress) -> None:
        spec = job.spec
        self.job, self.progress = job, progress
        self.scheme = Scheme.from_document(spec.scheme)
        self.device = choose_device(spec.settings.device)
        job.report(device=describe_device(self.device))
        progress.stage = "Loading the encoder"
        self.encoder = Encoder.load(spec.settings.encoder, spec.settings.picture_size, self.device)
        self.samples = {
            recording: job.timetable(recording).sample(spec.settings.sample_rate)
            for recording in spec.recordings
        }
        self.obstacles: dict[Recording, str] = {}
        self._extractor = Extractor(self.encoder, job.path / spec.cache, self.note)
        missing = sum(self._extractor.missing(*pair) for pair in self.samples.items())
        self._encoding = progress.plan(missing, _SECONDS_A_FRAME[self.device.type])
        self._predicting = progress.plan(
            sum(map(len, self.samples.values())), _SECONDS_A_PREDICTED_SAMPLE
        )

    def note(self, text: str) -> None:
        self.job.report(note=text)

    def features(self, recording: Recording) -> FeatureRows | None:
        """None, with a note, for a recording whose pictures are needed and cannot be read."""
        if recording in self.obstacles:
            return None
        self.progress.stage = f"Encoding {recording.name}"
        try:
            return self._extractor.features(
                recording, self.samples[recording], self._encoding.advance
            )
        except ColonviewError as error:
            self.obstacles[recording] = str(error)
            self.note(f"{recording.name} was left out. {error}")
            return None
        finally:
            self._encoding.pause()

    def predict(
        self, segmenter: Segmenter, recordings: Iterable[tuple[Recording, str]]
    ) -> list[Scored]:
        """Publish a prediction for each recording, and tally it against the frozen labels."""
        scored = []
        for recording, side in recordings:
            if (features := self.features(recording)) is None:
                continue
            self.progress.stage = f"Predicting {recording.name}"
            prediction = segmenter.predict(recording.frame_count, self.samples[recording], features)
            prediction.save(self.job.predictions / f"{recording.id}.npz")
            counts = tally(self.job.labels(recording), prediction, self.scheme)
            scored.append(Scored(recording, side, counts))
            self._predicting.done += len(features)
        return scored

    def nothing_readable(self) -> ColonviewError:
        cause = next(iter(self.obstacles.values()), "Its labels fall between the sampled frames.")
        return ColonviewError(f"No recording could be used. {cause}")
