"""A folder of numbered pictures as a recording."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from colonview.domain.files import replacing
from colonview.domain.pictures import PICTURE_SUFFIXES, Picture, Size, by_number
from colonview.domain.timestamps import Frames
from colonview.media import array_cache
from colonview.media.source import DamagedFrameError, letterboxed, place_digest

# The last number before the suffix. One REAL-Colon video writes them as `17.0`.
_NUMBER = re.compile(r"(\d{1,18})(?:\.0)?\D*$")
_SETTLED_NANOSECONDS = 3 * 10**9

Names = NDArray[np.bytes_]


def number_in(name: str) -> int:
    match = _NUMBER.search(name)
    return int(match[1]) if match else -1


def list_pictures(folder: Path) -> list[str]:
    """The pictures' file names, with numbers in them ordered by value."""
    names = [
        entry.name
        for entry in os.scandir(folder)
        if entry.name.lower().endswith(PICTURE_SUFFIXES) and not entry.name.startswith(".")
    ]
    return sorted(names, key=by_number)


def listing(folder: Path, cache: Path) -> tuple[Names, str]:
    """The pictures' names and their fingerprint. Sorting 400,000 takes seconds, so it is cached."""
    file, changed = cache / "index" / f"{place_digest(folder)}-names.npz", folder.stat().st_mtime_ns
    if (stored := array_cache.recall(file)).get("changed") == changed:
        with suppress(OSError):
            return stored["names"], _fingerprint(folder, stored["names"])
    names = np.array(list(map(os.fsencode, list_pictures(folder))), bytes)
    # A clock that ticks in seconds could miss a picture that is still on its way.
    if time.time_ns() - changed > _SETTLED_NANOSECONDS:
        array_cache.keep(file, {"names": names, "changed": changed})
    return names, _fingerprint(folder, names)


def _fingerprint(folder: Path, names: Names) -> str:
    """A digest of all the names and of the first, middle and last pictures."""
    digest = hashlib.sha256(names.tobytes())
    for name in (*names[:1], *names[len(names) // 2 :][:1], *names[-1:]):
        digest.update((folder / os.fsdecode(name)).read_bytes())
    return digest.hexdigest()[:24]


def read_picture(path: Path) -> Picture:
    return decode_picture(path.read_bytes() if path.is_file() else b"", path)


def decode_picture(content: bytes, path: Path) -> Picture:
    picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if picture is None:
        raise DamagedFrameError(f"The picture {path} cannot be read.")
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), np.uint8)


def write_png(path: Path, picture: Picture) -> None:
    with replacing(path) as scratch:
        cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tofile(scratch)


def resized(picture: Picture, size: Size) -> Picture:
    if picture.shape[1::-1] == size:
        return picture
    how = cv2.INTER_LINEAR if size[0] > picture.shape[1] else cv2.INTER_AREA
    return np.asarray(cv2.resize(picture, size, interpolation=how), np.uint8)


class PictureReader:
    keyframes: Frames | None = None

    def __init__(self, frame_count: int, size: Size, picture: Callable[[int], Picture]) -> None:
        self.frame_count, self.size, self._picture = frame_count, size, picture

    def read(self, frame: int, size: Size | None = None) -> Picture:
        picture = self._picture(frame)
        own = _size_of(picture)
        return letterboxed(lambda to: resized(picture, to), own, self.size, size or self.size)

    def close(self) -> None:
        """No file stays open between reads."""


def folder_reader(folder: Path, names: Names) -> PictureReader:
    """The first picture sets the shape."""

    def picture(frame: int) -> Picture:
        return read_picture(folder / os.fsdecode(names[frame]))

    return PictureReader(len(names), _size_of(picture(0)), picture)


def _size_of(picture: Picture) -> Size:
    return picture.shape[1], picture.shape[0]
