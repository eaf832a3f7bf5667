"""Format `real-colon`: a video's segment CSV, with a row for each picture's file name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import SEGMENTS, Scheme, fold
from colonview.domain.segments import NO_CLASS, Classes, Segments
from colonview.domain.spans import Span
from colonview.domain.timetable import Frames
from colonview.formats.subject import Subject
from colonview.formats.table import Table

NEEDS = "frame_filename and GT"
HEADINGS = {"frame_filename": (), "GT": ()}
_NO_LABEL = "n.a."
_SPELLINGS = {"caecum": "ceacum", "withdrawal": _NO_LABEL}
_PICTURE = r"(?:^|[_\-\s])(\d{1,9})(?:\.0)?(?:\.[A-Za-z]{3,4})?$"


@dataclass(frozen=True, eq=False)
class PictureLabels:
    numbers: Frames
    """The number in each picture's file name, ascending."""
    classes: Classes
    names: list[str]

    def spans(self, pictures: Frames) -> tuple[Span, ...]:
        """Over a recording whose pictures have those numbers."""
        rows = np.searchsorted(self.numbers, pictures).clip(max=len(self.numbers) - 1)
        classes = np.where(self.numbers[rows] == pictures, self.classes[rows], NO_CLASS)
        return Segments.from_classes(classes.astype(np.int16), self.names).spans


def suffices(columns: Collection[str]) -> bool:
    return len(columns) == len(HEADINGS)


def file_stem(name: str) -> str:
    """A recording's name as part of a file's, which can then lead to no other folder."""
    return re.sub(r"[^\w\-. ()]|^[.\-]", "_", name)


def labels_table(subject: Subject, spans: Sequence[Span]) -> pd.DataFrame:
    segments = Segments(
        subject.recording.frame_count, tuple(s for s in spans if s.track == SEGMENTS)
    )
    names = sorted({span.label for span in segments.spans})
    words = np.array([*(_SPELLINGS.get(name, name) for name in names), _NO_LABEL], object)
    stem = file_stem(subject.recording.name)
    # Even for video 001-012, whose pictures end in `.0.jpg`: the authors' code adds that itself.
    files = [f"{stem}_{number}.jpg" for number in subject.numbers.tolist()]
    return pd.DataFrame({"frame_filename": files, "GT": words[segments.classes(names)]})


def prediction_table(
    subject: Subject, prediction: Prediction, _name: str, _labels: Sequence[str]
) -> pd.DataFrame:
    return labels_table(subject, prediction.segments.spans)


def video_of(table: Table) -> str:
    """The video that the pictures' names begin with; failing that, the file's name."""
    stems = table.text("frame_filename").str.replace(_PICTURE, "", regex=True).drop_duplicates()
    if len(stems) > 1:
        problem = f"'{stems.iloc[1]}' is not {stems.iloc[0]}, and a file holds one video."
        raise table.error(stems.index[1], problem)
    return str(stems.iloc[0]).replace("\\", "/").rpartition("/")[2] or table.header.path.stem


def read_pictures(table: Table, scheme: Scheme) -> PictureLabels:
    files, words = table.text("frame_filename"), table.text("GT")
    digits = files.str.extract(_PICTURE)[0]
    if (wrong := digits.isna()).any():
        problem = f"'{files[wrong].iloc[0]}' is not a picture's name, such as 001-001_17.jpg."
        raise table.error(wrong.idxmax(), problem)
    numbers = digits.astype(np.int64)
    if (repeated := numbers.duplicated()).any():
        raise table.error(repeated.idxmax(), f"{files[repeated].iloc[0]} is listed twice.")
    names, meanings = [label.name for label in scheme.on_track(SEGMENTS)], {}
    for row, typed in words.drop_duplicates().items():
        with table.blaming(row):
            label = None if fold(typed) in ("", fold(_NO_LABEL)) else scheme.label(typed)
            if label and label.track != SEGMENTS:
                raise ColonviewError(f"'{typed}' is not a segment.")
            meanings[typed] = names.index(label.name) if label else NO_CLASS
    order = np.argsort(numbers.to_numpy())
    classes = np.asarray(words.map(meanings), np.int16)
    return PictureLabels(np.asarray(numbers, np.int64)[order], classes[order], names)


def read_labels(table: Table, subject: Subject) -> list[Span]:
    video_of(table)
    labels = read_pictures(table, subject.scheme)
    if len(beyond := np.setdiff1d(labels.numbers, subject.numbers)):
        raise ColonviewError(
            f"{table.header.path.name} lists picture {beyond[0]}, "
            f"which {subject.recording.name} lacks."
        )
    return list(labels.spans(subject.numbers))


def read_prediction(table: Table, subject: Subject) -> Prediction:
    return Prediction.from_spans(subject.recording.frame_count, read_labels(table, subject))
