"""Clips and stills that show the endoscope's field alone, under a pseudonym."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from colonview.domain.coverage import covered
from colonview.domain.errors import ColonviewError
from colonview.domain.field import Field
from colonview.domain.files import replacing
from colonview.domain.pictures import Picture
from colonview.domain.recording import Recording
from colonview.domain.review_status import REFERENCE
from colonview.domain.scheme import FINDINGS, SEGMENTS, TRACKS
from colonview.domain.segments import Segments
from colonview.domain.spans import FrameRange, Span
from colonview.domain.timestamps import Frames, Timestamps
from colonview.domain.words import counted
from colonview.media.source import Reader
from colonview.services.exchange.outgoing import labels_to_export, nameless
from colonview.services.labels.viewing import by_source
from colonview.services.models.predictions import usual_prediction
from colonview.services.progress import Progress, no_progress
from colonview.services.workspace import Workspace

CAUTION = (
    "A person must still watch each file before it is shared: text written over the field, or a "
    "view outside the patient that nobody has labelled, would still show."
)
MARGIN_SECONDS = 2
"""Before and after a finding, in its clip."""
_TILES, _TILE_WIDTH = (4, 3), 240


class Share:
    """Of a range; or of a segment, with all its visits in one clip; or else of every finding."""

    def __init__(
        self,
        workspace: Workspace,
        recording: Recording,
        what: FrameRange | str | None,
        *,
        stills: bool = False,
    ) -> None:
        recording.check_is_examination()
        if not recording.parts:
            raise ColonviewError(f"{recording.name} has no pictures.")
        self._workspace, self._recording, self._stills = workspace, recording, stills
        self._timestamps, count = workspace.timestamps(recording), recording.frame_count
        self.pseudonym = workspace.recordings.pseudonyms()[recording.id]
        labels, guess = (
            workspace.segments(recording).joined(),
            usual_prediction(workspace, recording),
        )
        self._spans = [
            *labels.spans,
            *(s for t in TRACKS[1:] for s in workspace.spans(recording, t)),
        ]
        course = labels.over(guess[1].segments if guess else None)
        scheme = workspace.scheme(recording.kind)
        inside = ~covered((s for s in course.spans if scheme.describe(s.label).out_of_body), count)
        wanted = [np.concatenate([np.arange(*r) for r in ranges]) for ranges in self._pieces(what)]
        self.clips = [kept for frames in wanted if len(kept := frames[inside[frames]])]
        """The frames of each file."""
        if not self.clips:
            raise ColonviewError("All of that is outside the patient, so nothing is left to share.")
        dropped = sum(map(len, wanted)) - sum(map(len, self.clips))
        if stills:
            self.clips = [frames[[len(frames) // 2]] for frames in self.clips]
        checked = (s for s in by_source(workspace, recording, labels.spans) if s.source.checked)
        known = (s for s in checked if s.label in scheme.classes or scheme.describe(s.label).phase)
        unlabelled = int((~covered(known, count))[np.concatenate(self.clips)].sum())
        self.notes = []
        if dropped:
            self.notes.append(f"Frames outside the patient that are left out: {dropped:,}.")
        if unlabelled:
            self.notes.append(f"Frames that no person has labelled as inside: {unlabelled:,}.")
        if recording.field is None:
            self.notes.append("The field is the whole picture, so nothing is blacked out.")
        field = recording.field or Field(0, 0, *recording.size)
        self._mask = np.zeros((recording.height, recording.width, 3), np.uint8)
        self._mask[field.top : field.bottom, field.left : field.right][field.mask(*field.size)] = (
            255
        )

    def describe(self) -> str:
        count, frames = len(self.clips), sum(map(len, self.clips))
        files = counted(count, "still" if self._stills else "clip")
        if not self._stills:
            files += f" of {frames:,} frames in all" if count > 1 else f" of {frames:,} frames"
        return " ".join([f"{files}, named {self.pseudonym}.", *self.notes])

    def preview(self) -> Picture:
        """Frames from first to last, as they would be written."""
        frames, (columns, rows) = np.concatenate(self.clips), _TILES
        places = np.unique(np.linspace(0, len(frames) - 1, columns * rows).round().astype(int))
        size = _TILE_WIDTH, _TILE_WIDTH * self._recording.height // self._recording.width
        sheet = Image.new(
            "RGB", (columns * (size[0] + 2), -(-len(places) // columns) * (size[1] + 2)), "#444"
        )
        with closing(self._workspace.reader(self._recording)) as reader:
            for number, picture in enumerate(self._pictures(reader, frames[places])):
                row, column = divmod(number, columns)
                corner = column * (size[0] + 2) + 1, row * (size[1] + 2) + 1
                sheet.paste(Image.fromarray(picture).resize(size), corner)
        return np.array(sheet)

    def write(self, folder: Path, progress: Progress = no_progress) -> list[Path]:
        """The files, and their labels in format `spans`. They appear together or not at all."""
        from colonview.formats.recording_info import Labelled, RecordingInfo
        from colonview.formats.spans import table_of
        from colonview.formats.tables.csv_writing import csv_chunks
        from colonview.media.clip_writing import write_clip

        scheme, tables, paths = self._workspace.scheme(self._recording.kind), [], []
        stem, total, done = self._free_stem(folder), sum(map(len, self.clips)), count()

        def reported(pictures: Iterator[Picture]) -> Iterator[Picture]:
            for picture in pictures:
                progress(stem, next(done) / total)
                yield picture

        with ExitStack() as pending, closing(self._workspace.reader(self._recording)) as reader:
            for number, frames in enumerate(self.clips, 1):
                paths.append(folder / f"{stem}{number}.{'png' if self._stills else 'mp4'}")
                scratch = pending.enter_context(replacing(paths[-1]))
                pictures = reported(self._pictures(reader, frames))
                lengths = np.diff(self._timestamps.edges)[frames]
                timestamps = Timestamps(np.cumsum(np.append(0, lengths)), self._timestamps.known)
                if self._stills:
                    Image.fromarray(next(pictures)).save(scratch, "PNG")
                else:
                    write_clip(scratch, pictures, self._recording.size, timestamps)
                named = replace(self._recording, name=paths[-1].stem)
                info = RecordingInfo(named, timestamps, scheme, frames)
                tables.append(table_of(Labelled(info, self._renumbered(frames), frames)))
            paths.append(folder / f"{stem}labels.csv")
            pending.enter_context(replacing(paths[-1])).write_bytes(b"".join(csv_chunks(tables)))
        return paths

    def _free_stem(self, folder: Path) -> str:
        """An earlier share of this recording in the same folder stays as it is."""
        stems = (f"{self.pseudonym}-v{n}-" if n > 1 else f"{self.pseudonym}-" for n in count(1))
        return next(stem for stem in stems if not (folder / f"{stem}labels.csv").exists())

    def _pieces(self, what: FrameRange | str | None) -> list[list[FrameRange]]:
        if isinstance(what, FrameRange):
            return [[what]]
        scheme = self._workspace.scheme(self._recording.kind)
        label = scheme.label(what) if what else None
        spans = [
            s for s in self._spans if (s.label == label.name if label else s.track == FINDINGS)
        ]
        if not spans:
            raise ColonviewError(
                f"{self._recording.name} has no {label.name if label else 'finding'} labelled."
            )
        if label and label.track == SEGMENTS:
            return [[s.frames] for s in spans] if self._stills else [[s.frames for s in spans]]
        reach, shifted = (0 if self._stills else MARGIN_SECONDS), self._timestamps.shifted
        return [[FrameRange(shifted(s.start, -reach), shifted(s.last, reach) + 1)] for s in spans]

    def _pictures(self, reader: Reader, frames: Frames) -> Iterator[Picture]:
        return (reader.read(frame) & self._mask for frame in frames.tolist())

    def _renumbered(self, frames: Frames) -> list[Span]:
        spans = labels_to_export(self._workspace, self._recording, REFERENCE, sourced=True)
        edges = np.searchsorted(frames, [span.frames for span in spans]).tolist()
        moved = [
            replace(nameless(span), start=start, stop=stop)
            for span, (start, stop) in zip(spans, edges, strict=True)
            if start < stop
        ]
        segments = Segments(len(frames)).paint(span for span in moved if span.track == SEGMENTS)
        parts = (part for span in segments.spans for part in span.by_source())
        return [*parts, *(span for span in moved if span.track != SEGMENTS)]
