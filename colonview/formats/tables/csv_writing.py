"""Tables as CSV. Whole columns are spelt out at once, because pandas takes a second a million."""

import csv
import io
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colonview.formats.tables.delimited import shield

_DECIMALS = 6
_ROWS_AT_ONCE = 50_000
Letters = NDArray[np.uint8]
"""A row of bytes for each cell, padded with zeros."""


def csv_chunks(tables: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """Of tables that share their columns. Numbers are not negative, and keep six decimals."""
    for number, table in enumerate(tables):
        if number == 0:
            yield b",".join(map(_quoted, table.columns)) + b"\n"
        for start in range(0, len(table), _ROWS_AT_ONCE):
            cells = [_letters(column) for _, column in table[start : start + _ROWS_AT_ONCE].items()]
            comma = np.full((len(cells[0]), 1), ord(","), np.uint8)
            lines = np.hstack([part for column in cells for part in (column, comma)])
            lines[:, -1] = ord("\n")
            yield lines[lines != 0].tobytes()


def _quoted(text: str) -> bytes:
    csv.writer(line := io.StringIO(), lineterminator="\r\n").writerow([shield(text), ""])
    return line.getvalue()[:-3].encode()


def _letters(column: "pd.Series[float]") -> Letters:
    if pd.api.types.is_integer_dtype(column):
        return _digits(np.asarray(column, np.int64))
    if not pd.api.types.is_float_dtype(column):
        codes, distinct = pd.factorize(column)
        words = np.array([*(_quoted(str(each)) for each in distinct), b""], bytes)
        return words[codes].view(np.uint8).reshape(len(codes), -1)
    values = column.to_numpy(np.float64)
    whole, rest = np.divmod(
        np.rint(np.nan_to_num(values) * 10**_DECIMALS).astype(np.int64), 10**_DECIMALS
    )
    decimals = _digits(rest + 10**_DECIMALS)
    decimals[:, 0] = ord(".")
    decimals[:, 2:][rest[:, None] % 10 ** np.arange(_DECIMALS - 1, 0, -1) == 0] = 0
    return np.asarray(np.hstack([_digits(whole), decimals]) * ~np.isnan(values)[:, None], np.uint8)


def _digits(numbers: NDArray[np.int64]) -> Letters:
    leading = numbers[:, None] // 10 ** np.arange(len(str(numbers.max())))[::-1]
    shown = leading > 0
    shown[:, -1] = True
    return np.asarray((leading % 10 + ord("0")) * shown, np.uint8)
