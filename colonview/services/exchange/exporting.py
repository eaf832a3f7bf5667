"""Labels and predictions as files, which appear together or not at all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from colonview.analysis.provenance import listed
from colonview.analysis.splits import same_people
from colonview.domain.errors import ColonviewError
from colonview.domain.files import write_together
from colonview.domain.recording import Recording
from colonview.domain.scheme import TRACKS
from colonview.formats import cvat, elan, frames, label_studio, ms_tcn, real_colon, spans, webvtt
from colonview.formats.subject import Labelled, file_stem
from colonview.formats.tables.csv_writing import csv_chunks
from colonview.services.exchange.export_formats import FORMATS, limits_of
from colonview.services.exchange.subjects import subject_of
from colonview.services.exchange.transfer import Transfer
from colonview.services.jobs.predicting import start_export_of_features
from colonview.services.models.predictions import load_prediction, predicted_recordings
from colonview.services.progress import Progress, no_progress
from colonview.services.recordings.adding import check_rate
from colonview.services.workspace import Workspace
from colonview.store.history import DONE
from colonview.store.labels import REFERENCE

Files = Iterable[tuple[Path, Iterable[bytes]]]
_FOLDS = 5


@dataclass(frozen=True)
class Export:
    format: str = "spans"
    recording: str | None = None
    prediction: str | None = None
    reader: str = REFERENCE
    reviewed: bool = False
    """Only recordings that are reviewed or signed."""
    rate: float | None = None
    """Rows a second, for a format that has a row a frame. With none, every frame."""
    pseudonyms: bool = False
    features: bool = True

    def table(self, workspace: Workspace) -> pd.DataFrame:
        if self.format not in ("spans", "frames", "real-colon"):
            raise ColonviewError(
                f"The tables are spans, frames and real-colon, not '{self.format}'."
            )
        everything = self._gather(workspace, self._recordings(workspace))
        return pd.concat(self._tables(everything), ignore_index=True)

    def run(self, workspace: Workspace, path: Path, progress: Progress = no_progress) -> Transfer:
        if (name := self.format.lower().replace("_", "-")) not in FORMATS:
            raise ColonviewError(
                f"'{name}' cannot be exported; the formats are {', '.join(FORMATS)}."
            )
        if self.rate is not None and not FORMATS[name].sampled:
            raise ColonviewError(f"Format {name} has no rate; frames and ms-tcn do.")
        check_rate(self.rate)
        wanted, recordings = replace(self, format=name), self._recordings(workspace)
        everything = self._gather(workspace, recordings, progress)
        written = write_together(_checked(workspace, wanted._files(path, everything, recordings)))
        notes, job = wanted._notes(everything), ""
        if self.pseudonyms and path.is_dir():
            files = (each for each in path.rglob("[!.]*") if each.is_file() and each not in written)
            if other := next((each for each in files if not each.name.startswith("case-")), None):
                notes.insert(
                    0,
                    f"Other files there, such as {other.name}, may name patients.",
                )
        if name == "ms-tcn" and self.features:
            targets = {
                each: path.resolve()
                / ms_tcn.FEATURES
                / f"{ms_tcn.identity(named.subject.recording.name)}.npy"
                for each, named in zip(recordings, everything, strict=True)
                if each.parts
            }
            job = start_export_of_features(workspace, targets, self.rate) if targets else ""
            if bare := [each.name for each in recordings if not each.parts]:
                notes.append(f"Without pictures, there are no features for {listed(bare)}.")
        rowed = FORMATS[name].sampled or name == "real-colon"
        count = sum(len(each.frames if rowed else each.spans) for each in everything)
        return Transfer(
            name, count, [r.name for r in recordings], notes, "row" if rowed else "span", job
        )

    def _recordings(self, workspace: Workspace) -> list[Recording]:
        if self.prediction and self.reader:
            raise ColonviewError("Export either a prediction or a second reader's labels.")
        if self.recording is not None:
            recordings = [workspace.recording(self.recording)]
        elif self.prediction:
            recordings = predicted_recordings(workspace, self.prediction)
        elif not (recordings := workspace.recordings.all()):
            raise ColonviewError("The project has no recordings yet.")
        if not (
            recordings := [r for r in recordings if not self.reviewed or workspace.stage(r) in DONE]
        ):
            raise ColonviewError("None of those recordings is reviewed or signed.")
        return recordings

    def _gather(
        self,
        workspace: Workspace,
        recordings: Sequence[Recording],
        progress: Progress = no_progress,
    ) -> list[Labelled]:
        everything, pseudonyms = [], workspace.recordings.pseudonyms()
        for number, each in enumerate(recordings):
            progress(each.name, number / len(recordings))
            subject, prediction, rows = (
                subject_of(workspace, each),
                None,
                np.arange(each.frame_count),
            )
            if self.prediction:
                prediction = load_prediction(workspace, self.prediction, each)
                marks = [
                    replace(s, author=self.prediction) for s in prediction.spans(subject.scheme)
                ]
                rows = prediction.answered if self.format == "frames" else rows
            else:
                marks = list(workspace.segments(each, self.reader).joined().spans)
                marks += [
                    s for track in TRACKS[1:] for s in workspace.spans(each, track, self.reader)
                ]
            if self.rate is not None:
                if not subject.timetable.known:
                    raise ColonviewError(
                        f"{each.name} has no known frame rate, so export every frame."
                    )
                rows = np.intersect1d(rows, subject.timetable.sample(self.rate))
            if self.pseudonyms:
                subject = replace(
                    subject, recording=replace(each, name=pseudonyms[each.id], parts=())
                )
                marks = [replace(span, author="") for span in marks]
            everything.append(Labelled(subject, marks, rows, prediction))
        return everything

    def _tables(self, everything: Sequence[Labelled]) -> Iterator[pd.DataFrame]:
        if self.format == "real-colon":
            return map(real_colon.table_of, everything)
        labels = {
            name: None for each in everything if each.prediction for name in each.prediction.labels
        }
        tables = (
            spans.table_of(each) if self.format == "spans" else frames.table_of(each, list(labels))
            for each in everything
        )
        if any(each.subject.recording.stills for each in everything):
            return (table if "picture" in table else table.assign(picture="") for table in tables)
        return tables

    def _files(self, path: Path, everything: list[Labelled], recordings: list[Recording]) -> Files:
        form, suffix = FORMATS[self.format], path.suffix.lower()
        if self.format == "ms-tcn":
            _check_distinct(ms_tcn.identity(each.subject.recording.name) for each in everything)
            made = ms_tcn.files_of(everything, _folds(recordings, everything))
            return ((path / name, [content]) for name, content in made.items())
        if form.apiece:
            stems = [path / file_stem(each.subject.recording.name) for each in everything]
            if suffix in form.suffixes or path.is_file():
                if len(everything) > 1:
                    raise ColonviewError(
                        f"{self.format} writes a file for each recording, so name a folder."
                    )
                return _named(path, self._apiece(everything[0]))
            _check_distinct(map(str, stems))
            pairs = zip(stems, everything, strict=True)
            return (
                f
                for stem, each in pairs
                for f in _named(Path(f"{stem}{form.suffixes[0]}"), self._apiece(each))
            )
        if self.format == "label-studio":
            return _named(path, label_studio.files_of(everything))
        if suffix not in (".xlsx", ".json"):
            return [(path, csv_chunks(self._tables(everything)))]
        if self.format != "spans":
            raise ColonviewError(f"Format {self.format} is written only as CSV.")
        table = pd.concat(self._tables(everything))
        if suffix == ".json":
            return [(path, [spans.json_bytes(table)])]
        from colonview.formats.tables.workbook import workbook_bytes

        return [(path, [workbook_bytes(table, "spans")])]

    def _apiece(self, labelled: Labelled) -> dict[str, bytes]:
        if self.format == "real-colon":
            return {".csv": b"".join(csv_chunks([real_colon.table_of(labelled)]))}
        return dict({"cvat": cvat, "elan": elan, "webvtt": webvtt}[self.format].files_of(labelled))

    def _notes(self, everything: Sequence[Labelled]) -> list[str]:
        notes = [limits_of(self.format, bool(self.prediction))]
        if self.rate is not None:
            notes.append(f"At {self.rate:g} rows a second, transitions are only that exact.")
        if coarse := [
            e.subject.recording.name for e in everything if e.prediction and e.prediction.coarse
        ]:
            notes.append(f"The prediction is still only a coarse one for {listed(coarse)}.")
        if self.format == "label-studio":
            notes.append("Paste the .interface.txt file beside it into the labelling interface.")
            if uneven := [each.subject.recording.name for each in everything if _is_uneven(each)]:
                notes.append(
                    f"Label Studio will show other pictures than ours for {listed(uneven)}."
                )
        return list(filter(None, notes))


def _named(path: Path, made: dict[str, bytes]) -> Files:
    """The first takes the path itself, and the others its stem with their own endings."""
    for number, (ending, content) in enumerate(made.items()):
        yield path.with_name(path.stem + ending) if number else path, [content]


def _checked(workspace: Workspace, files: Files) -> Files:
    for path, chunks in files:
        workspace.check_writable(path)
        yield path, chunks


def _check_distinct(names: Iterable[str]) -> None:
    if len(folded := [name.casefold() for name in names]) > len(set(folded)):
        raise ColonviewError("Two recordings would get the same file name; rename one.")


def _folds(
    recordings: Sequence[Recording], everything: Sequence[Labelled]
) -> list[dict[str, bool]]:
    """By patient, and of the recordings that have segments. One patient alone only trains."""
    pairs = [
        (r, each) for r, each in zip(recordings, everything, strict=True) if each.segments.spans
    ]
    people = sorted(map(sorted, same_people([recording for recording, _ in pairs])))
    turns = {name: number % _FOLDS for number, names in enumerate(people) for name in names}
    return [
        {
            each.subject.recording.name: turns[r.patient] == fold and len(people) > 1
            for r, each in pairs
        }
        for fold in range(min(_FOLDS, len(people)))
    ]


def _is_uneven(labelled: Labelled) -> bool:
    """Whether some frame's time is over half a frame from where a constant rate would put it."""
    timetable = labelled.subject.timetable
    even = np.linspace(0, timetable.duration, timetable.frame_count + 1)
    return bool(np.abs(timetable.edges - even).max() > even[1] / 2)
