"""Predictions: a folder for each name, with a file for each recording."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from colonview.domain.files import read_json, write_json
from colonview.domain.prediction import Prediction

_ABOUT = "about.json"
_REPLACED = "replaced"


class PredictionStore:
    def __init__(self, folder: Path) -> None:
        self._folder, self._pending = folder, folder.with_name(f".{folder.name}.pending")
        for old in self._pending.glob(f"*/{_REPLACED}/*"):
            if not (folder / old.name).exists():  # A kill came between two renames.
                with suppress(OSError):
                    old.rename(folder / old.name)

    def names(self, recording: int | None = None) -> list[str]:
        """All names, or those that cover one recording, the latest written first."""
        files = self._folder.glob(f"*/{_ABOUT if recording is None else f'{recording}.npz'}")
        newest_first = sorted(files, key=lambda file: -file.stat().st_mtime_ns)
        return [read_json(file.with_name(_ABOUT))["name"] for file in newest_first]

    def recordings(self, name: str) -> set[int]:
        return {int(file.stem) for file in self._path(name, 0).parent.glob("[0-9]*.npz")}

    def highest_recording(self) -> int:
        return max((int(file.stem) for file in self._folder.glob("*/[0-9]*.npz")), default=0)

    def revision(self) -> frozenset[tuple[str, int]]:
        """A value that changes whenever a prediction is written."""
        return frozenset((path.name, path.stat().st_mtime_ns) for path in self._folder.glob("*"))

    def load(self, name: str, recording: int) -> Prediction | None:
        path = self._path(name, recording)
        return Prediction.load(path) if path.exists() else None

    def labels(self, name: str, recording: int) -> list[str]:
        """What it speaks of, without loading it."""
        with np.load(self._path(name, recording), allow_pickle=False) as file:
            return list(file["labels"].tolist())

    def save(self, name: str, recording: int, prediction: Prediction) -> None:
        prediction.save(self._prepare(name, recording))

    def save_together(
        self, name: str, predictions: Iterable[tuple[int, Prediction]], *, adding: bool
    ) -> None:
        """All or none, in place of those of that name. `adding` keeps the other recordings'."""
        folder = self._path(name, 0).parent
        for each in (self._folder, self._pending):
            each.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._pending) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, _REPLACED, folder.name)
            if adding and folder.exists():
                shutil.copytree(folder, new)
            write_json(new / _ABOUT, {"name": name})
            for recording, prediction in predictions:
                prediction.save(new / f"{recording}.npz")
            old.parent.mkdir()
            try:
                if folder.exists():
                    folder.rename(old)
                new.rename(folder)
            finally:
                if old.exists() and not folder.exists():
                    old.rename(folder)

    def take(self, name: str, recording: int, file: Path) -> None:
        """Move a job's file in, unless another process just has."""
        with suppress(FileNotFoundError):
            file.replace(self._prepare(name, recording))

    def remove(self, recording: int) -> None:
        for file in self._folder.glob(f"*/{recording}.npz"):
            file.unlink()

    def _path(self, name: str, recording: int) -> Path:
        # A name is a user's text, so it never becomes part of a path.
        return self._folder / hashlib.sha256(name.encode()).hexdigest()[:16] / f"{recording}.npz"

    def _prepare(self, name: str, recording: int) -> Path:
        path = self._path(name, recording)
        if not path.with_name(_ABOUT).exists():
            write_json(path.with_name(_ABOUT), {"name": name})
        return path
