"""Format `frames`: a row for each frame, and for a prediction a probability column per label."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import SEGMENTS, fold
from colonview.domain.segments import NO_CLASS, Classes, Segments
from colonview.domain.timetable import Frames
from colonview.formats.intake import TRIM, Intake, Shape
from colonview.formats.subject import LABEL_HEADINGS, RECORDING_HEADINGS, Labelled, Subject
from colonview.formats.tables.delimited import Table

NEEDS = "frame, with label or with a probability column named after a label"
HEADINGS = {
    "recording": RECORDING_HEADINGS,
    "frame": ("frame number", "frame no", "frame index", "frame id"),
    "label": LABEL_HEADINGS,
}
_DECIMALS = 6
_HIGHEST = 10**12
_NO_LABELS = ("time", "conf")


def suffices(columns: Collection[str]) -> bool:
    return "frame" in columns


def table_of(labelled: Labelled, labels: Sequence[str] = ()) -> pd.DataFrame:
    """`labels` are the probability columns, which all the tables of one file share."""
    subject, frames, prediction = labelled.subject, labelled.frames, labelled.prediction
    names = sorted({span.label for span in labelled.segments.spans})
    columns = {
        "recording": subject.recording.name,
        "frame": frames,
        "time_s": subject.seconds(frames),
        "label": np.array([*names, ""], object)[labelled.segments.classes(names)[frames]],
    }
    for label in labels:
        known = prediction and label in prediction.labels
        curve = prediction.curve(label)[frames] if prediction and known else np.nan * frames
        columns[label] = curve.astype(float).round(_DECIMALS)
    return pd.DataFrame(columns | subject.pictures(frames))


def read(tables: Sequence[Table], intake: Intake) -> None:
    table, *others = tables
    if others:
        raise ColonviewError(f"{table.header.path.name} has several sheets of frames; keep one.")
    if not intake.as_prediction and "label" not in table.header.columns:
        raise ColonviewError(
            f"{table.header.source} has no label column; import probabilities as a prediction."
        )
    names, numbers = table.text("recording"), table.frame_numbers("frame", _HIGHEST)
    if "recording" not in table.header.columns:
        names[:] = table.standing_for_recording(chosen=intake.chosen is not None)

    def shape_of(name: str) -> Shape:
        words = set(table.text("label")[names == name])
        return Shape(int(numbers[names == name].max()) + 1, intake.choices.rate, words)

    places = {name: table.place(row) for row, name in names.drop_duplicates().items()}
    found = intake.match(places, shape_of)
    owners = list(dict.fromkeys(found.values()))
    positions = names.map({name: owners.index(subject) for name, subject in found.items()})
    for position, frames in numbers.groupby(positions):
        subject = owners[int(cast(float, position))]
        intake.check_own_frames(subject)
        frames = _within(table, frames, subject, intake)
        if len(frames):
            own = (
                table
                if len(frames) == len(numbers)
                else Table(table.header, table.cells.loc[frames.index])
            )
            intake.rows += len(frames)
            (_take_prediction if intake.as_prediction else _take_labels)(
                own, np.array(frames), subject, intake
            )


def _within(
    table: Table, frames: "pd.Series[int]", subject: Subject, intake: Intake
) -> "pd.Series[int]":
    name, count = subject.recording.name, subject.recording.frame_count
    if (repeated := frames.duplicated()).any():
        problem = f"Frame {frames[repeated].iloc[0]} of {name} is listed twice."
        raise table.error(repeated.idxmax(), problem)
    if (beyond := frames >= count).any():
        problem = (
            f"Frame {frames[beyond].iloc[0]} is outside {name}, whose frames are 0 to {count - 1}."
        )
        intake.stumble(TRIM, table.place(beyond.idxmax()), problem)
    return frames[~beyond]


def _take_labels(table: Table, frames: Frames, subject: Subject, intake: Intake) -> None:
    classes, names = _labels(table, subject, intake)
    dense = np.full(subject.recording.frame_count, NO_CLASS, np.int16)
    dense[frames] = classes
    if intake.choices.fill:
        listed = np.zeros(len(dense), np.int64)
        listed[frames] = frames
        dense = dense[np.maximum.accumulate(listed)]
    elif len(frames) > 1 and np.median(np.diff(np.sort(frames))) > 1:
        intake.note("Only the listed frames are labelled; --fill runs each row on to the next.")
    spans = Segments.from_classes(dense, names).spans
    intake.spans[subject] = [replace(s, track=subject.scheme.label(s.label).track) for s in spans]


def _take_prediction(table: Table, frames: Frames, subject: Subject, intake: Intake) -> None:
    scheme, (stated, stated_names) = subject.scheme, _labels(table, subject, intake)
    columns = {}
    for position, title in enumerate(table.header.titles):
        if position in table.header.columns.values():
            continue
        # Any other column that holds nothing but fractions may be a label that we do not know.
        if not (scheme.find(title) or _holds_chances(table, position)):
            continue
        if label := intake.label(title.strip(), scheme, table.place(table.header.line + 1)):
            values = table.numbers(position)
            if (wrong := np.flatnonzero((values < 0) | (values > 1))).size:
                problem = f"The {title} probability, {values[wrong[0]]:g}, is not from 0 to 1."
                raise table.error(table.cells.index[wrong[0]], problem)
            if not np.isnan(values).all():
                columns[label.name] = values.astype(np.float32)
    for number, name in enumerate(stated_names):
        columns.setdefault(name, (stated == number).astype(np.float32))
    if not columns:
        intake.finish()
        raise ColonviewError(f"{table.header.source} needs the columns {NEEDS}.")
    names = tuple(label.name for label in scheme.labels if label.name in columns)
    probabilities = np.column_stack([columns[name] for name in names])
    is_segment = np.array([scheme.label(name).track == SEGMENTS for name in names])
    chances = np.nan_to_num(probabilities) * is_segment
    choices = np.where(chances.any(1), chances.argmax(1), NO_CLASS)
    for number, name in enumerate(stated_names):
        if is_segment[names.index(name)]:
            choices[stated == number] = names.index(name)
    order = np.argsort(frames)
    intake.predictions[subject] = Prediction(
        frame_count=subject.recording.frame_count,
        frames=frames[order],
        labels=names,
        probabilities=probabilities[order],
        choices=choices[order].astype(np.int16),
        whole=False,
    )


def _holds_chances(table: Table, position: int) -> bool:
    cells, title = table.cells[position], fold(table.header.titles[position])
    fractions = pd.api.types.is_float_dtype(cells) and cells.notna().any()
    return bool(
        fractions and cells.dropna().between(0, 1).all() and not title.startswith(_NO_LABELS)
    )


def _labels(table: Table, subject: Subject, intake: Intake) -> tuple[Classes, list[str]]:
    text = table.text("label")
    meanings = {}
    for row, typed in text[text != ""].drop_duplicates().items():
        if label := intake.label(typed, subject.scheme, table.place(row)):
            meanings[typed] = label.name
    names = sorted(set(meanings.values()))
    positions = {typed: names.index(name) for typed, name in meanings.items()}
    return np.asarray(text.map(positions).fillna(NO_CLASS), np.int16), names
