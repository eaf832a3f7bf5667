"""Training runs' loss and wF1, step by step."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from colonview.domain.files import Document
from colonview.gui.theme import colour, series_colour


class Curves(pg.GraphicsLayoutWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setBackground(colour("well"))
        self.loss, self.score = self._plot(), self._plot()
        self.score.setYRange(0, 100)
        self.setMinimumHeight(110)

    def show_runs(self, runs: Sequence[Sequence[Document]]) -> None:
        validated = any("validation_wf1" in point for points in runs for point in points)
        trained = not validated and any("training_wf1" in p for points in runs for p in points)
        for plot, key, title in (
            (self.loss, "loss", "Training loss by step"),
            (self.score, "training_wf1", "Training wF1 by step (no validation patient)")
            if trained
            else (self.score, "validation_wf1", "Validation wF1 by step"),
        ):
            plot.clear()
            plot.setTitle(title, color=colour("quiet").name(), size="9pt")
            for number, points in enumerate(runs):
                if chosen := [point for point in points if key in point]:
                    steps = [point["step"] for point in chosen]
                    plot.plot(
                        *(steps, [point[key] for point in chosen]),
                        # Each fold starts again at its first step, and gets a line of its own.
                        connect=np.diff(steps, append=0) > 0,
                        pen=pg.mkPen(series_colour(number), width=2),
                        antialias=True,
                    )

    def _plot(self) -> pg.PlotItem:
        plot = self.addPlot(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        for side in ("left", "bottom"):
            plot.getAxis(side).setPen(colour("line"))
            plot.getAxis(side).setTextPen(colour("quiet"))
        return plot
