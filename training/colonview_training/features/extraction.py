"""Filling the feature cache: threads decode the next batches while the encoder works."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from torch import Tensor

from colonview.domain.recording import Recording
from colonview.domain.timetable import Frames
from colonview.jobs.folder import FEATURE_CACHE
from colonview.media.field import open_view
from colonview.media.source import DamagedFrameError
from colonview_training.features.augmentation import BoldLook, Look
from colonview_training.features.cache import FeatureFile, FeatureRows
from colonview_training.features.encoder import Encoder

_MOST_DECODERS = 16


class Extractor:
    """Variant 0 is the pictures as they are, and each further one a spatial augmentation."""

    def __init__(
        self,
        encoder: Encoder,
        cache: Path,
        note: Callable[[str], None],
        *,
        bold: bool = False,
        field_only: bool = False,
    ) -> None:
        """`bold` takes the capsule paper's augmentations, and not the ColonTCN paper's."""
        self._bold, self._field_only = bold, field_only
        self.encoder, self._cache, self._note = encoder, cache, note
        self._folder = cache / FEATURE_CACHE / encoder.key
        cores = min(torch.get_num_threads(), _MOST_DECODERS)  # This job's share of the machine.
        self._decoders = 1 if encoder.device.type == "cpu" else cores

    def missing(self, recording: Recording, frames: Frames, variants: Sequence[int] = (0,)) -> int:
        return sum(len(self._file(recording, n).missing(frames)) for n in variants)

    def features(
        self,
        recording: Recording,
        frames: Frames,
        advance: Callable[[int], None],
        variants: Sequence[int] = (0,),
    ) -> list[FeatureRows]:
        """Each variant's features of some frames, encoding those that the cache lacks."""
        files = [self._file(recording, number) for number in variants]
        if self.missing(recording, frames, variants):
            # Jobs on other GPUs or nodes may want the same frames.
            with FileLock(self._folder / f"{recording.digest}.lock"):
                self._fill(files, recording, frames, advance, variants)
        return [file.select(frames) for file in files]

    def _fill(
        self,
        files: Sequence[FeatureFile],
        recording: Recording,
        frames: Frames,
        advance: Callable[[int], None],
        variants: Sequence[int],
    ) -> None:
        lacking = np.array([np.isin(frames, file.missing(frames)) for file in files])
        wanted, step = np.flatnonzero(lacking.any(0)), self.encoder.batch
        batches = [
            (frames[wanted[start : start + step]], lacking[:, wanted[start : start + step]])
            for start in range(0, len(wanted), step)
        ]
        for variant, numbers, pictures in self._decoded(recording, variants, batches):
            files[variants.index(variant)].append(numbers, self.encoder(pictures))
            advance(len(numbers))

    def _file(self, recording: Recording, variant: int) -> FeatureFile:
        name = recording.view_digest(self._field_only)
        name += f"-{'bold-' * self._bold}{variant}" * bool(variant)
        return FeatureFile(self._folder, name, self.encoder.width)

    def _decoded(
        self,
        recording: Recording,
        variants: Sequence[int],
        batches: Sequence[tuple[Frames, np.ndarray]],
    ) -> Iterator[tuple[int, Frames, Tensor]]:
        """Each frame is decoded once, however many variants lack it."""
        own, damaged = threading.local(), list[int]()

        def decode(frames: Frames, lacking: np.ndarray) -> list[tuple[int, Frames, Tensor]]:
            if not hasattr(own, "reader"):
                own.reader = open_view(recording, self._cache, self._field_only)
                readers.enter_context(closing(own.reader))
            plain = self.encoder.blank_batch(len(frames))
            for picture, frame in zip(plain.numpy(), frames.tolist(), strict=True):
                try:
                    picture[:] = self.encoder.picture(own.reader, frame)
                except DamagedFrameError:
                    picture[:] = 0
                    damaged.append(frame)
            return [
                (variant, frames[needed], self._varied(plain, needed, recording, variant))
                for variant, needed in zip(variants, lacking, strict=True)
                if needed.any()
            ]

        with ExitStack() as readers, ThreadPoolExecutor(self._decoders) as pool:
            ahead: deque[Future[list[tuple[int, Frames, Tensor]]]] = deque()
            for batch in batches:
                ahead.append(pool.submit(decode, *batch))
                if len(ahead) > self._decoders + 1:
                    yield from ahead.popleft().result()
            while ahead:
                yield from ahead.popleft().result()
        if damaged:
            self._note(f"{len(damaged)} damaged frames of {recording.name} were taken as black.")

    def _varied(
        self, plain: Tensor, needed: np.ndarray, recording: Recording, variant: int
    ) -> Tensor:
        if not variant:
            return plain if needed.all() else plain[needed]
        look = (BoldLook if self._bold else Look).of(recording.digest, variant)
        batch = self.encoder.blank_batch(needed.sum())
        for picture, original in zip(batch.numpy(), plain.numpy()[needed], strict=True):
            picture[:] = look(original)
        return batch
