"""Labels and predictions from files. All is read, and can be shown, before anything is stored."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from colonview.domain.errors import ColonviewError
from colonview.domain.prediction import Prediction
from colonview.domain.recording import Recording
from colonview.domain.scheme import READ, SEGMENTS, TRACKS
from colonview.domain.segments import NO_CLASS, Segments
from colonview.domain.spans import Span
from colonview.formats import ms_tcn, recognising
from colonview.formats.intake import CLOCKS, Choices, Intake
from colonview.formats.subject import Subject
from colonview.services.exchange.capsule_sets import DATA_SETS, DataSetImport, find_label_files
from colonview.services.exchange.real_colon import import_download
from colonview.services.exchange.subjects import Subjects
from colonview.services.exchange.transfer import NOTHING_NEW, Transfer
from colonview.services.labels.editing import lay_over
from colonview.services.models.current import checked_name
from colonview.services.models.starters import all_models
from colonview.services.progress import Progress, no_progress
from colonview.services.recordings.adding import check_rate
from colonview.services.sheet import Cell, Sheet
from colonview.services.workspace import Workspace
from colonview.store.history import DONE
from colonview.store.labels import REFERENCE

FORMATS = (*recognising.FORMATS, *DATA_SETS)


@dataclass(frozen=True)
class Import:
    path: Path
    format: str | None = None
    recording: str | None = None
    as_prediction: str | None = None
    reader: str = REFERENCE
    choices: Choices = field(default_factory=Choices)

    def preview(self, workspace: Workspace) -> Sheet:
        """What would change. An `ObstacleError` says which choices are needed first."""
        wanted = self._checked(workspace)
        if whole := wanted._data_set():
            advice = "A data set adds the recordings that the project lacks, and has no preview."
            return Sheet(f"Recognised as '{whole[0]}'", notes=[advice])
        name, intake, _ = wanted._read(workspace)
        rows = [wanted._effect(workspace, each, spans) for each, spans in intake.spans.items()]
        rows += [
            {"recording": each.recording.name, "predicted frames": len(prediction.frames)}
            for each, prediction in intake.predictions.items()
        ]
        if wanted.as_prediction in workspace.predictions.names():
            intake.note(f"It replaces the prediction '{wanted.as_prediction}' for these.")
        return Sheet(f"Recognised as '{name}'", rows, intake.notes)

    def run(self, workspace: Workspace, progress: Progress = no_progress) -> Transfer:
        """Labels arrive as one edit, so one undo takes them back."""
        wanted = self._checked(workspace)
        if whole := wanted._data_set():
            return wanted._run_data_set(workspace, *whole, progress)
        name, intake, subjects = wanted._read(workspace)
        with workspace.database.transaction():
            recordings = {each: each.recording for each in (*intake.spans, *intake.predictions)}
            for each in subjects.invented:
                recordings[each] = workspace.recordings.add(each.recording, each.timetable, None)
            spans = {recordings[each]: given for each, given in intake.spans.items()}
            if wanted.as_prediction is None and not wanted._lay(workspace, spans):
                intake.note(NOTHING_NEW)
        if wanted.as_prediction is not None:
            wanted._guess(workspace, spans)
            for each, prediction in intake.predictions.items():
                workspace.predictions.save(wanted.as_prediction, recordings[each].id, prediction)
        if subjects.invented:
            intake.note(f"Added without pictures: {len(subjects.invented):,}.")
        unit = "row" if name in recognising.TABLES and name != "cas-colon" else "span"
        return Transfer(
            name, intake.rows, [r.name for r in recordings.values()], intake.notes, unit
        )

    def _checked(self, workspace: Workspace) -> "Import":
        name, guess = self.format and self.format.lower().replace("_", "-"), self.as_prediction
        if name not in (None, *FORMATS):
            raise ColonviewError(
                f"'{name}' cannot be imported; the formats are {', '.join(FORMATS)}."
            )
        if not self.path.exists():
            raise ColonviewError(f"{self.path} does not exist.")
        if self.choices.clock not in ("", *CLOCKS):
            raise ColonviewError(f"The clock is {' or '.join(CLOCKS)}, not '{self.choices.clock}'.")
        check_rate(self.choices.fps)
        if guess is not None:
            if self.reader:
                raise ColonviewError("A file is either a prediction or a second reader's labels.")
            if (guess := checked_name(guess)) in (card.name for card in all_models(workspace)):
                raise ColonviewError(f"'{guess}' is a model's name; give the prediction another.")
        return replace(self, format=name, as_prediction=guess)

    def _data_set(self) -> tuple[str, list[Path]] | None:
        path, name = self.path, self.format
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xml", ".eaf") or ms_tcn.label_files(path):
            return None
        if found := find_label_files(path, name):
            return found
        other = name != "real-colon" and (name or recognising.xml_files(path))
        whole = path.is_dir() and not other and not recognising.our_segment_files(path)
        return ("real-colon", []) if whole else None

    def _run_data_set(
        self, workspace: Workspace, name: str, files: list[Path], progress: Progress
    ) -> Transfer:
        if not files:
            if self.as_prediction is not None or self.reader:
                raise ColonviewError(
                    "A folder is imported as the reference; all else, file by file."
                )
            return Transfer.of_spans(
                name, *import_download(workspace, self.path, self.recording, progress)
            )
        data_set = DataSetImport(workspace, name, files, progress)
        if self.as_prediction is not None:
            self._guess(workspace, came := data_set.as_spans(self.recording))
        elif self.reader:
            self._lay(workspace, came := data_set.as_spans(self.recording))
        else:
            came = data_set.as_labels(self.recording, f"Import {self.path.name}")
        return Transfer.of_spans(name, came, data_set.notes)

    def _read(self, workspace: Workspace) -> tuple[str, Intake, Subjects]:
        subjects = Subjects(workspace)
        chosen = (
            None if self.recording is None else subjects.of(workspace.recording(self.recording))
        )
        intake = Intake(
            subjects.find, subjects.invent, chosen, self.choices, self.as_prediction is not None
        )
        name, read = recognising.recognise(self.path, self.format)
        read(intake)
        intake.finish()
        if not (intake.spans or intake.predictions):
            whose = f" for {self.recording}" * bool(self.recording)
            raise ColonviewError(
                " ".join([f"{self.path.name} has no labels{whose}.", *intake.notes])
            )
        return name, intake, subjects

    def _lay(self, workspace: Workspace, spans: dict[Recording, list[Span]]) -> bool:
        return bool(lay_over(workspace, spans, f"Import {self.path.name}", reader=self.reader))

    def _guess(self, workspace: Workspace, spans: dict[Recording, list[Span]]) -> None:
        for each, given in spans.items():
            guess = Prediction.from_spans(each.frame_count, [s for s in given if s.track != READ])
            workspace.predictions.save(self.as_prediction or "", each.id, guess)

    def _effect(self, workspace: Workspace, subject: Subject, spans: list[Span]) -> dict[str, Cell]:
        recording = subject.recording
        if self.as_prediction is not None:
            return {"recording": recording.name, "predicted spans": len(spans)}
        before = workspace.segments(recording, self.reader)
        after = Segments(recording.frame_count, tuple(s for s in spans if s.track == SEGMENTS))
        names = list({span.label for span in (*before.spans, *after.spans)})
        old, new = before.classes(names), after.classes(names)
        changed = (new != NO_CLASS) & (new != old)
        there = {
            (s.frames, s.label)
            for t in TRACKS[1:]
            for s in workspace.spans(recording, t, self.reader)
        }
        others = {(span.frames, span.label) for span in spans if span.track != SEGMENTS} - there
        closed = (
            workspace.stage(recording) in DONE and not self.reader and (others or changed.any())
        )
        return {
            "recording": recording.name,
            "frames labelled": int(np.sum(changed & (old == NO_CLASS))),
            "frames relabelled": int(np.sum(changed & (old != NO_CLASS))),
            "other spans added": len(others),
            "": "added without pictures" if recording.id < 0 else "reopened" * bool(closed),
        }
