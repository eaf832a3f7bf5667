"""Format `frames`: a row for each frame, and for a prediction a probability column per label."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.import_options import TRIM
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import SEGMENTS
from colonview.domain.segments import NO_CLASS, Classes, Segments
from colonview.domain.sources import IMPORTED, UNSEEN, Source
from colonview.domain.timestamps import Frames
from colonview.domain.words import folded
from colonview.formats.format import EXACT_SPANS, Content, Format
from colonview.formats.import_state import ImportState, Shape
from colonview.formats.recording_column import by_recording
from colonview.formats.recording_info import (
    LABEL_HEADINGS,
    RECORDING_HEADINGS,
    Labelled,
    RecordingInfo,
    alike_tables,
)
from colonview.formats.tables.csv_writing import csv_chunks
from colonview.formats.tables.delimited import Table

_COLUMNS = "frame, with label or with a probability column named after a label"
HEADINGS = {
    "recording": RECORDING_HEADINGS,
    "frame": ("frame number", "frame no", "frame index", "frame id"),
    "label": LABEL_HEADINGS,
    "picture": (),
}
_DECIMALS = 6
_HIGHEST = 10**12
_NO_LABELS = ("time", "conf")


def suffices(columns: Collection[str]) -> bool:
    return "frame" in columns


def table_of(labelled: Labelled, labels: Sequence[str] = ()) -> pd.DataFrame:
    """`labels` are the probability columns, which all the tables of one file share."""
    info, frames, prediction = labelled.info, labelled.frames, labelled.prediction
    names = sorted({span.label for span in labelled.segments.spans})
    columns = {
        "recording": info.recording.name,
        "frame": frames,
        "time_s": info.seconds(frames),
        "label": np.array([*names, ""], object)[labelled.segments.classes(names)[frames]],
    }
    for label in labels:
        known = prediction and label in prediction.labels
        curve = prediction.curve(label)[frames] if prediction and known else np.nan * frames
        columns[label] = curve.astype(float).round(_DECIMALS)
    return pd.DataFrame(columns | info.pictures(frames))


def read(tables: Sequence[Table], state: ImportState) -> None:
    table, *others = tables
    if others:
        raise ColonviewError(f"{table.header.path.name} has several sheets of frames; keep one.")
    if not state.as_prediction and "label" not in table.header.columns:
        raise ColonviewError(
            f"{table.header.source} has no label column; import probabilities as a prediction."
        )
    table, names = by_recording(table, state)
    numbers = table.frame_numbers("frame", _HIGHEST)

    def shape_of(name: str) -> Shape:
        words = set(table.text("label")[names == name])
        return Shape(int(numbers[names == name].max()) + 1, state.options.rate, words)

    places = {name: table.place(row) for row, name in names.drop_duplicates().items()}
    found = state.match(places, shape_of)
    owners = list(dict.fromkeys(found.values()))
    positions = names.map({name: owners.index(info) for name, info in found.items()})
    for position, frames in numbers.groupby(positions):
        info = owners[int(cast(float, position))]
        state.check_own_frames(info)
        if info.recording.stills and (pictures := table.text("picture")[frames.index]).all():
            frames = pictures.map(info.frame_of)
        frames = _within(table, frames, info, state)
        if len(frames):
            own = (
                table
                if len(frames) == len(numbers)
                else Table(table.header, table.cells.loc[frames.index])
            )
            state.rows += len(frames)
            (_take_prediction if state.as_prediction else _take_labels)(
                own, np.array(frames), info, state
            )


def _within(
    table: Table, frames: "pd.Series[int]", info: RecordingInfo, state: ImportState
) -> "pd.Series[int]":
    name, count = info.recording.name, info.recording.frame_count
    if (repeated := frames.duplicated()).any():
        problem = f"Frame {frames[repeated].iloc[0]} of {name} is listed twice."
        raise table.error(repeated.idxmax(), problem)
    if (beyond := frames >= count).any():
        problem = (
            f"Frame {frames[beyond].iloc[0]} is outside {name}, whose frames are 0 to {count - 1}."
        )
        state.stumble(TRIM, table.place(beyond.idxmax()), problem)
    return frames[~beyond]


def _take_labels(table: Table, frames: Frames, info: RecordingInfo, state: ImportState) -> None:
    classes, names = _labels(table, info, state)
    dense = np.full(info.recording.frame_count, NO_CLASS, np.int16)
    dense[frames] = classes
    if state.options.fill:
        listed = np.zeros(len(dense), np.int64)
        listed[frames] = frames
        dense = dense[np.maximum.accumulate(listed)]
    elif len(frames) > 1 and np.median(np.diff(np.sort(frames))) > 1:
        state.note("Only the listed frames are labelled; --fill runs each row on to the next.")
    spans = Segments.from_classes(dense, names).spans
    source, state.sourced = IMPORTED, True
    if any(
        info.scheme.find(title) and _holds_chances(table, position)
        for position, title in enumerate(table.header.titles)
    ):
        source = Source(UNSEEN, table.header.path.stem)
        state.note("It has probabilities, so its labels count as a model's, accepted unseen.")
    state.spans[info] = [
        replace(span, track=info.scheme.label(span.label).track).given_by(source) for span in spans
    ]


def _take_prediction(table: Table, frames: Frames, info: RecordingInfo, state: ImportState) -> None:
    scheme, (stated, stated_names) = info.scheme, _labels(table, info, state)
    columns = {}
    for position, title in enumerate(table.header.titles):
        if position in table.header.columns.values():
            continue
        # Any other column that holds nothing but fractions may be a label that we do not know.
        if not (scheme.find(title) or _holds_chances(table, position)):
            continue
        if label := state.label(title.strip(), scheme, table.place(table.header.line + 1)):
            values = table.numbers(position)
            if (wrong := np.flatnonzero((values < 0) | (values > 1))).size:
                problem = f"The {title} probability, {values[wrong[0]]:g}, is not from 0 to 1."
                raise table.error(table.cells.index[wrong[0]], problem)
            if not np.isnan(values).all():
                columns[label.name] = values.astype(np.float32)
    for number, name in enumerate(stated_names):
        columns.setdefault(name, (stated == number).astype(np.float32))
    if not columns:
        state.finish()
        raise ColonviewError(f"{table.header.source} needs the columns {_COLUMNS}.")
    names = tuple(label.name for label in scheme.labels if label.name in columns)
    probabilities = np.column_stack([columns[name] for name in names])
    is_segment = np.array([scheme.label(name).track == SEGMENTS for name in names])
    chances = np.nan_to_num(probabilities) * is_segment
    choices = np.where(chances.any(1), chances.argmax(1), NO_CLASS)
    for number, name in enumerate(stated_names):
        if is_segment[names.index(name)]:
            choices[stated == number] = names.index(name)
    order = np.argsort(frames)
    state.predictions[info] = Prediction(
        frame_count=info.recording.frame_count,
        frames=frames[order],
        labels=names,
        probabilities=probabilities[order],
        choices=choices[order].astype(np.int16),
        whole=False,
    )


def _holds_chances(table: Table, position: int) -> bool:
    cells, title = table.cells[position], folded(table.header.titles[position])
    fractions = pd.api.types.is_float_dtype(cells) and cells.notna().any()
    return bool(
        fractions and cells.dropna().between(0, 1).all() and not title.startswith(_NO_LABELS)
    )


def _labels(table: Table, info: RecordingInfo, state: ImportState) -> tuple[Classes, list[str]]:
    text = table.text("label")
    meanings = {}
    for row, typed in text[text != ""].drop_duplicates().items():
        if label := state.label(typed, info.scheme, table.place(row)):
            meanings[typed] = label.name
    names = sorted(set(meanings.values()))
    positions = {typed: names.index(name) for typed, name in meanings.items()}
    return np.asarray(text.map(positions).fillna(NO_CLASS), np.int16), names


def _tables(everything: Sequence[Labelled]) -> Iterator[pd.DataFrame]:
    labels = [name for each in everything if each.prediction for name in each.prediction.labels]
    return alike_tables(everything, partial(table_of, labels=list(dict.fromkeys(labels))))


FORMAT = Format(
    name="frames",
    title="Frames: a row for each frame",
    suffixes=(".csv",),
    holds=EXACT_SPANS - {Content.MARKS} | {Content.PROBABILITIES},
    rank=20,
    recognise=lambda given: given.as_tables(HEADINGS, suffices, read),
    columns=_COLUMNS,
    write=lambda everything, _: {".csv": csv_chunks(_tables(everything))},
    tables=_tables,
    row_a_frame=True,
    usual_rate=0,
)
