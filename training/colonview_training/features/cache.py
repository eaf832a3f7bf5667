"""Features on disk, by encoder, recording and frame, so that no frame is encoded twice."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from colonview.domain.timetable import Frames
from colonview_training.features.encoder import Features


@dataclass(frozen=True, eq=False)
class FeatureRows:
    """Rows of a cache file, read on demand so that memory does not grow with a project."""

    path: Path
    width: int
    rows: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, positions: NDArray[np.int64]) -> "FeatureRows":
        return FeatureRows(self.path, self.width, self.rows[positions])

    def read(self, positions: NDArray[np.int64] | slice = slice(None)) -> Features:
        shape = (int(self.rows.max()) + 1, self.width)
        return np.asarray(np.memmap(self.path, np.float16, "r", shape=shape)[self.rows[positions]])


class FeatureFile:
    """Two append-only files: rows of features, and the frame that each row came from.

    A row counts once both are written, so a killed job loses only its last batch.
    """

    def __init__(self, folder: Path, name: str, width: int) -> None:
        self._rows_path = folder / f"{name}.features"
        self._frames_path = folder / f"{name}.frames"
        self._width = width

    def missing(self, frames: Frames) -> Frames:
        return frames[~np.isin(frames, self._frames())]

    def append(self, frames: Frames, features: Features) -> None:
        self._rows_path.parent.mkdir(parents=True, exist_ok=True)
        count = self._count()
        for path, rows in ((self._rows_path, features), (self._frames_path, frames.astype("<i8"))):
            with path.open("ab") as file:
                file.truncate(count * rows[0].nbytes)
                file.write(rows.tobytes())

    def select(self, frames: Frames) -> FeatureRows:
        """The rows of frames that are all in the file."""
        stored = self._frames()
        order = np.argsort(stored).astype(np.int32)
        return FeatureRows(
            self._rows_path, self._width, order[np.searchsorted(stored[order], frames)]
        )

    def _count(self) -> int:
        if not (self._rows_path.exists() and self._frames_path.exists()):
            return 0
        rows = self._rows_path.stat().st_size // (2 * self._width)
        return min(rows, self._frames_path.stat().st_size // 8)

    def _frames(self) -> Frames:
        count = self._count()
        return np.fromfile(self._frames_path, "<i8", count) if count else np.empty(0, np.int64)
