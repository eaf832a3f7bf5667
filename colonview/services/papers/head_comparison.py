"""Detectors' scores laid out as the capsule paper's Table 2, and its four heads trained alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import colonview_resources
from colonview.domain.errors import ColonviewError
from colonview.domain.files import Document
from colonview.domain.model_card import ModelCard
from colonview.jobs.settings import DETECTING, HEADS
from colonview.services.jobs.learning import start_missing
from colonview.services.jobs.planning import TrainingPlan, plan_training
from colonview.services.models.recipes import saved_settings
from colonview.services.models.score_text import basis, each_finding
from colonview.services.sheet import Cell, Sheet
from colonview.services.workspace import Workspace

_COLUMNS = ("auc", "sensitivity_80", "sensitivity_90", "sensitivity_95")
_CAVEAT = (
    "The published rows are for private data: every polyp frame, and only the negatives that "
    "another model found hard. They do not compare with whole studies."
)


@dataclass(frozen=True)
class HeadComparison:
    """Five folds each, on the same patients. A training that has been done is not repeated."""

    workspace: Workspace
    overrides: Mapping[str, object]
    kind: str | None = None

    def start(self) -> list[str]:
        return start_missing(self.workspace, [(f"{h}-folds", self._plan(h)) for h in HEADS[::-1]])

    def sheet(self) -> Sheet:
        cards, done, missing = self.workspace.models.all(), [], []
        try:
            for head in HEADS[::-1]:
                signature = self._plan(head).spec.signature
                card = next((each for each in cards if each.signature == signature), None)
                done += [(card, card.metrics)] if card else []
                missing += [head] * (card is None)
        except ColonviewError as error:
            return detector_sheet([], [str(error)])
        return detector_sheet(done, [f"Not run yet: {', '.join(missing)}."] * bool(missing))

    def _plan(self, head: str) -> TrainingPlan:
        saved = saved_settings(self.workspace, DETECTING)
        wishes = {**saved, "protocol": "5-fold", **self.overrides, "model": head}
        return plan_training(self.workspace, wishes, self.kind)


def detector_sheet(scored: Sequence[tuple[ModelCard, Document]], notes: Sequence[str]) -> Sheet:
    sheet = Sheet("Detectors, as in Table 2 of the capsule paper", notes=[*notes, _CAVEAT])
    for card, metrics in ((c, each) for c, m in scored for each in each_finding(m).values()):
        source = ", ".join(filter(None, ("measured", card.settings["protocol"], basis(metrics))))
        figures = _row(_figures(metrics), _figures(metrics.get("deviation")))
        alarms = metrics["false_alarms_per_study"]
        sheet.rows.append(
            {"model": card.name, "target": metrics["target"], "source": source, **figures}
            | {
                "average_precision": (precision := metrics.get("average_precision"))
                and round(precision, 2)
            }
            | {"lesions_found": metrics["lesions_found"], "lesions": metrics["lesions"]}
            | {"false_alarms_per_study": alarms and round(alarms, 1)}
        )
    for row in colonview_resources.read_toml("capsule_table.toml").values():
        figures = _row(row["mean"], row["deviation"])
        sheet.rows.append(
            {"model": row["title"], "target": "polyp", "source": "published", **figures}
        )
    return sheet


def _figures(scores: Document | None) -> list[float | None]:
    if scores is None:
        return [None] * len(_COLUMNS)
    return [scores["auc"], *scores["sensitivity_at_specificity"].values()]


def _row(means: Sequence[float | None], deviations: Sequence[float | None]) -> dict[str, Cell]:
    return {
        key: value and round(value, 2)
        for name, mean, deviation in zip(_COLUMNS, means, deviations, strict=True)
        for key, value in ((name, mean), (f"{name}_sd", deviation))
    }
