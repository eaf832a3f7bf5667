"""Read-only tables."""

from collections.abc import Sequence

from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from colonview.gui.widgets import LEFT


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
