"""Decoding one picture's file."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from colonview.domain.pictures import Picture
from colonview.media.source import DamagedFrameError

_TIFF = (b"II*\0", b"MM\0*")
_DEPTHS = (8, 10, 12, 14, 16)

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # A failure is raised instead.


def read_picture(path: Path) -> Picture:
    return in_8_bits(read_samples(path))


def decode_picture(content: bytes, path: Path) -> Picture:
    return in_8_bits(_samples(content, path))


def read_samples(path: Path) -> NDArray[Any]:
    """Rows, columns and RGB, at the file's own depth."""
    return _samples(path.read_bytes() if path.is_file() else b"", path)


def bits_used(samples: NDArray[Any]) -> int:
    """Cameras put 10 or 12 bits into 16, and no tag says so."""
    return next((n for n in _DEPTHS if samples.max() < 1 << n), _DEPTHS[-1])


def in_8_bits(samples: NDArray[Any], bits: int = 8) -> Picture:
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype.kind == "f" and samples.max() <= 1:
        samples = 255 * samples
    return np.asarray((samples / 2 ** (max(bits, bits_used(samples)) - 8)).clip(0, 255), np.uint8)


def _samples(content: bytes, path: Path) -> NDArray[Any]:
    if content[128:132] == b"DICM":
        from colonview.media.dicom import single_picture

        return single_picture(path)
    if content.startswith(_TIFF) and (colours := _tagged_as_grey(content)) is not None:
        return colours
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    if not content or (found := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is None:
        raise DamagedFrameError(f"The picture {path} cannot be read.")
    return (
        np.ascontiguousarray(found[..., ::-1])
        if found.itemsize > 1
        else cv2.cvtColor(found, cv2.COLOR_BGR2RGB)
    )


def _tagged_as_grey(content: bytes) -> NDArray[Any] | None:
    """CVC-ClinicDB's are, though they have three samples a pixel."""
    import tifffile

    # A damaged file can fail in any way, and is then left to OpenCV.
    with suppress(Exception), tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        if page.photometric == tifffile.PHOTOMETRIC.MINISBLACK and page.samplesperpixel >= 3:
            return np.ascontiguousarray(
                np.moveaxis(page.asarray(), page.axes.index("S"), -1)[..., :3]
            )
    return None
