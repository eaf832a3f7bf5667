"""A model file, used without a project."""

from os import PathLike
from pathlib import Path

import pandas as pd

from colonview.services.models.standalone import predict_alone, read_model


def load_model(path: str | PathLike[str]) -> "Model":
    return Model(Path(path).resolve())


class Model:
    """From `load_model`."""

    def __init__(self, path: Path) -> None:
        self._path, card = path, read_model(path)
        self.name, self.kind, self.classes = card.name, card.kind, list(card.classes)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {', '.join(self.classes)}>"

    def predict(
        self, path: str | PathLike[str], *, fps: float | None = None, format: str = "frames"
    ) -> pd.DataFrame:
        """For a video or a folder of pictures, a table as `Project.prediction` gives it."""
        return predict_alone(self._path, Path(path), fps, format)
