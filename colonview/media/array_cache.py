"""What was slow to find out about a file, kept in the cache as named arrays."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from colonview.domain.files import replacing

# Many decoding threads open a recording at once. NumPy parses each array's header as Python, which
# can fail in two threads together under some releases of 3.11 and 3.12 (CPython's gh-106905).
_PARSING = threading.Lock()


def recall(file: Path) -> dict[str, Any]:
    """Nothing, if the file is missing or damaged."""
    with _PARSING, suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as stored:
        return dict(stored)
    return {}


def keep(file: Path, arrays: dict[str, Any]) -> None:
    with replacing(file) as scratch, scratch.open("wb") as out:
        np.savez(out, **arrays)
