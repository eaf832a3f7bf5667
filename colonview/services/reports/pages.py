"""A report as a PDF, a self-contained HTML page, or JSON."""

import base64
import io
import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Literal

import jinja2
import typst
from PIL import Image

import colonview_resources
from colonview.domain.errors import ColonviewError
from colonview.domain.files import replacing
from colonview.domain.indicators import Indicator
from colonview.domain.recording import Recording
from colonview.domain.records import to_json
from colonview.domain.scheme import Scheme
from colonview.domain.timecode import format_time
from colonview.domain.timestamps import SECOND
from colonview.media.view import View
from colonview.services.reports.contents import Report, TimedSpan, report
from colonview.services.reports.wording import wording
from colonview.services.workspace import Workspace

SUFFIXES = (".pdf", ".html", ".json")
_FOLDER = colonview_resources.FOLDER / "report"
_PICTURE_SIDE = 520
_TICKS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, undefined=jinja2.StrictUndefined
)


def save_report(workspace: Workspace, recording: Recording, path: Path) -> Report:
    """In the format that the suffix names."""
    if (suffix := path.suffix.lower()) not in (*SUFFIXES, ".htm"):
        raise ColonviewError(f"A report's file must end in one of {', '.join(SUFFIXES)}.")
    workspace.check_writable(path)
    data = report(workspace, recording)
    if suffix == ".json":
        content = json.dumps(data.to_json(), indent=2).encode()
    else:
        pages = Pages(workspace, recording, data)
        content = pages.pdf() if suffix == ".pdf" else pages.html().encode()
    with replacing(path) as scratch:
        scratch.write_bytes(content)
    return data


class Pages:
    """Users' text reaches both templates as data, and never as markup."""

    def __init__(self, workspace: Workspace, recording: Recording, data: Report) -> None:
        procedure = workspace.procedure(recording.kind)
        scheme, words = procedure.scheme, wording(data, procedure)
        self._timeline = _timeline(data, scheme)
        self._pictures: dict[int, bytes] = {}
        frames = {tile.frame for tile in (*words.landmarks, *words.pictures)}
        try:
            self._take(workspace, recording, sorted(frames))
        except ColonviewError:
            words.warnings.append("Some pictures could not be read from the recording.")
        drawn = {span.label for span in _drawn(data, scheme)}
        times = {k: str(Indicator(v, "")) for k, v in data.segments_s.items() if v is not None}
        legend = [
            [n.colour, n.title, times.get(n.name, "")] for n in scheme.labels if n.name in drawn
        ]
        self._words = to_json(words) | {"legend": legend, "pictured": list(self._pictures)}

    def html(self) -> str:
        pictures = {
            frame: base64.b64encode(jpeg).decode() for frame, jpeg in self._pictures.items()
        }
        return _TEMPLATES.get_template("report.html").render(
            self._words, timeline=self._timeline, jpegs=pictures
        )

    def pdf(self) -> bytes:
        return self._typeset("pdf", None)[0]

    def pngs(self, pixels_an_inch: float) -> list[bytes]:
        return self._typeset("png", pixels_an_inch)

    def _typeset(self, form: Literal["pdf", "png"], density: float | None) -> list[bytes]:
        files = {f"{frame}.jpg": jpeg for frame, jpeg in self._pictures.items()}
        files["report.typ"] = (_FOLDER / "report.typ").read_bytes()
        files["words.json"] = json.dumps(self._words).encode()
        files["timeline.svg"] = self._timeline.encode()
        with tempfile.TemporaryDirectory() as scratch:
            for name, content in files.items():
                Path(scratch, name).write_bytes(content)
            made: bytes | list[bytes] = typst.compile(
                Path(scratch, "report.typ"), format=form, ppi=density
            )
        return made if isinstance(made, list) else [made]

    def _take(self, workspace: Workspace, recording: Recording, frames: list[int]) -> None:
        if not frames:
            return
        with closing(View(recording, workspace.cache, field_only=True)) as reader:
            scale = min(1, _PICTURE_SIDE / max(reader.size))
            size = round(scale * reader.size[0]), round(scale * reader.size[1])
            for frame in frames:
                Image.fromarray(reader.read(frame, size)).save(
                    file := io.BytesIO(), "JPEG", quality=88
                )
                self._pictures[frame] = file.getvalue()


def _drawn(data: Report, scheme: Scheme) -> list[TimedSpan]:
    interventions = (span for span in data.events if scheme.describe(span.label).intervention)
    return [*data.segments, *interventions, *data.findings]


def _timeline(data: Report, scheme: Scheme) -> str:
    """An SVG drawing, 1,000 wide, against time where that is known."""
    timed, length = bool(data.duration_s), data.duration_s or data.frames
    bars: dict[tuple[object, ...], None] = {}
    for number, span in enumerate(_drawn(data, scheme)):
        ends = (span.start_s, span.end_s) if timed else (span.first_frame, span.last_frame + 1)
        left, right = (round(1000 * (each or 0) / length, 1) for each in ends)
        lane = "segment" if number < len(data.segments) else "mark"
        width = round(right - left, 1) if lane == "segment" else max(3, round(right - left))
        bars[lane, min(left, 1000 - width), width, scheme.describe(span.label).colour] = None
    steps = _TICKS if timed else [n * 10**power for power in range(8) for n in (1, 2, 5)]
    step = next((each for each in steps if length / each <= 9), steps[-1])
    ticks = [
        (round(1000 * at / length, 1), format_time(at * SECOND) if timed else f"{at:,}")
        for at in range(step, int(0.97 * length), step)
    ]
    start = "0:00" if timed else "frame 0"
    return _TEMPLATES.get_template("timeline.svg").render(bars=bars, ticks=ticks, start=start)
