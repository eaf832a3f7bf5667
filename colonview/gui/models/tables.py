"""Read-only tables for the models page."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from colonview.domain.files import Document
from colonview.domain.scheme import Scheme
from colonview.gui.theme import colour, ink_on
from colonview.gui.widgets import CENTRE, LEFT, as_tooltip


class Grid(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)


class Listing(Grid):
    def __init__(self, *headings: str) -> None:
        super().__init__()
        self.show_headings(headings)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.horizontalHeader().setDefaultAlignment(LEFT)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)

    def show_headings(self, headings: Sequence[str]) -> None:
        self.setColumnCount(0)
        self.setColumnCount(len(headings))
        self.setHorizontalHeaderLabels(headings)

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        self.setRowCount(len(rows))
        for number, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                self.setItem(number, column, QTableWidgetItem(cell))
        self.horizontalHeader().setStretchLastSection(False)
        for column in range(self.columnCount()):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(300, self.columnWidth(column) + 6))
        self.horizontalHeader().setStretchLastSection(True)


class ConfusionMatrix(Grid):
    """Each row is one label's frames, shared out in percent between the predictions."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setMinimumSectionSize(self.fontMetrics().height())

    def show_counts(self, confusion: Document, scheme: Scheme) -> None:
        labels = [scheme.describe(name) for name in confusion["labels"]]
        titles = [label.title for label in labels]
        self.setRowCount(len(titles))
        self.setColumnCount(len(titles))
        self.setVerticalHeaderLabels(titles)
        self.setHorizontalHeaderLabels([label.short or label.title for label in labels])
        for row, counts in enumerate(confusion["counts"]):
            for column, count in enumerate(counts):
                share = count / max(1, sum(counts))
                cell = QTableWidgetItem(
                    f"{100 * share:.0f}" if share >= 0.005 else "<1" * bool(count)
                )
                cell.setTextAlignment(CENTRE)
                fill = colour("accent" if row == column else "warning", int(255 * share**0.6))
                cell.setBackground(fill)
                cell.setForeground(ink_on(fill) if share > 0.5 else colour("text"))
                meaning = f"{count:,} frames labelled {titles[row]}, predicted {titles[column]}"
                cell.setToolTip(as_tooltip(meaning + ". Click to see them." * bool(count)))
                self.setItem(row, column, cell)
