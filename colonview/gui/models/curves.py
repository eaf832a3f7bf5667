"""A training run's loss and wF1, step by step."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from colonview.domain.files import Document
from colonview.gui.theme import colour


class Curves(pg.GraphicsLayoutWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setBackground(colour("well"))
        self.loss = self._plot("accent")
        self.score = self._plot("warning")
        self.score.getViewBox().setYRange(0, 100)
        self.setMinimumHeight(130)

    def show_points(self, points: Sequence[Document]) -> None:
        validated = not any("training_wf1" in point for point in points)
        for curve, key, title in (
            (self.loss, "loss", "Training loss by step"),
            (self.score, "validation_wf1", "Validation wF1 by step")
            if validated
            else (self.score, "training_wf1", "Training wF1 by step (no validation patient)"),
        ):
            chosen = [point for point in points if key in point]
            steps = [point["step"] for point in chosen]
            # Each fold starts again at its first step, and gets a line of its own.
            joined = np.diff(steps, append=0) > 0
            curve.setData(steps, [point[key] for point in chosen], connect=joined)
            curve.getViewBox().parentItem().setTitle(
                title, color=colour("quiet").name(), size="9pt"
            )

    def _plot(self, pen: str) -> pg.PlotDataItem:
        plot = self.addPlot(enableMenu=False)
        plot.setMouseEnabled(False, False)
        plot.hideButtons()
        for side in ("left", "bottom"):
            plot.getAxis(side).setPen(colour("line"))
            plot.getAxis(side).setTextPen(colour("quiet"))
        return plot.plot(pen=pg.mkPen(colour(pen), width=2), antialias=True)
