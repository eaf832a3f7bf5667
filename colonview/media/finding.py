"""The videos and picture folders below a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from colonview.domain.pictures import PICTURE_SUFFIXES, VIDEO_SUFFIXES, by_number
from colonview.media.source import is_dicom


def sources_in(path: Path) -> list[Path]:
    """`path` itself, or the videos and picture folders below it."""
    return list(_walk(path)) or [path]


def _walk(folder: Path) -> Iterator[Path]:
    for parent, children, files in os.walk(folder):
        children[:] = sorted((name for name in children if name[0] != "."), key=by_number)
        visible = [name for name in files if name[0] != "."]
        videos = sorted((name for name in visible if _is_video(parent, name)), key=by_number)
        yield from (Path(parent, name) for name in videos)
        # Pictures beside videos are a recorder's stills, not a recording.
        if not videos and any(name.lower().endswith(PICTURE_SUFFIXES) for name in visible):
            yield Path(parent)


def _is_video(folder: str, name: str) -> bool:
    """DICOM files often have no suffix, or a name that is all numbers and dots."""
    if name.lower().endswith(VIDEO_SUFFIXES):
        return True
    bare = "." not in name or name.rpartition(".")[2].isdigit()
    with suppress(OSError):
        path = Path(folder, name)
        return bare and name.upper() != "DICOMDIR" and path.is_file() and is_dicom(path)
    return False
