"""Tables as CSV, in which no text can become a spreadsheet's formula."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from colonview.formats.tables.delimited import shielded

_ROWS_AT_ONCE = 50_000


def csv_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Of tables that share their columns. A missing value is an empty cell."""
    for number, table in enumerate(tables):
        if number == 0:
            yield _lines([[shielded(title)] for title in table.columns])
        for start in range(0, len(table), _ROWS_AT_ONCE):
            yield _lines([_cells(c) for _, c in table[start : start + _ROWS_AT_ONCE].items()])


def _cells(column: "pd.Series[Any]") -> list[object]:
    cells: list[object] = np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
    return cells if pd.api.types.is_numeric_dtype(column) else list(map(shielded, cells))


def _lines(columns: list[list[object]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(zip(*columns, strict=True))
    if "\r" in text.getvalue():  # Before Python 3.13, that alone does not get a cell quoted.
        writer = csv.writer(text := io.StringIO(), lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerows(zip(*columns, strict=True))
    return text.getvalue().encode()
