"""What the player, the models and the exports need from anything that holds pictures."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from colonview.domain.errors import ColonviewError
from colonview.domain.timetable import Frames, Timetable

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mxf", ".dv"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".vob", ".h264", ".h265"),
)

Picture = NDArray[np.uint8]
"""Rows, columns and RGB, upright and with square pixels."""
Size = tuple[int, int]
"""Width and height."""


class DamagedFrameError(ColonviewError):
    """One frame cannot be decoded, though others may be."""


class Reader(Protocol):
    """Gives any frame, in any order. For one thread at a time."""

    frame_count: int

    def read(self, frame: int, size: Size | None = None) -> Picture:
        """The frame as displayed, or squeezed to `size`."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Survey:
    """What a first look at a video or a folder finds."""

    fingerprint: str
    size: Size
    timetable: Timetable
    numbers: Frames | None = None
    """The number in each picture's file name."""
