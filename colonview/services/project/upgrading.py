"""The last steps of a migration from format 1, which need more than the database."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from colonview.domain.indicators import Course
from colonview.domain.recording import Recording
from colonview.domain.records import to_json
from colonview.domain.review_status import SIGNED
from colonview.domain.scheme import EVENTS
from colonview.domain.timestamps import Timestamps
from colonview.services.reports.contents import compose
from colonview.services.reports.printout import Printout
from colonview.services.workspace import Workspace


def finish_upgrade(workspace: Workspace) -> None:
    if not workspace.database.setting("upgrading"):
        return
    with workspace.database.transaction():
        for each in workspace.recordings.all() if workspace.database.setting("upgrading") else ():
            if workspace.status(each) == SIGNED:
                _store_as_signed(workspace, each)
            _count_gaps(workspace, each)
        workspace.database.set_setting("upgrading", False)


def _store_as_signed(workspace: Workspace, recording: Recording) -> None:
    """Times then took in all of a phase, whenever it came, and nothing that was uncertain."""
    procedure, data = workspace.procedure(recording.kind), compose(workspace, recording)
    released = replace(
        procedure,
        labels=tuple(replace(each, phase=each.phase or each.name) for each in procedure.labels),
        indicators={key: replace(rule, needs="") for key, rule in procedure.indicators.items()},
    )
    course = Course(workspace.segments(recording), None, released, workspace.timestamps(recording))
    then = course.indicators(workspace.spans(recording, EVENTS))
    indicators = {
        key: then[key] if isinstance(now.value, float) else now
        for key, now in data.indicators.items()
    }
    printout = Printout.of(replace(data, indicators=indicators), procedure, recording)
    label_set = workspace.labels.reference_set(recording.id)
    event = workspace.labels.history.since_closing(label_set)[-1].number
    workspace.signed_reports.add(recording.id, event, to_json(printout))


def _count_gaps(workspace: Workspace, recording: Recording) -> None:
    """A folder's pictures were timed as if none were missing."""
    times, numbers = (
        workspace.timestamps(recording),
        workspace.recordings.picture_numbers(recording),
    )
    pictures = recording.parts and all(part.is_folder for part in recording.parts)
    if pictures and times.known and np.ptp(np.diff(times.edges)) <= 1:
        timestamps = Timestamps.of_pictures(numbers, Fraction(times.rate).limit_denominator(10_000))
        if abs(timestamps.duration - times.duration) > times.edges[1] // 2:
            workspace.recordings.set_frames(recording, timestamps, numbers)
