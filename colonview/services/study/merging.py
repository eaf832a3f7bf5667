"""Bringing in all that another copy of the project, or a pack, has changed since they parted."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from colonview.domain.errors import ColonviewError
from colonview.domain.people import patient_key
from colonview.domain.recording import Recording
from colonview.domain.review_status import CLOSED, SIGNED
from colonview.domain.scheme import READ, read_for, unread_for
from colonview.domain.words import counted, listed
from colonview.services.labels.history import history
from colonview.services.labels.scheme_editing import adopt_labels
from colonview.services.labels.second_reading import SecondOpinion
from colonview.services.progress import Progress, no_progress
from colonview.services.project.backups import back_up
from colonview.services.recordings.adding import free_name
from colonview.services.recordings.catalogue import details_of, with_details
from colonview.services.sheet import Cell, Sheet
from colonview.services.study.other_copy import OtherCopy, open_other
from colonview.services.study.set_merge import SetMerge
from colonview.services.study.taking_back import noted_transfer
from colonview.services.workspace import Workspace
from colonview.store import packs
from colonview.store.copying import copy_recording
from colonview.store.history import DETAILS
from colonview.store.transfers import ERASED, marks_of


class _OnlyLookingError(Exception):
    """Rolls a preview back."""


@dataclass(frozen=True)
class Merge:
    path: Path
    leave_out: Collection[str] = ()

    def preview(self, workspace: Workspace) -> Sheet:
        with open_other(self.path, workspace) as other, suppress(_OnlyLookingError):
            run = _Run(workspace, other, self.leave_out, storing=False)
            with workspace.database.transaction():
                sheet = run.merge(no_progress)
                raise _OnlyLookingError
        workspace.unsigned_here.clear()
        return sheet

    def run(self, workspace: Workspace, progress: Progress = no_progress) -> Sheet:
        """All or nothing. A row for each recording that has news."""
        with open_other(self.path, workspace) as other:
            run = _Run(workspace, other, self.leave_out, storing=True)
            back_up(workspace)
            with workspace.database.transaction(), noted_transfer(workspace, run.summary):
                return run.merge(progress)


class _Run:
    def __init__(
        self, workspace: Workspace, other: OtherCopy, leave_out: Collection[str], *, storing: bool
    ) -> None:
        if workspace.database.setting(packs.SETTING, {}).get("blind"):
            raise ColonviewError("This pack is for a blind reading, so nothing is merged into it.")
        self._workspace, self._other, self._storing = workspace, other, storing
        self.summary, self._edit = f"Merge {other.name}", 0
        self._pairs = _paired(workspace, other.workspace)
        names = {each.name.casefold() for pair in self._pairs.items() for each in pair if each}
        self._left_out = {each.strip().casefold() for each in leave_out}
        if unknown := self._left_out - names:
            raise ColonviewError(f"{other.name} has no recording '{min(unknown)}' to leave out.")
        self._remarks: dict[str, list[str]] = {}
        self._names: dict[str, dict[str, str]] = {}
        self._taken = {each.name.casefold() for each in workspace.recordings.all()}

    def merge(self, progress: Progress) -> Sheet:
        workspace, other, rows = self._workspace, self._other.workspace, list[dict[str, Cell]]()
        gone = _gone_from(workspace, other)
        for each, how in _gone_from(other, workspace).items():
            if how == ERASED:
                self._remark("Erased there, so perhaps to be erased here", each.name)
        for number, (theirs, ours) in enumerate(self._pairs.items()):
            progress(theirs.name, number / len(self._pairs))
            if not self._left_out.isdisjoint(
                each.name.casefold() for each in (theirs, ours) if each
            ):
                continue
            if ours and not _same_frames(ours, theirs):
                self._remark("Left out, since the two have other pictures", ours.name)
            elif ours:
                rows += self._merged(ours, theirs)
            elif theirs in gone:
                self._remark(f"Left out, since they were {gone[theirs]} here", theirs.name)
            else:
                rows.append(self._added(theirs))
        notes = [f"{what}: {listed(names)}." for what, names in self._remarks.items()]
        if clashing := sum(bool(row["clashes"]) for row in rows):
            notes.insert(
                0,
                f"In {counted(clashing, 'recording')}, changes clash with others or with a "
                "sign-off. They are a second reading, to be settled.",
            )
        title = f"{self._other.name} has news of {counted(len(rows), 'recording')}"
        return Sheet(title if rows else f"{self._other.name} has nothing new", rows, notes)

    def _merged(self, ours: Recording, theirs: Recording) -> Iterator[dict[str, Cell]]:
        workspace, other, merges = self._workspace, self._other, list[SetMerge]()
        before = workspace.status(ours)
        for their_reader, reader in other.readers(theirs).items():
            for person in other.workspace.viewing.people(theirs, their_reader):
                workspace.viewing.add(
                    ours,
                    reader,
                    person,
                    other.workspace.viewing.frames(theirs, their_reader, person),
                )
            if (merge := SetMerge(workspace, ours, reader, other, theirs, their_reader)).news:
                again = reader in (each.reader for each in merges)
                self._edit = (
                    workspace.labels.new_edit(self.summary)
                    if again or not self._edit
                    else self._edit
                )
                merge.run(self._edit, self._label_names(ours.kind))
                merges.append(merge)
        readers = [name for merge in merges for name in merge.store_readings(self.summary)]
        self._take_details(
            ours, theirs, next((each.details for each in merges if each.details), {})
        )
        if merges:
            news, status = [event for each in merges for event in each.news], workspace.status(ours)
            if other.workspace.status(theirs) == SIGNED != status and not other.blind:
                self._remark("Signed there, but changed here, so to be signed anew", ours.name)
            yield {
                "recording": ours.name,
                "changes": len(news),
                "by": ", ".join(sorted({each.author for each in news})),
                "status": status if status == before else f"{before} → {status}",
                "clashes": sum(
                    len(
                        SecondOpinion(
                            workspace, workspace.recordings.alone(ours.id) or ours, n
                        ).unsettled
                    )
                    for n in readers
                ),
            }

    def _added(self, theirs: Recording) -> dict[str, Cell]:
        workspace, other = self._workspace, self._other
        name = (
            free_name(theirs.name, workspace.recordings.all())
            if theirs.name.casefold() in self._taken
            else theirs.name
        )
        self._taken.add(name.casefold())
        names, readers = (
            self._label_names(theirs.kind),
            {v: k for k, v in reversed(other.readers(theirs).items())},
        )
        identity = copy_recording(
            other.workspace.database,
            workspace.database,
            theirs.id,
            {v: k for k, v in readers.items()},
            other.origin,
            name,
        )
        new = replace(other.located(theirs), id=identity, name=name)
        workspace.recordings.update(new if new.patient_known else replace(new, patient=name))
        if names:
            workspace.labels.rename(identity, names)
        events = workspace.labels.history.events(workspace.labels.reference_set(identity))
        authors = ", ".join(sorted({each.author for each in events}))
        added = "added" if name == theirs.name else f"added as {name}"
        return {
            "recording": theirs.name,
            "changes": len(events),
            "by": authors,
            "status": f"{added}, {workspace.status(new)}",
            "clashes": 0,
        }

    def _take_details(self, ours: Recording, theirs: Recording, merged: dict[str, str]) -> None:
        store, other = self._workspace.recordings, self._other.workspace.recordings
        now, given = details_of(ours) | merged, details_of(theirs)
        # Those that were given when a recording was added are in no history.
        told = " ".join(e.summary for e in history(self._workspace, ours) if e.action == DETAILS)
        keys = () if self._other.blind else ("patient", "centre")
        for key in (key for key in keys if given[key] and key not in told):
            if patient_key(now[key]) not in ("", patient_key(given[key])):
                self._remark(f"Kept their {key}, though it is another there", ours.name)
            elif self._workspace.status(ours) not in CLOSED:
                now[key] = now[key] or given[key]
        if now["name"].casefold() in self._taken - {ours.name.casefold()}:
            self._remark("Not renamed, since the name is taken here", ours.name)
            now["name"] = ours.name
        self._taken.add(now["name"].casefold())
        new = with_details(ours, now)
        if other.is_field_confirmed(theirs) and not store.is_field_confirmed(ours) and ours.parts:
            new = replace(new, field=theirs.field)
            store.confirm_field(new, True)
        if new != ours or new.assignee != ours.assignee:
            store.update(new)
        if masks := [each for each in other.masks(theirs) if each not in store.masks(ours)]:
            store.set_masks(ours, [*store.masks(ours), *masks])

    def _label_names(self, kind: str) -> dict[str, str]:
        """Ours for theirs, where they differ. Labels that only they have are added."""
        if kind not in self._names:
            workspace, other = self._workspace, self._other.workspace
            if kind not in workspace.kinds() and self._storing:
                workspace.procedures.copy_in(kind, other.procedures)
            known = workspace if kind in workspace.kinds() else other
            scheme, names, new = known.scheme(kind), dict[str, str](), []
            for label in (each for each in other.scheme(kind).labels if each.track != READ):
                ours = next(filter(None, map(scheme.find, (label.name, *label.former_names))), None)
                if ours and ours.track != label.track:
                    raise ColonviewError(f"'{label.name}' is on another track there; rename one.")
                if ours and ours.name != label.name:
                    names |= {n(label.name): n(ours.name) for n in (str, read_for, unread_for)}
                new += [label] if not ours and other.labels.uses(label.name) else []
            if new and self._storing:
                adopt_labels(workspace, kind, new)
            self._remarks |= {f"New labels for {kind}": [each.title for each in new]} if new else {}
            self._names[kind] = names
        return self._names[kind]

    def _remark(self, what: str, name: str) -> None:
        self._remarks.setdefault(what, []).append(name)


def _paired(ours: Workspace, theirs: Workspace) -> dict[Recording, Recording | None]:
    """By the pseudonym that each keeps in every copy; or, if both added it, by its pictures."""
    mine, others = (
        {workspace.recordings.pseudonyms()[each.id]: each for each in workspace.recordings.all()}
        for workspace in (ours, theirs)
    )
    unpaired: dict[str, list[Recording]] = {}
    for each in (each for pseudonym, each in mine.items() if pseudonym not in others):
        unpaired.setdefault(each.digest if each.parts else each.name, []).append(each)
    pairs = {each: mine.get(pseudonym) for pseudonym, each in others.items()}
    for each in (each for each, known in pairs.items() if not known):
        alike = [
            n
            for n in unpaired.get(each.digest if each.parts else each.name, ())
            if _same_frames(n, each)
        ]
        if found := [n for n in alike if n.name == each.name] or (alike if len(alike) == 1 else []):
            pairs[each] = found[0]
            unpaired[each.digest if each.parts else each.name].remove(found[0])
    return pairs


def _gone_from(one: Workspace, other: Workspace) -> dict[Recording, str]:
    """The other's recordings that one has removed or erased, and any more of an erased patient."""
    pseudonyms, everyone = other.recordings.pseudonyms(), other.recordings.all()
    gone = {
        n: how for n in everyone if (how := one.transfers.how_gone(marks_of(n, pseudonyms[n.id])))
    }
    erased = {each.patient for each, how in gone.items() if how == ERASED}
    return gone | {each: ERASED for each in everyone if each.patient in erased}


def _same_frames(one: Recording, other: Recording) -> bool:
    pictures = not (one.parts and other.parts) or one.digest == other.digest
    return pictures and (one.kind, one.frame_count) == (other.kind, other.frame_count)
