"""A project's quality measures, as a whole or by endoscopist or centre, beside a guideline."""

from dataclasses import dataclass
from functools import cache

import colonview_resources
from colonview.analysis.quality import MEASURES, Examination, Figure
from colonview.domain import examination
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.questions import NOT_APPLICABLE, NOT_RECORDED
from colonview.domain.recording import Recording
from colonview.domain.scheme import COLONOSCOPY, EVENTS, FINDINGS, INTERVENTION, fold
from colonview.services.labels.examining import lesions_of
from colonview.services.reports.standing import course_of, indicators_of
from colonview.services.sheet import Cell, Sheet
from colonview.services.workspace import Workspace
from colonview.store.history import DONE

GROUPINGS = ("project", "endoscopist", "centre")
EVERYONE = "All"
CAUTION = (
    "A guideline's standard is for many examinations, never for one, and it may count only certain "
    "ages and indications; all are counted here."
)


@cache
def guidelines() -> Document:
    return colonview_resources.read_toml("guidelines.toml")


@dataclass(frozen=True)
class Audit:
    by: str
    guideline: Document
    groups: list[tuple[str, dict[str, Figure]]]
    """The whole project comes first."""
    synthetic: bool

    def standard(self, measure: str) -> tuple[float | None, float | None]:
        """The guideline's minimum and target."""
        return self.guideline["minimum"].get(measure), self.guideline["target"].get(measure)

    def verdict(self, measure: str, figure: Figure) -> str:
        if (minimum := self.standard(measure)[0]) is None or figure.value is None:
            return NOT_APPLICABLE
        clear = figure.interval and not figure.interval[0] <= minimum <= figure.interval[1]
        return ("met" if figure.value >= minimum else "below") + ", within chance" * (not clear)

    def document(self) -> Document:
        return {
            "group_by": self.by,
            "guideline": self.guideline,
            "synthetic": self.synthetic,
            "groups": [
                {"name": name} | {key: vars(figure) for key, figure in figures.items()}
                for name, figures in self.groups
            ],
        }

    def sheet(self) -> Sheet:
        sheet = Sheet(f"Audit against {self.guideline['title']}", notes=[CAUTION])
        sheet.notes += ["Synthetic recordings are counted."] * self.synthetic
        for name, figures in self.groups:
            for key, figure in figures.items():
                low, high = figure.interval or (None, None)
                row: dict[str, Cell] = {
                    "group": name,
                    "measure": MEASURES[key].title + " (synthetic)" * self.synthetic,
                    "value": _rounded(figure.value, NOT_RECORDED),
                    "unit": MEASURES[key].unit,
                    "numerator": _rounded(figure.numerator if figure.denominator else None),
                    "denominator": figure.denominator,
                    "low_95": _rounded(low),
                    "high_95": _rounded(high),
                    "guideline": self.guideline["title"],
                    "minimum": _rounded(self.standard(key)[0]),
                    "verdict": self.verdict(key, figure),
                    "excluded": sum(figure.excluded.values()),
                    "reasons": "; ".join(f"{n} {why}" for why, n in figure.excluded.items()),
                }
                sheet.rows.append(row)
        return sheet


def audit(workspace: Workspace, by: str = GROUPINGS[0], guideline: str = "esge") -> Audit:
    by = {"center": "centre"}.get(fold(by), fold(by))
    if by not in GROUPINGS:
        raise ColonviewError(f"An audit is by {', '.join(GROUPINGS)}, not by '{by}'.")
    known = {fold(n): each for key, each in guidelines().items() for n in (key, each["title"])}
    if fold(guideline) not in known:
        raise ColonviewError(f"The guidelines are {', '.join(guidelines())}, not '{guideline}'.")
    recordings = [r for r in workspace.recordings.all() if r.kind == COLONOSCOPY and not r.stills]
    if not recordings:
        raise ColonviewError("The project has no colonoscopies to audit.")
    examinations = [_examination(workspace, each) for each in recordings]
    groups: dict[str, tuple[str, list[Examination]]] = {}
    for recording, each in zip(recordings, examinations, strict=True) if by != "project" else ():
        name = recording.centre if by == "centre" else workspace.entries(recording).get(by, "")
        groups.setdefault(fold(name), (name or NOT_RECORDED, []))[1].append(each)
    return Audit(
        by,
        known[fold(guideline)],
        [
            (name, {key: measure.over(members) for key, measure in MEASURES.items()})
            for name, members in [
                (EVERYONE, examinations),
                *map(groups.__getitem__, sorted(groups)),
            ]
        ],
        any(each.synthetic for each in recordings),
    )


def _examination(workspace: Workspace, recording: Recording) -> Examination:
    """From labels alone. A prediction proves nothing."""
    entries, course = workspace.entries(recording), course_of(workspace, recording, None)
    done = workspace.stage(recording) in DONE
    histologies = [each.histology for each in lesions_of(workspace, recording)]
    treated = any(span.label == INTERVENTION for span in workspace.spans(recording, EVENTS))
    return Examination(
        indicators=indicators_of(workspace, recording, course),
        labelled=not course.track.gaps,
        adequate=examination.adequate_preparation(entries),
        scored=any(each.key in entries for each in (*examination.BBPS, examination.BBPS_TOTAL)),
        histologies=histologies if done or examination.LESIONS_LISTED in entries else None,
        eventful=treated or bool(workspace.spans(recording, FINDINGS)),
    )


def _rounded(value: float | None, lack: str = NOT_APPLICABLE) -> Cell:
    return lack if value is None else round(value, 1)
