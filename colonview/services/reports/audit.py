"""A project's quality measures, whole or by endoscopist, centre or period, beside a guideline."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from colonview.analysis.quality import (
    Examination,
    Figure,
    funnel_limits,
    measure,
    outcome,
    outcome_words,
)
from colonview.domain.errors import ColonviewError
from colonview.domain.examination import DATE, ENDOSCOPIST, LESIONS_LISTED
from colonview.domain.procedure import Guideline, Procedure
from colonview.domain.questions import NOT_APPLICABLE, NOT_RECORDED
from colonview.domain.recording import Recording
from colonview.domain.records import Json, to_json
from colonview.domain.review_status import CLOSED, SIGNED
from colonview.domain.scheme import EVENTS, FINDINGS
from colonview.domain.words import folded, name_key
from colonview.services.labels.examining import lesions_of
from colonview.services.progress import Progress, no_progress
from colonview.services.recordings.recognising import recognise_all
from colonview.services.reports.review_progress import course_of
from colonview.services.reports.signing import report
from colonview.services.sheet import Cell, Sheet
from colonview.services.workspace import Workspace

PERIODS = ("month", "quarter", "year")
GROUPINGS = ("project", "endoscopist", "centre", *PERIODS)
FUNNEL_LEVELS = (0.95, 0.998)
EVERYONE = "All"
CAUTION = (
    "A guideline's standard is for many examinations, never for one, and it may count only certain "
    "ages and indications; all are counted here."
)
_NO_GUIDELINE = Guideline(title="no guideline")


@dataclass(frozen=True)
class Audit:
    procedure: Procedure
    by: str
    guideline: Guideline
    groups: list[tuple[str, dict[str, Figure]]]
    """The whole project comes first."""
    synthetic: bool
    members: list[list[Examination]]
    """Of each group."""

    def behind(self, group: int, key: str) -> list[tuple[str, str]]:
        """A figure's examinations, each with what it counts as."""
        rule = self.procedure.measures[key]
        return [
            (each.name, outcome_words(rule, outcome(rule, each))) for each in self.members[group]
        ]

    def examinations(self, measure: str) -> Sheet:
        """Those behind a measure, named by its key or title."""
        rules = self.procedure.measures
        if not (
            key := next(
                (k for k, n in rules.items() if folded(measure) in (folded(k), folded(n.title))), ""
            )
        ):
            raise ColonviewError(f"The measures are {', '.join(rules)}, not '{measure}'.")
        groups = range(len(self.groups))[len(self.groups) > 1 :]
        rows = ((self.groups[n][0], *each) for n in groups for each in self.behind(n, key))
        return Sheet(
            rules[key].title, [{"group": g, "recording": r, "counts_as": c} for g, r, c in rows]
        )

    def funnel(
        self, key: str, counts: Sequence[int], level: float
    ) -> tuple[list[float], list[float]] | None:
        """Round the project's figure. None unless people or centres are compared by a share."""
        overall, compared = self.groups[0][1][key].value, self.by not in (GROUPINGS[0], *PERIODS)
        if overall is None or not (
            compared and 0 < overall < 100 and self.procedure.measures[key].unit == "%"
        ):
            return None
        return funnel_limits(overall, counts, level)

    def stands_out(self, key: str, figure: Figure) -> str:
        """Such as `below 95 %`. Where some are pending, both bounds must be outside."""
        for level in reversed(FUNNEL_LEVELS):
            if figure.bounds and (limits := self.funnel(key, [figure.denominator], level)):
                if figure.bounds[1] < limits[0][0]:
                    return f"below {100 * level:g} %"
                if figure.bounds[0] > limits[1][0]:
                    return f"above {100 * level:g} %"
        return ""

    def verdict(self, key: str, figure: Figure) -> str:
        if (minimum := self.guideline.minimum.get(key)) is None or figure.value is None:
            return NOT_APPLICABLE
        if figure.bounds and figure.bounds[0] < minimum <= figure.bounds[1]:
            if self.procedure.measures[key].function == "detection":
                return "no verdict while histology is pending"
            return "no verdict while some labels leave it open"
        verdict = "met" if figure.value >= minimum else "below"
        if figure.interval is None:
            return f"{verdict}, but with no interval"
        low, high = figure.interval
        if low <= minimum <= high:
            return f"{verdict}, but the interval is {low:.1f} to {high:.1f}"
        return verdict

    def to_json(self) -> Json:
        return {
            "kind": self.procedure.kind,
            "group_by": self.by,
            "guideline": to_json(self.guideline),
            "synthetic": self.synthetic,
            "groups": [{"name": name} | to_json(figures) for name, figures in self.groups],
        }

    def sheet(self) -> Sheet:
        sheet = Sheet(f"Audit against {self.guideline.title}")
        if self.guideline.minimum:
            sheet.notes.append(CAUTION)
        if self.synthetic:
            sheet.notes.append("Synthetic recordings are counted.")
        for name, figures in self.groups:
            for key, figure in figures.items():
                rule, (low, high) = self.procedure.measures[key], figure.interval or (None, None)
                row: dict[str, Cell] = {
                    "group": name,
                    "measure": f"{rule.title} (synthetic)" if self.synthetic else rule.title,
                    "value": _value(figure),
                    "unit": rule.unit,
                    "numerator": _rounded(figure.numerator if figure.denominator else None),
                    "denominator": figure.denominator,
                    "low_95": _rounded(low),
                    "high_95": _rounded(high),
                    "guideline": self.guideline.title,
                    "minimum": _rounded(self.guideline.minimum.get(key)),
                    "verdict": self.verdict(key, figure),
                    "excluded": sum(figure.excluded.values()),
                    "reasons": "; ".join(f"{n} {why}" for why, n in figure.excluded.items()),
                    "pending": figure.pending,
                    "funnel": self.stands_out(key, figure),
                }
                sheet.rows.append(row)
        return sheet


def auditable(workspace: Workspace) -> list[Procedure]:
    """The kinds that have both examinations and measures."""
    present = {each.kind for each in workspace.recordings.all() if not each.stills}
    procedures = (workspace.procedure(kind) for kind in workspace.kinds() if kind in present)
    return [each for each in procedures if each.measures]


def groupings(procedure: Procedure) -> list[str]:
    """`GROUPINGS` in the procedure's own words."""
    return [procedure.fields[n].title.lower() if n in procedure.fields else n for n in GROUPINGS]


def audit(
    workspace: Workspace,
    by: str = GROUPINGS[0],
    guideline: str | None = None,
    kind: str | None = None,
    progress: Progress = no_progress,
) -> Audit:
    """By default, of the first kind that can be audited, against its first guideline."""
    asked = workspace.procedure(kind) if kind else None
    if not (procedure := next((p for p in auditable(workspace) if asked in (None, p)), None)):
        raise ColonviewError(f"The project has no {kind or 'examination'} that can be audited.")
    spellings = {
        "center": "centre",
        "period": "quarter",
        folded(groupings(procedure)[1]): ENDOSCOPIST.key,
    }
    if (by := spellings.get(folded(by), folded(by))) not in GROUPINGS:
        raise ColonviewError(f"An audit is by {', '.join(groupings(procedure))}, not by '{by}'.")
    guidelines = procedure.guidelines
    known = {folded(n): each for key, each in guidelines.items() for n in (key, each.title)}
    if guideline and folded(guideline) not in known:
        names = ", ".join(guidelines) or "none"
        raise ColonviewError(f"The guidelines are {names}, not '{guideline}'.")
    recognise_all(workspace, progress)
    recordings = [
        r for r in workspace.recordings.all() if r.kind == procedure.kind and not r.stills
    ]
    repeated = _repeated(workspace, recordings)
    examinations = [_examination(workspace, each, each.id in repeated) for each in recordings]
    groups: dict[str, tuple[str, list[Examination]]] = {}
    for recording, each in zip(recordings, examinations, strict=True) if by != "project" else ():
        name = recording.centre if by == "centre" else str(each.entries.get(by, ""))
        name = _period(each.entries.get(DATE.key, ""), by) if by in PERIODS else name
        groups.setdefault(name_key(name) or name, (name or NOT_RECORDED, []))[1].append(each)
    members = [(EVERYONE, examinations), *(groups[key] for key in sorted(groups))]
    return Audit(
        procedure,
        by,
        known[folded(guideline)] if guideline else next(iter(guidelines.values()), _NO_GUIDELINE),
        [
            (name, {key: measure(rule, own) for key, rule in procedure.measures.items()})
            for name, own in members
        ],
        any(each.synthetic for each in recordings),
        [own for _, own in members],
    )


def first_month(period: str) -> int | None:
    """Of a group such as `2026-03`, `2026-Q1` or `2026`, counted from the year 0."""
    if not (match := re.fullmatch(r"(\d{4})(?:-(Q?)(\d+))?", period)):
        return None
    return 12 * int(match[1]) + (int(match[3] or 1) - 1) * (3 if match[2] else 1)


def _period(day: str, by: str) -> str:
    return (
        day
        and {
            "month": day[:7],
            "quarter": f"{day[:4]}-Q{(int(day[5:7]) + 2) // 3}",
            "year": day[:4],
        }[by]
    )


def _repeated(workspace: Workspace, recordings: Sequence[Recording]) -> set[int]:
    """Of those that share footage, a reviewed one counts before a longer one."""
    counted, repeated = dict[str, list[Recording]](), set[int]()
    for each in sorted(
        recordings,
        key=lambda r: (workspace.status(r) not in CLOSED, -(r.duration or r.frame_count)),
    ):
        if any(map(each.shares_footage, counted.setdefault(each.person, []))):
            repeated.add(each.id)
        else:
            counted[each.person].append(each)
    return repeated


def _examination(workspace: Workspace, recording: Recording, repeated: bool) -> Examination:
    """From labels alone. A prediction proves nothing."""
    procedure, entries = workspace.procedure(recording.kind), workspace.entries(recording)
    course, events = course_of(workspace, recording, None), workspace.spans(recording, EVENTS)
    treated = any(procedure.scheme.describe(span.label).intervention for span in events)
    indicators, labelled = course.indicators(events), not course.track.gaps
    if not labelled and workspace.status(recording) == SIGNED:  # A longer video may have come.
        signed = report(workspace, recording)
        indicators |= signed.indicators
        labelled = signed.frames == sum(s.last_frame + 1 - s.first_frame for s in signed.segments)
    return Examination(
        name=recording.name,
        procedure=procedure,
        repeated=repeated,
        entries=entries,
        indicators=indicators,
        labelled=labelled,
        reviewed=workspace.status(recording) in CLOSED or LESIONS_LISTED in entries,
        histologies=[
            each.histology for each in lesions_of(workspace, recording) if each.is_counted
        ],
        eventful=treated or bool(workspace.spans(recording, FINDINGS)),
        events={span.label for span in events},
    )


def _value(figure: Figure) -> Cell:
    if figure.pending and figure.bounds:
        return "{:.1f} to {:.1f}".format(*figure.bounds)
    return _rounded(figure.value, NOT_RECORDED)


def _rounded(value: float | None, lack: str = NOT_APPLICABLE) -> Cell:
    return lack if value is None else round(value, 1)
