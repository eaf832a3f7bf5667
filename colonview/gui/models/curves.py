"""Training runs' loss and score, step by step."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from colonview.domain.files import Document
from colonview.gui.theme import colour, series_colour

_SCORES = {
    "validation_wf1": "validation wF1",
    "validation_auc": "validation AUC",
    "training_wf1": "training wF1 (no validation patient)",
    "training_auc": "training AUC (nothing to validate on)",
}


class Curves(pg.GraphicsLayoutWidget):
    def __init__(self) -> None:
        super().__init__()
        self.loss, self.score = quiet_plot(self), quiet_plot(self)
        self.score.setYRange(0, 100)
        self.setMinimumHeight(110)

    def show_runs(self, runs: Sequence[Sequence[Document]]) -> None:
        """Each run has its own kind of score, so the title names all that are drawn."""
        scores = [next((k for k in _SCORES if any(k in p for p in run)), "") for run in runs]
        named = [words for key, words in _SCORES.items() if key in scores] or ["score"]
        for plot, keys, title in (
            (self.loss, ["loss"] * len(runs), "By step: training loss"),
            (self.score, scores, f"By step: {' or '.join(named)}"),
        ):
            plot.clear()
            plot.setTitle(title, color=colour("quiet").name(), size="9pt")
            for number, (points, key) in enumerate(zip(runs, keys, strict=True)):
                if chosen := [point for point in points if key in point]:
                    steps = [point["step"] for point in chosen]
                    plot.plot(
                        *(steps, [point[key] for point in chosen]),
                        # Each fold starts again at its first step, and gets a line of its own.
                        connect=np.diff(steps, append=0) > 0,
                        pen=pg.mkPen(series_colour(number), width=2),
                        antialias=True,
                    )


def quiet_plot(widget: pg.GraphicsLayoutWidget) -> pg.PlotItem:
    widget.setBackground(colour("well"))
    plot = widget.addPlot(enableMenu=False)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    for side in ("left", "bottom"):
        plot.getAxis(side).setPen(colour("line"))
        plot.getAxis(side).setTextPen(colour("quiet"))
    return plot
