"""Filling the feature cache: one thread decodes while the encoder works."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from colonview.domain.recording import Recording
from colonview.domain.timetable import Frames
from colonview.media.opening import open_reader
from colonview.media.source import DamagedFrameError
from colonview_training.encoder import Encoder
from colonview_training.feature_cache import FeatureFile, FeatureRows


class Extractor:
    def __init__(self, encoder: Encoder, cache: Path, note: Callable[[str], None]) -> None:
        self.encoder, self._cache, self._note = encoder, cache, note

    def missing(self, recording: Recording, frames: Frames) -> int:
        return len(self._file(recording).missing(frames))

    def features(
        self, recording: Recording, frames: Frames, advance: Callable[[int], None]
    ) -> FeatureRows:
        """The features of some frames, encoding those that the cache lacks."""
        file = self._file(recording)
        if len(missing := file.missing(frames)):
            self._encode(recording, missing, file, advance)
        return file.select(frames)

    def _file(self, recording: Recording) -> FeatureFile:
        folder = self._cache / "features" / self.encoder.key
        return FeatureFile(folder, recording.digest, self.encoder.width)

    def _encode(
        self,
        recording: Recording,
        frames: Frames,
        file: FeatureFile,
        advance: Callable[[int], None],
    ) -> None:
        size, step = self.encoder.size, self.encoder.batch
        batches = [frames[start : start + step] for start in range(0, len(frames), step)]
        damaged = []
        reader = open_reader(recording.parts, self._cache)

        def decode(batch: Frames) -> NDArray[np.uint8]:
            pictures = np.zeros((len(batch), size, size, 3), np.uint8)
            for number, frame in enumerate(batch.tolist()):
                try:
                    pictures[number] = reader.read(frame, (size, size))
                except DamagedFrameError:
                    damaged.append(frame)
            return pictures

        with closing(reader), ThreadPoolExecutor(1) as decoder:
            upcoming = decoder.submit(decode, batches[0])
            for number, batch in enumerate(batches, 1):
                pictures = upcoming.result()
                if number < len(batches):
                    upcoming = decoder.submit(decode, batches[number])
                file.append(batch, self.encoder(pictures))
                advance(len(batch))
        if damaged:
            self._note(f"{len(damaged)} damaged frames of {recording.name} were taken as black.")
