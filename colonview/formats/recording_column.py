"""Which recording each row of a table is of."""

from dataclasses import replace

import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.domain.pictures import bare_name, has_folder
from colonview.domain.words import folded
from colonview.formats.import_state import ImportState
from colonview.formats.tables.delimited import Table

_TELLING = {
    word + ending
    for word in ("case", "exam", "examination", "patient", "subject")
    for ending in ("", "id", "name", "no", "number")
}
"""Headings that tell rows apart even where the project knows none of their cells."""
_TRIED = 1000
"""Of a column's distinct cells."""


def by_recording(table: Table, state: ImportState) -> tuple[Table, "pd.Series[str]"]:
    """The table, less any rows that only head a block, and a name for each of its rows.

    A name holds until the next. With no column of them, it is the sheet's, or else the chosen
    recording's, or else the file's.
    """
    stated = table.header.columns.get("recording")
    positions = [] if stated is None else [stated]
    firm = bool(positions) and not any(map(_is_file, table.text("recording").unique()))
    if not firm:
        free = set(range(len(table.header.titles))) - set(table.header.columns.values())
        positions += [n for n in sorted(free) if _names_recordings(table, n, state)]
    if not positions:
        name = table.header.source.sheet or ("" if state.chosen else table.header.path.stem)
        return table, pd.Series(name, table.cells.index, object)
    cells = pd.DataFrame({n: table.text_at(n) for n in positions})
    blocks = (cells != "").any(axis=1).cumsum()
    cells = cells.groupby(blocks).transform("first")
    if positions[1:]:
        cells = cells.mask(cells == "").ffill().fillna("")
    names = cells[positions[0]].astype(object)
    for own, rows in cells.groupby(positions, sort=False) if positions[1:] else ():
        files = [each for each in map(str, own) if _is_file(each)]
        others = [each for each in map(str, own) if each not in files]
        names[rows.index] = state.whose(table.place(rows.index[0]), others, files, firm=False)
    filled = table.cells.drop(columns=positions).notna().any(axis=1)
    if not filled.any():
        raise ColonviewError(f"{table.header.source} has names of recordings, but no labels.")
    columns = {"recording": positions[0]} | table.header.columns
    return Table(replace(table.header, columns=columns), table.cells[filled]), names[filled]


def _is_file(cell: str) -> bool:
    return has_folder(cell) or bare_name(cell) != cell


def _names_recordings(table: Table, position: int, state: ImportState) -> bool:
    title, raw = table.header.titles[position], table.cells[position].dropna()
    if raw.empty or (pd.api.types.is_float_dtype(raw) and (raw % 1).any()):
        return False
    distinct = [each for each in table.text_at(position).unique()[:_TRIED] if each]
    known = [each for each in distinct if state.matches(each)]
    if folded(title) in _TELLING:
        return bool(known or distinct[1:]) or "recording" in table.header.columns
    if not all(each.isdigit() for each in known):
        if raw.index[0] == table.cells.index[0]:
            return True
    elif len(known) < max(1, len(distinct)):
        return False
    raise ColonviewError(
        f"{table.header.source}: '{title}' may say which recording a row is of, as {known[0]} is "
        "one; call it recording if so, and otherwise remove it."
    )
