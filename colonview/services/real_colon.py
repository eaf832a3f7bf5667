"""Importing a REAL-Colon folder, whole or partial. Importing it again adds what has since come."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np

from colonview.analysis.evaluation import listed
from colonview.domain.errors import ColonviewError
from colonview.domain.lesions import Box
from colonview.domain.recording import Part, Recording
from colonview.domain.scheme import FINDINGS, KINDS, READ, SEGMENTS
from colonview.domain.segments import true_runs
from colonview.domain.spans import Span
from colonview.domain.timetable import Frames, Timetable
from colonview.formats import real_colon
from colonview.formats.real_colon import PictureLabels
from colonview.formats.real_colon_download import (
    Annotations,
    Download,
    find_download,
    read_annotations,
    read_segments,
)
from colonview.media.opening import survey
from colonview.media.source import Survey
from colonview.services.editing import lay_over
from colonview.services.protocols import BENCHMARK_VIDEOS
from colonview.services.recordings import NOMINAL_RATES, Progress
from colonview.services.workspace import Workspace

AUTHOR = "REAL-Colon"


@dataclass
class _Found:
    """All that the folder holds of one video."""

    name: str
    folder: Path | None = None
    pictures: Survey | None = None
    labels: PictureLabels | None = None
    annotations: Annotations = field(default_factory=Annotations)

    @property
    def numbers(self) -> Frames:
        if self.pictures and self.pictures.numbers is not None:
            return self.pictures.numbers
        labelled = self.labels.numbers if self.labels else ()
        return np.union1d(labelled, self.annotations.numbers + self.annotations.damaged).astype(
            np.int64
        )


def import_download(
    workspace: Workspace, folder: Path, only: str | None, progress: Progress
) -> tuple[dict[Recording, list[Span]], list[str]]:
    """The spans that came, and notes. Everything is read before anything is stored."""
    download, notes = find_download(folder.resolve()), list[str]()
    names = sorted(name for name in download.videos if only in (None, name))
    if download.packed:
        notes.append(f"Still to be extracted: {listed(download.packed)}.")

    def report(number: int, share: float) -> None:
        progress(names[number], (number + share) / len(names))

    found = [
        _read(workspace, download, name, notes, partial(report, n)) for n, name in enumerate(names)
    ]
    if not (found := [each for each in found if len(each.numbers)]):
        problem = f"{folder.name} holds no REAL-Colon frames, boxes or segment CSVs"
        raise ColonviewError(" ".join([f"{problem} of {only}." if only else f"{problem}.", *notes]))
    with workspace.database.transaction():
        spans = {}
        for each in found:
            recording = _recording(workspace, download, each, notes)
            spans[recording] = _store(workspace, recording, each, notes)
        _fill_in_details(workspace, download)
        had = {each: _has_imported_segments(workspace, each) for each in spans}
        # Segments that came before may since have been corrected.
        fresh = {r: [s for s in spans[r] if s.track != SEGMENTS or not had[r]] for r in spans}
        lay_over(workspace, fresh, f"Import {folder.name}")
    for note, among in (
        ("No pictures yet", [r for r in spans if not r.parts]),
        (
            "No frame rate without video_info.csv",
            [r for r in spans if not (r.duration or download.rate_of(r.name))],
        ),
        ("The segments of an earlier import were kept", [r for r in spans if had[r]]),
    ):
        if among:
            notes.append(f"{note}: {listed([each.name for each in among])}.")
    return spans, notes


def _read(
    workspace: Workspace,
    download: Download,
    name: str,
    notes: list[str],
    progress: Callable[[float], None],
) -> _Found:
    video, found = download.videos[name], _Found(name)
    progress(0)
    if video.segments:
        table = read_segments(video.segments)
        real_colon.video_of(table)
        found.labels = real_colon.read_pictures(table, workspace.scheme(KINDS[0]))
    if video.pictures:
        try:
            found.pictures = survey(video.pictures, workspace.cache, None, 1, progress)
            found.folder = video.pictures
        except ColonviewError as error:
            notes.append(str(error))
        if found.pictures and (np.diff(found.numbers, prepend=-1) <= 0).any():
            raise ColonviewError(f"The pictures in {video.pictures.name} need a number each.")
    if video.annotations:
        found.annotations = read_annotations(video.annotations, progress)
        if damaged := found.annotations.damaged:
            notes.append(
                f"Damaged box files of {name} were left out: {listed([*map(str, damaged)])}."
            )
    return found


def _recording(
    workspace: Workspace, download: Download, found: _Found, notes: list[str]
) -> Recording:
    """The project's recording of that name, given its pictures if they fit; or else a new one."""
    store, numbers = workspace.recordings, found.numbers
    pictures, parts = found.pictures, tuple[Part, ...]()
    if pictures and found.folder:
        parts = (Part(found.folder, pictures.fingerprint),)
    width, height = pictures.size if pictures else (0, 0)
    name = found.name.casefold()
    for known in store.all():
        if real_colon.file_stem(known.name).casefold() == name or (parts and known.parts == parts):
            if not parts or known.parts == parts:
                return known
            if not np.array_equal(store.picture_numbers(known), numbers):
                notes.append(
                    f"{known.name} now has other frames than in the project; to use them, "
                    "remove that recording and import again."
                )
                return known
            known = replace(known, parts=parts, width=width, height=height)
            store.update(known)
            return known
    timetable = _timetable(numbers, download.rate_of(found.name))
    recording = Recording(
        id=0,
        name=found.name,
        kind=KINDS[0],
        patient=found.name,
        centre=found.name[:3] if found.name in BENCHMARK_VIDEOS else "",
        parts=parts,
        frame_count=len(numbers),
        width=width,
        height=height,
        duration=timetable.duration if timetable.known else None,
    )
    return store.add(recording, timetable, numbers)


def _timetable(numbers: Frames, rate: Fraction | None) -> Timetable:
    """A missing picture leaves the one before it on screen, so that later times stay true."""
    tick = 1 / Fraction(rate or NOMINAL_RATES[KINDS[0]])
    return Timetable.from_ticks(np.append(numbers, numbers[-1] + 1), tick, known=rate is not None)


def _store(
    workspace: Workspace, recording: Recording, found: _Found, notes: list[str]
) -> list[Span]:
    """Keep the boxes, and give the spans."""
    numbers = workspace.recordings.picture_numbers(recording)
    frame_of = {number: frame for frame, number in enumerate(numbers.tolist())}
    spans = list(found.labels.spans(numbers)) if found.labels else []
    if found.labels and (lacking := len(np.setdiff1d(found.labels.numbers, numbers))):
        notes.append(f"{recording.name} lacks {lacking:,} of the pictures that its CSV lists.")
    boxes: list[Box] = [
        b._replace(frame=frame_of[b.frame]) for b in found.annotations.boxes if b.frame in frame_of
    ]
    workspace.lesions.add_boxes(recording.id, boxes)
    for lesion in dict.fromkeys(box.lesion for box in boxes):
        seen = np.isin(np.arange(len(numbers)), [b.frame for b in boxes if b.lesion == lesion])
        spans += [Span(*run, "polyp", FINDINGS, lesion=lesion) for run in true_runs(seen)]
    spans += [
        Span(*run, READ, READ) for run in true_runs(np.isin(numbers, found.annotations.numbers))
    ]
    author = AUTHOR if recording.name in BENCHMARK_VIDEOS else ""
    return [replace(span, author=author) for span in spans]


def _fill_in_details(workspace: Workspace, download: Download) -> None:
    for recording in workspace.recordings.all():
        workspace.lesions.set_details(recording.id, download.lesions.get(recording.name, {}))
        if details := download.details.get(recording.name):
            facts = {k: v for k, v in details.items() if v and k not in ("fps", "num_frames")}
            workspace.recordings.add_facts(recording, facts)
        if recording.duration is None and (rate := download.rate_of(recording.name)):
            numbers = workspace.recordings.picture_numbers(recording)
            workspace.recordings.set_timetable(recording, _timetable(numbers, rate))


def _has_imported_segments(workspace: Workspace, recording: Recording) -> bool:
    return any(span.author == AUTHOR for span in workspace.segments(recording).spans)
