"""Format `galar`: a study's CSV with a 0/1 column a label, or the RARE-VISION challenge's JSON."""

from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.scheme import READ, SEGMENTS, Label, Scheme
from colonview.domain.timestamps import Frames
from colonview.domain.words import folded
from colonview.formats.format import Content, Format, Reading, Studies
from colonview.formats.given import Given
from colonview.formats.numbered import MOST_FRAMES, NumberedLabels, singly
from colonview.formats.tables.delimited import Table, read_table

_KIND, _AUTHOR = "capsule", "Galar"
HEADINGS = {"frame": (), "section": (), "index": ()}
_MOST_IN_ALL = 50_000_000
_IMPLIED = ("goodview", "")
"""Columns that say nothing of their own."""


def suffices(columns: Collection[str]) -> bool:
    return {"frame", "section"} <= set(columns)


def read_studies(table: Table, scheme: Scheme) -> list[NumberedLabels]:
    """Every frame that is listed has been looked at, so counts as read."""
    header, numbers = table.header, table.frame_numbers("frame", MOST_FRAMES)
    if (repeated := numbers.duplicated()).any():
        raise table.error(repeated.idxmax(), f"Frame {numbers[repeated].iloc[0]} is listed twice.")
    frames, sections = np.asarray(numbers, np.int64), table.text("section")
    masks = {scheme.label(READ): np.ones(len(frames), bool)}
    for row, typed in sections[sections != ""].drop_duplicates().items():
        with table.blaming(row):
            label = scheme.label(typed)
        masks[label] = masks.get(label, False) | (sections == typed).to_numpy()
    for position, title in enumerate(header.titles):
        if position in header.columns.values() or folded(title) in _IMPLIED:
            continue
        if not (found := scheme.find(title)):
            cells = set(table.cells[position].dropna().astype(str).str.strip())
            if cells <= {"0", "1", "0.0", "1.0"} and cells & {"1", "1.0"}:
                raise ColonviewError(
                    f"{header.path.name} marks frames '{title}', which is not a capsule label; "
                    "add that label to the project, or remove the column."
                )
            continue
        values = np.nan_to_num(table.numbers(position))
        if len(wrong := np.flatnonzero((values != 0) & (values != 1))):
            problem = f"'{title}' must be 0 or 1, not {values[wrong[0]]:g}."
            raise table.error(table.cells.index[wrong[0]], problem)
        mask = (values == 1) & ((sections == "").to_numpy() | (found.track != SEGMENTS))
        masks[found] = masks.get(found, False) | mask
    ranges = {label: singly(frames[mask]) for label, mask in masks.items()}
    return [NumberedLabels(header.path.stem, np.sort(frames), ranges)]


def _read_events(document: Any, path: Path, scheme: Scheme) -> list[NumberedLabels]:
    """The challenge makes its ranges from the CSVs' `index`, which counts rows."""
    try:
        videos = document["videos"]
        found = [(str(v["video_id"]), _ranges(v, scheme)) for v in videos if v["events"]]
    except (KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ColonviewError(
            f"{path.name} is not the challenge's JSON of events: {cause}."
        ) from error
    except ColonviewError as error:
        raise ColonviewError(f"{path.name}, {error}") from error
    read = scheme.label(READ)
    extents = [(ranges[read].min(), ranges[read].max() + 1) for _, ranges in found]
    if sum(stop - start for start, stop in extents) > _MOST_IN_ALL:
        raise ColonviewError(f"{path.name} is over the limit of {_MOST_IN_ALL:,} frames.")
    return [
        NumberedLabels(name, np.arange(*extent), ranges, counted=True)
        for (name, ranges), extent in zip(found, extents, strict=True)
    ]


def _ranges(video: Any, scheme: Scheme) -> dict[Label, Frames]:
    rows: dict[str, list[tuple[int, int]]] = {}
    for number, event in enumerate(video["events"], 1):
        first, last, names = event["start"], event["end"], event["label"]
        try:
            numeric = isinstance(first, int | float) and isinstance(last, int | float)
            if not (numeric and 0 <= first <= last < MOST_FRAMES and first % 1 == last % 1 == 0):
                raise ColonviewError(
                    f"{first!r} to {last!r} is not a range of whole numbers below {MOST_FRAMES:,}."
                )
            for name in (READ, *([names] if isinstance(names, str) else names)):
                rows.setdefault(scheme.label(str(name)).name, []).append((first, last))
        except ColonviewError as error:
            raise ColonviewError(f"video {video['video_id']}, event {number}: {error}") from error
    return {scheme.label(name): np.array(pairs, np.int64) for name, pairs in rows.items()}


def _recognise(given: Given) -> Reading | None:
    if given.is_json and (given.forced or isinstance(given.json, dict)):
        return Studies(_KIND, _AUTHOR, [given.path], partial(_read_events, given.json))
    headers = given.data_set_tables(HEADINGS, suffices)

    def read(file: Path, scheme: Scheme) -> list[NumberedLabels]:
        return read_studies(read_table(headers[file]), scheme)

    return Studies(_KIND, _AUTHOR, list(headers), read) if headers else None


FORMAT = Format(
    name="galar",
    title="Galar",
    suffixes=(".csv", ".json"),
    holds=frozenset({Content.MARKS}),
    rank=75,
    recognise=_recognise,
    columns="frame and section",
)
