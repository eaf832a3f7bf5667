"""Erasing a patient from every file that a project keeps."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from colonview.domain.errors import ColonviewError, DamagedProjectError
from colonview.domain.files import read_json, write_json
from colonview.domain.people import patient_key
from colonview.domain.recording import Recording
from colonview.domain.splits import TEST
from colonview.domain.words import listed
from colonview.services.jobs.running import Jobs
from colonview.services.models.encoders import own_encoders, pretrained_on
from colonview.services.project.sweeping import sweep_cache
from colonview.services.recordings.removing import delete_fetched
from colonview.services.workspace import OWN_FILES, Workspace
from colonview.store import packs
from colonview.store.database import BACKUPS
from colonview.store.erasing import Stored, purge, recordings_in
from colonview.tasks.model_card import CARD_FILE, LABELS_FILE

ERASED = "(erased)"
_NAMING_KEYS = ("name", "recording", "trained_on", "validated_on")
_MOST_SEARCHED = 50_000_000
"""Bytes of a user's own file."""


class Erasure:
    """It reaches recordings that were removed or renamed, through the backups and the jobs."""

    def __init__(self, workspace: Workspace, patient: str) -> None:
        self._workspace, self._jobs, self.patient = workspace, Jobs(workspace), patient.strip()
        self._jobs.collect()
        everyone, pseudonyms = workspace.recordings.all(), workspace.recordings.pseudonyms()
        self.recordings = [each for each in everyone if self._is_patient(each.patient)]
        self._kept = {pseudonyms[r.id]: r for r in everyone if not self._is_patient(r.patient)}
        stored = [each for file in self._databases() for each in self._read(file)]
        latest = {each.pseudonym: each.recording for each in stored}
        self._others = {n: each for n, each in latest.items() if not self._is_patient(each.patient)}
        """With those that were removed. The last patient that a recording was given counts."""
        self._stored = [each for each in stored if each.pseudonym not in self._others]
        self._traces = [each.recording for each in self._stored]
        specs = self._jobs.specs()
        self._traces += filter(self._is_theirs, {r for s in specs.values() for r in s.recordings})
        cards = [card for card in workspace.models.all() if not card.starter]
        named = {
            card.id
            for card in cards
            for fold in card.folds
            if any(
                self._is_patient(n) for s, own in fold.patients.items() if s != TEST for n in own
            )
        }
        if not (self._traces or named):
            raise ColonviewError(f"The project has no trace of a patient '{self.patient}'.")
        marks = {mark for each in self._traces for mark in each.fingerprints}
        self.models = [
            card.name
            for card in cards
            if card.id in named
            or any(fold.split_of(each) != TEST for fold in card.folds for each in self._traces)
        ] + [
            name
            for name, file in own_encoders(workspace).items()
            if not marks.isdisjoint(pretrained_on(workspace.folder, file))
        ]
        """Those that have learnt from the patient, and then such encoders."""
        people = {each.person for each in self.recordings}
        self.namesakes = [each.name for each in self._kept.values() if each.person in people]
        """Recordings under other patients that seem to be of the same person."""
        self._going_jobs = [
            job_id
            for job_id in self._jobs.ids()
            if job_id not in specs
            or any(
                self._is_patient(r.patient) or self._is_theirs(r) for r in specs[job_id].recordings
            )
        ]
        self.running = [each for each in self._going_jobs if self._jobs.status(each).active]
        words = {self.patient, *(each.name for each in self._traces)}
        words |= {part.path.stem for each in self._traces for part in each.parts}
        self._names = {each.name for each in self._traces}
        choices = "|".join(map(re.escape, sorted(filter(None, words), key=len, reverse=True)))
        self._mention = re.compile(rf"(?i)(?<![^\W_])({choices})(?![^\W_])")

    def describe(self) -> list[str]:
        """What will happen, a sentence each."""
        names = ", ".join(each.name for each in self.recordings) or "what was removed before"
        lines = [
            f"This erases patient {self.patient} for good: {names}, with all labels, notes, "
            "reports, predictions and features, in backups too. Source videos are not touched."
        ]
        if self._going_jobs:
            stopped = f", of which {len(self.running)} must be stopped" if self.running else ""
            lines.append(
                f"Jobs that name the patient are deleted: {len(self._going_jobs)}{stopped}."
            )
        return lines + self.remarks()

    def remarks(self) -> list[str]:
        """On what is left to the user."""
        lists = {
            "Learnt from the patient, and kept unless you delete them": self.models,
            "Seemingly of the same person under another patient, and kept": self.namesakes,
            "Your own files in the project's folder that may be of the patient, and stay": sorted(
                map(str, self._own_files())
            ),
        }
        return [f"{what}: {listed(which, 30)}." for what, which in lists.items() if which]

    def run(self) -> None:
        """The database goes last, so that an erasure that was cut short can be run again."""
        workspace, folder = self._workspace, self._workspace.folder
        for job_id in self._going_jobs:
            self._jobs.delete(job_id)
        for card in [
            *folder.glob(f"models/*/{CARD_FILE}"),
            *folder.glob(f"jobs/*/model/{CARD_FILE}"),
        ]:
            self._scrub_model(card)
        in_use = {key for n, key in workspace.recordings.keys().items() if n in self._kept_ids}
        gone = workspace.predictions.remove(keys := {each.key for each in self._stored} - in_use)
        workspace.features.remove(keys)
        delete_fetched(workspace, self._traces, self._kept.values())
        sweep_cache(workspace, self._kept.values())
        for file in (folder / BACKUPS).glob("*"):
            if file.suffix in (".sqlite-journal", ".part"):
                file.unlink()
        if workspace.database.setting(packs.SETTING):  # Its videos are its own copies.
            needed = {part.fingerprint for each in self._kept.values() for part in each.parts}
            for copy in (n for n in folder.glob(f"{packs.VIDEOS}/*/") if n.name not in needed):
                shutil.rmtree(copy)
        now = {pseudonym: each.patient for pseudonym, each in self._others.items()}
        for file in self._databases():
            try:
                purge(file, self._stored, self._is_patient, self._without_names, now, gone)
            except DamagedProjectError:
                if file == workspace.database.path:
                    raise
                file.unlink()  # Nobody can tell what a damaged backup holds.

    @property
    def _kept_ids(self) -> set[int]:
        return {each.id for each in self._kept.values()}

    def _databases(self) -> list[Path]:
        """The oldest first."""
        workspace = self._workspace
        return [
            *sorted((workspace.folder / BACKUPS).glob("*.sqlite"), key=_age),
            workspace.database.path,
        ]

    def _read(self, file: Path) -> Sequence[Stored]:
        with suppress(DamagedProjectError):
            return recordings_in(file, self._workspace.folder)
        return ()

    def _is_patient(self, text: str) -> bool:
        return patient_key(text) == patient_key(self.patient)

    def _is_theirs(self, recording: Recording) -> bool:
        if any(recording.is_same(n.recording) for n in self._stored):
            return True
        return self._is_patient(recording.patient) and not any(
            map(recording.is_same, self._others.values())
        )

    def _without_names(self, text: str) -> str:
        return self._mention.sub(ERASED, text)

    def _scrub_model(self, file: Path) -> None:
        """Digests of the pictures stay, so that it is never tested on them should they return."""
        card, others = read_json(file), {each.patient for each in self._kept.values()}
        for fold in card["folds"]:
            fold["patients"] = {
                split: [n for n in names if not (self._is_patient(n) or n in self._names - others)]
                for split, names in fold["patients"].items()
            }
        write_json(file, card | {"metrics": self._scrubbed(card["metrics"])})
        if (labels := file.with_name(LABELS_FILE)).exists():
            going = {str(each.id) for each in self._traces}
            write_json(labels, {k: v for k, v in read_json(labels).items() if k not in going})

    def _scrubbed(self, value: Any, key: str = "") -> Any:
        if isinstance(value, dict):
            return {own: self._scrubbed(each, own) for own, each in value.items()}
        if isinstance(value, list):
            return [self._scrubbed(each, key) for each in value]
        if key == "notes":
            return self._without_names(value)
        return ERASED if key in _NAMING_KEYS and value in self._names else value

    def _own_files(self) -> Iterator[Path]:
        folder = self._workspace.folder
        sources = {p.path for each in (*self._traces, *self._kept.values()) for p in each.parts}
        pending = [each for each in folder.glob("[!.]*") if each.name not in OWN_FILES]
        while pending:
            if (path := pending.pop()) in sources or path.is_symlink():
                continue
            if path.is_dir():
                pending += path.iterdir()
            elif self._mention.search(path.name) or self._mentions(path):
                yield path.relative_to(folder)

    def _mentions(self, file: Path) -> bool:
        """One that cannot be searched, such as a picture or a PDF, may."""
        with suppress(OSError, UnicodeDecodeError), file.open(encoding="utf-8") as text:
            return bool(self._mention.search(text.read(_MOST_SEARCHED)))
        return True


def _age(backup: Path) -> str:
    """By the time in its name. One from before a migration has none, and is the oldest."""
    return "".join(re.findall(r"\d{6,}", backup.name))
