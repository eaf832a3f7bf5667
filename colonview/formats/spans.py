"""Format `spans`: a row for each labelled run, with its first and last frames."""

from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.scheme import SEGMENTS, fold
from colonview.domain.spans import FrameRange, Span
from colonview.domain.timecode import format_time, parse_time
from colonview.domain.timetable import SECOND
from colonview.formats.subject import LABEL_HEADINGS, RECORDING_HEADINGS, Subject
from colonview.formats.table import Table, frame_number

NEEDS = "label, with first_frame and last_frame or with start and end"
_TIME_UNITS = ("", "s", "sec", "seconds", "mm:ss", "m:ss", "hh:mm:ss", "h:mm:ss")


def _time_headings(*words: str) -> list[str]:
    return [
        f"{word} {time} {unit}" for word in words for time in ("", "time") for unit in _TIME_UNITS
    ]


HEADINGS = {
    "recording": RECORDING_HEADINGS,
    "track": (),
    "label": LABEL_HEADINGS,
    "first_frame": ("first", "start frame", "frame start", "from frame"),
    "last_frame": ("last", "end frame", "frame end", "to frame"),
    "start_s": _time_headings("start", "begin", "from"),
    "end_s": _time_headings("end", "stop", "to"),
    "author": ("annotator",),
}


def suffices(columns: Collection[str]) -> bool:
    has = set(columns).issuperset
    return "label" in columns and (has({"first_frame", "last_frame"}) or has({"start_s", "end_s"}))


def labels_table(subject: Subject, spans: Sequence[Span]) -> pd.DataFrame:
    starts = np.array([span.start for span in spans], np.int64)
    stops = np.array([span.stop for span in spans], np.int64)
    return pd.DataFrame(
        {
            "recording": [subject.recording.name] * len(spans),
            "track": [span.track for span in spans],
            "label": [span.label for span in spans],
            "first_frame": starts,
            "last_frame": stops - 1,
            "start_s": subject.seconds(starts),
            "end_s": subject.seconds(stops),
            "author": [span.author for span in spans],
        }
    )


def prediction_table(
    subject: Subject, prediction: Prediction, name: str, _labels: Sequence[str]
) -> pd.DataFrame:
    return labels_table(subject, prediction.spans(subject.scheme)).assign(author=name)


def read_labels(table: Table, subject: Subject) -> list[Span]:
    columns = pd.DataFrame({name: table.text(name) for name in HEADINGS})
    rows = []
    for row, cells in zip(columns.index, columns.to_dict("records"), strict=True):
        with table.blaming(row):
            rows.append((row, _span({str(key): value for key, value in cells.items()}, subject)))
    segments = sorted((pair for pair in rows if pair[1].track == SEGMENTS), key=_by_start)
    for (earlier_row, earlier), (row, span) in pairwise(segments):
        if span.start < earlier.stop:
            problem = f"It overlaps row {earlier_row}, and frame {span.start} can have one segment."
            raise table.error(row, problem)
    return [span for _, span in rows]


def read_prediction(table: Table, subject: Subject) -> Prediction:
    return Prediction.from_spans(subject.recording.frame_count, read_labels(table, subject))


def _by_start(pair: tuple[object, Span]) -> int:
    return pair[1].start


def _span(cells: dict[str, str], subject: Subject) -> Span:
    label = subject.scheme.label(cells["label"])
    if cells["track"] and fold(cells["track"]).rstrip("s") != label.track.rstrip("s"):
        raise ColonviewError(
            f"'{label.name}' belongs on track {label.track}, not {cells['track']}."
        )
    if cells["first_frame"] and cells["last_frame"]:
        first, last = frame_number(cells["first_frame"]), frame_number(cells["last_frame"])
        frames = FrameRange.inclusive(first, last, subject.recording.frame_count)
    elif cells["start_s"] and cells["end_s"]:
        frames = _frames_between(cells["start_s"], cells["end_s"], subject)
    else:
        raise ColonviewError("It needs a first and a last frame, or a start and an end time.")
    return Span(*frames, label.name, label.track, cells["author"])


def _frames_between(start: str, end: str, subject: Subject) -> FrameRange:
    timetable, name = subject.timetable, subject.recording.name
    if not timetable.known:
        raise ColonviewError(f"{name} has no known frame rate, so give frames instead of times.")
    begins, ends = parse_time(start), parse_time(end)
    # Someone who types whole seconds rounds the recording's end up.
    if begins >= timetable.duration or ends >= timetable.duration + SECOND:
        raise ColonviewError(
            f"{start} to {end} runs past the end of {name}, which lasts "
            f"{format_time(timetable.duration, exact=True)}; times are read as seconds, "
            "minutes:seconds or hours:minutes:seconds."
        )
    frames = FrameRange(timetable.edge_at(begins), timetable.edge_at(ends))
    if frames.stop <= frames.start:
        raise ColonviewError(f"{start} to {end} holds no frame; the end must follow the start.")
    return frames
