"""Importing Galar and Kvasir-Capsule. A study that the project lacks is added, pictures or not."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from colonview.analysis.provenance import listed
from colonview.domain.errors import ColonviewError
from colonview.domain.recording import Recording
from colonview.domain.scheme import CAPSULE
from colonview.domain.spans import Span
from colonview.domain.timetable import Frames, Timetable
from colonview.formats import galar, kvasir_capsule
from colonview.formats.documents import read_json
from colonview.formats.label_studio import is_ours as is_label_studio
from colonview.formats.numbered import NumberedLabels
from colonview.formats.tables.delimited import find_header, read_table
from colonview.media.source import VIDEO_SUFFIXES
from colonview.services.labels.editing import lay_over
from colonview.services.progress import Progress
from colonview.services.recordings.adding import NOMINAL_RATES, Details, add_recordings
from colonview.services.recordings.catalogue import checked_recording_name
from colonview.services.workspace import Workspace

DATA_SETS: dict[str, ModuleType] = {"galar": galar, "kvasir-capsule": kvasir_capsule}


def find_label_files(path: Path, format_name: str | None) -> tuple[str, list[Path]] | None:
    """The data set that a file, or a folder and those in it, belong to, with its label files."""
    names = [name for name in DATA_SETS if format_name in (None, name)]
    if "galar" in names and path.is_file() and path.suffix.lower() == ".json":
        document = read_json(path)
        likely = isinstance(document, dict) and not is_label_studio(document)
        return ("galar", [path]) if format_name or likely else None
    files = [path] if path.is_file() else _tables_in(path)
    for name in names:
        module = DATA_SETS[name]
        if ours := [f for f in files if _is_table_of(f, module, alone=f == path)]:
            return name, ours
    if format_name in DATA_SETS:
        needs = DATA_SETS[format_name].NEEDS
        raise ColonviewError(f"{path.name} holds no table with the columns {needs}.")
    return None


class DataSetImport:
    """Every file is read before anything is stored."""

    def __init__(
        self, workspace: Workspace, format_name: str, files: Sequence[Path], progress: Progress
    ) -> None:
        self._workspace, self._module, self._progress = workspace, DATA_SETS[format_name], progress
        self._remarks: dict[str, list[str]] = {}
        self._studies: list[tuple[NumberedLabels, Path]] = []
        scheme = workspace.scheme(CAPSULE)
        for number, file in enumerate(files):
            progress(file.name, number / len(files))
            if header := file.suffix.lower() != ".json" and find_header(
                file, self._module.HEADINGS, self._module.suffices
            ):
                studies = self._module.read_studies(read_table(header), scheme)
            else:
                studies = galar.read_events(file, scheme)
            self._studies += [(study, file.resolve().parent) for study in studies]
        names = [_plain(study.name) for study, _ in self._studies]
        if not names:
            raise ColonviewError(f"{files[0].name} holds no labels.")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ColonviewError(f"Study {twice[0]} is there twice; keep one.")

    @property
    def notes(self) -> list[str]:
        return [f"{what}: {listed(which)}." for what, which in self._remarks.items()]

    def as_labels(self, only: str | None, summary: str) -> dict[Recording, list[Span]]:
        workspace, spans = self._workspace, {}
        self._keep_to(only)
        for number, (study, folder) in enumerate(() if only else self._studies):
            self._progress(study.name, number / len(self._studies))
            self._add_pictures(study, folder)
        with workspace.database.transaction():
            for study, _ in self._studies:
                recording = self._find(study, only) or self._add_without_pictures(study)
                came, boxes = study.on(self._numbers(study, recording))
                spans[recording] = [replace(span, author=self._module.AUTHOR) for span in came]
                workspace.boxes.add(recording.id, boxes)
                if not recording.parts:
                    self._remark("No pictures yet", recording.name)
            lay_over(workspace, spans, summary)
        return spans

    def as_spans(self, only: str | None) -> dict[Recording, list[Span]]:
        """For recordings that the project already has, without storing anything."""
        self._keep_to(only)
        spans = {}
        for study, _ in self._studies:
            recording = self._find(study, only) or self._workspace.recording(study.name)
            spans[recording] = study.on(self._numbers(study, recording))[0]
        return spans

    def _remark(self, what: str, which: str) -> None:
        self._remarks.setdefault(what, []).append(which)

    def _keep_to(self, only: str | None) -> None:
        """A chosen recording takes a file's one study, whatever it is called."""
        if only is not None and len(self._studies) > 1:
            chosen = self._workspace.recording(only)
            self._studies = [pair for pair in self._studies if _is(chosen, pair[0].name)][:1]
            if not self._studies:
                raise ColonviewError(
                    f"None of these studies is {chosen.name}, by name or pictures."
                )

    def _find(self, study: NumberedLabels, only: str | None) -> Recording | None:
        workspace = self._workspace
        found = [workspace.recording(only)] if only else workspace.recordings.all()
        found = [each for each in found if only or _is(each, study.name)]
        recording = min(found, key=lambda each: each.name != study.name, default=None)
        if recording and recording.kind != CAPSULE:
            raise ColonviewError(f"{recording.name} was not added as a capsule study.")
        return recording

    def _add_pictures(self, study: NumberedLabels, folder: Path) -> None:
        known = self._find(study, None)
        if (known and known.parts) or not (source := next(_sources(study.name, folder), None)):
            return
        details = Details(kind=CAPSULE, name=known.name if known else study.name)
        if add_recordings(self._workspace, [source], details).skipped:
            self._remark("Pictures that cannot be read or do not fit were left out", study.name)

    def _add_without_pictures(self, study: NumberedLabels) -> Recording:
        count = len(study.numbers)
        recording = Recording(
            id=0,
            name=checked_recording_name(study.name, ()),
            kind=CAPSULE,
            patient=study.name,
            centre="",
            parts=(),
            frame_count=count,
            width=0,
            height=0,
            duration=None,
        )
        timetable = Timetable.at_rate(count, NOMINAL_RATES[CAPSULE], known=False)
        return self._workspace.recordings.add(recording, timetable, study.numbers)

    def _numbers(self, study: NumberedLabels, recording: Recording) -> Frames:
        """What each of the recording's frames goes by in this file."""
        numbers = self._workspace.recordings.picture_numbers(recording)
        if len(numbers) == len(study.numbers) and (study.counted or not recording.parts):
            return study.numbers
        if not (lacking := study.lacking(numbers)):
            return numbers
        if study.counted or not np.isin(numbers, study.numbers).any():
            raise ColonviewError(
                f"The labels of {study.name} run from {study.numbers[0]} to {study.numbers[-1]}, "
                f"which does not fit the {len(numbers):,} pictures of {recording.name}, "
                f"numbered {numbers[0]} to {numbers[-1]}."
            )
        self._remark("Labelled pictures are missing", f"{lacking:,} of {recording.name}")
        return numbers


def _is_table_of(file: Path, module: ModuleType, alone: bool) -> bool:
    """In a folder, a table that cannot be read is left for a format that claims it."""
    try:
        return find_header(file, module.HEADINGS, module.suffices) is not None
    except ColonviewError:
        if alone or file.stem.isdigit():
            raise
        return False


def _plain(name: str) -> str:
    """Galar's study 7 is also written 007."""
    return name.casefold().lstrip("0") if name.isdigit() else name.casefold()


def _is(recording: Recording, study: str) -> bool:
    """By its name or its source's, or by pictures named as Kvasir-Capsule's are."""
    paths = [part.path for part in recording.parts]
    if _plain(study) in map(_plain, (recording.name, *(path.stem for path in paths))):
        return True
    if study.isdigit() or len(paths) != 1 or not paths[0].is_dir():
        return False
    with os.scandir(paths[0]) as entries:
        names = [entry.name for entry, _ in zip(entries, range(3), strict=False)]
    return any(name.startswith(f"{study}_") for name in names)


def _tables_in(folder: Path) -> list[Path]:
    folders = [folder, *(p for p in sorted(folder.glob("*")) if p.name.lower() == "labels")]
    tables = [f for each in folders for f in each.glob("[!.]*") if f.suffix.lower() == ".csv"]
    return sorted(tables, key=lambda file: (len(file.name), file.name))


def _sources(study: str, folder: Path) -> Iterator[Path]:
    """A picture folder or a video of that name, where the two data sets keep them."""
    places = [folder, folder / "labelled_videos"]
    places += [folder.parent] * (folder.name.lower() == "labels")
    for path in (path for place in places for path in sorted(place.glob("*"))):
        if _plain(path.stem) == _plain(study) and (
            path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES
        ):
            yield path
