"""Unpacking a download. No name inside it becomes a path, and only plain files come out."""

import shutil
import tarfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from colonview.domain.errors import ColonviewError

_TARS = (".tar", ".tar.gz", ".tgz")
_MOST_BYTES = 200_000_000
"""Of one picture or table."""


def unpack(
    archive: Path,
    folder: Path,
    place: Callable[[PurePosixPath], str | None],
    finish: Callable[[Path], None] = lambda _: None,
) -> None:
    """`place` gives each member's path in `folder`, if it is wanted. That appears when whole."""
    scratch = folder.with_name(f".{folder.name}.unpacking")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    try:
        with archive.open("rb") as file:
            for name, member in _members(PurePosixPath(archive.name), file):
                if not name.name.startswith(".") and ":" not in name.name and (path := place(name)):
                    if len(content := member.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                        raise BadZipFile(f"{name.name} is too large")
                    (scratch / path).parent.mkdir(parents=True, exist_ok=True)
                    (scratch / path).write_bytes(content)
    except (BadZipFile, tarfile.TarError, EOFError, zlib.error) as error:
        archive.unlink()
        raise ColonviewError(
            f"{archive.name} is damaged ({error}). It was deleted; fetch again to download it anew."
        ) from error
    finish(scratch)
    scratch.rename(folder)


def _members(
    name: PurePosixPath, file: IO[bytes], depth: int = 0
) -> Iterator[tuple[PurePosixPath, IO[bytes]]]:
    """Also those of the archives inside it."""
    if depth < 2 and name.name.lower().endswith(_TARS):
        with tarfile.open(fileobj=file, mode="r|*") as tar:
            for each in tar:
                if each.isfile() and (member := tar.extractfile(each)):
                    yield from _members(_inside(name, each.name), member, depth + 1)
    elif not depth and name.suffix.lower() == ".zip":
        with ZipFile(file) as zipped:
            for info in (each for each in zipped.infolist() if not each.is_dir()):
                with zipped.open(info) as member:
                    yield from _members(_inside(name, info.filename), member, depth + 1)
    else:
        yield name, file


def _inside(archive: PurePosixPath, member: str) -> PurePosixPath:
    return PurePosixPath(archive.name.partition(".")[0], *member.replace("\\", "/").split("/"))
