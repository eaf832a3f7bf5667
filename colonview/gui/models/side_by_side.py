"""Several runs' scores, a column each."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import Signal
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QWidget

from colonview.domain.files import Document
from colonview.gui.models.finding_curves import FindingCurves
from colonview.gui.models.tables import Listing
from colonview.gui.theme import series_colour
from colonview.gui.widgets import row
from colonview.services.jobs.runs import Run
from colonview.services.models.score_text import (
    basis,
    class_figures,
    figures,
    main_score,
    measure,
    scored_part,
)


class SideBySide(QWidget):
    recording_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.totals, self.recordings = Listing(), Listing()
        self.curves = FindingCurves()
        self._shown: list[Document] = []
        self._names: list[str] = []
        self.recordings.cellClicked.connect(lambda n: self.recording_chosen.emit(self._names[n]))
        self.setLayout(layout := row(self.totals, self.curves, self.recordings, spacing=14))
        for place, share in enumerate((6, 4, 4)):
            layout.setStretch(place, share)

    def show_runs(self, runs: Sequence[Run]) -> None:
        parts = [scored_part(run.status.metrics) if run.status.metrics else {} for run in runs]
        if parts == self._shown:
            return
        self._shown = parts
        totals = [
            {"Scored on": basis(p), **figures(p), **class_figures(p)} if p else {} for p in parts
        ]
        for run, column in zip(runs, totals, strict=True):
            if "target" in (run.status.metrics or {}) and column:
                column["Scored on"] += f", {(run.status.metrics or {})['target']}"
            if run.card and column and not run.card.findings:
                column["Scored on"] += ", decoded" if run.card.settings["decode"] else ", raw"
        alone = [{r["name"]: main_score(r) for r in p.get("recordings", ())} for p in parts]
        _fill(self.totals, "Score", runs, totals)
        measures = " or ".join(dict.fromkeys(measure(part) for part in parts if part))
        self._names = _fill(self.recordings, f"{measures} of each recording", runs, alone)
        self.curves.setVisible(any("auc" in part for part in parts))
        self.curves.show_scores(parts)


def _fill(
    table: Listing, title: str, runs: Sequence[Run], columns: Sequence[Mapping[str, str]]
) -> list[str]:
    table.show_headings([title, *(run.status.model for run in runs), ""])
    for number in range(len(runs)):
        swatch = QPixmap(10, 10)
        swatch.fill(series_colour(number))
        if heading := table.horizontalHeaderItem(number + 1):
            heading.setIcon(QIcon(swatch))
    names = list(dict.fromkeys(name for each in columns for name in each))
    table.show_rows([[name, *(each.get(name, "") for each in columns), ""] for name in names])
    return names
