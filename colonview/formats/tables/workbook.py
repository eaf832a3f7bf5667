"""Excel workbooks. A sheet is read as the delimited text that it would be saved as."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import column_index_from_string

from colonview.domain.errors import ColonviewError
from colonview.formats.tables.delimited import MAX_COLUMNS, TYPED_SHORT, shield

MOST_UNPACKED = 200_000_000
_MOST_ROWS = 1_048_576
# openpyxl tells of neither when it streams a sheet.
_NEVER_WORKED_OUT = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_MERGED_DOWN = re.compile(rb'<mergeCell ref="([A-Z]{1,2})(\d{1,7}):\1(\d{1,7})"')


def read_sheets(path: Path) -> dict[str, str]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MOST_UNPACKED:
                raise ColonviewError(
                    f"{path.name} unpacks to over the limit of {MOST_UNPACKED // 10**6} MB."
                )
            for name in archive.namelist():
                with archive.open(name) as part:
                    if b"<!DOCTYPE" in part.read(4096) and name.endswith((".xml", ".rels")):
                        raise ColonviewError(f"{path.name} has a DOCTYPE, which is refused.")
        with (
            zipfile.ZipFile(path) as archive,
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
        ):
            sheets: list[Any] = book.worksheets
            return {n.title: _as_text(n, archive.read(n._worksheet_path), path) for n in sheets}
    except (ColonviewError, OSError):
        raise
    except Exception as error:  # A damaged workbook can fail in openpyxl in any way.
        raise ColonviewError(f"{path.name} is not an xlsx workbook that can be read.") from error


def _as_text(sheet: Any, xml: bytes, path: Path) -> str:
    """A cell that is merged downwards counts for each of its rows. A hidden sheet has no table."""
    if sheet.sheet_state != "visible":
        return "\n"
    if formula := _NEVER_WORKED_OUT.search(xml):
        raise ColonviewError(
            f"{path.name}: The formula in {formula[1].decode()} has no stored value; open the file "
            "in a spreadsheet, and save it."
        )
    merged = {
        (int(first) - 1, column_index_from_string(letters.decode()) - 1): int(last)
        for letters, first, last in _MERGED_DOWN.findall(xml)
    }
    running: dict[int, tuple[int, str]] = {}
    sheet.reset_dimensions()  # Some programs write wrong ones.
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    for number, row in enumerate(sheet.iter_rows()):
        if number >= _MOST_ROWS:
            raise ColonviewError(f"{path.name} is over the limit of {_MOST_ROWS:,} rows.")
        filled = [place for place, cell in enumerate(row[:MAX_COLUMNS]) if cell.value is not None]
        cells = {place: _cell_text(row[place]) for place in filled}
        running |= {n: (merged[number, n], cells[n]) for n in filled if (number, n) in merged}
        cells |= {n: held for n, (last, held) in running.items() if filled and number < last}
        writer.writerow(cells.get(place, "") for place in range(max(cells, default=-1) + 1))
    return text.getvalue()


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.datetime) and value < datetime.datetime(1900, 2, 1):
        value -= datetime.datetime(1899, 12, 31)  # A time of 24 hours or more.
    if not isinstance(value, datetime.timedelta):
        words = "" if value is None else " ".join(str(value).splitlines())
        return shield(words) if isinstance(value, str) else words
    minutes, rest = divmod(round(value.total_seconds() * 1000), 60_000)
    clock, shown = (
        f"{minutes // 60}:{minutes % 60:02}:{rest // 1000:02}",
        cell.number_format.lower(),
    )
    if rest % 1000:
        return f"{clock}.{rest % 1000:03}"
    # Excel formats a typed 1:23 as h:mm, and a typed 25:30 as [h]:mm:ss. In a cell that is set
    # to mm:ss, it hides the hour that it has made of the 1.
    short = not rest and ("s" not in shown or minutes >= (24 * 60 if "h" in shown else 60))
    return clock + TYPED_SHORT if short else clock


def workbook_bytes(table: pd.DataFrame, title: str) -> bytes:
    """Every text is stored as text, so none can become a formula."""
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for letter in "ABCDEFGH":
        sheet.column_dimensions[letter].width = 16

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        made.data_type, made.quotePrefix = "s", shield(value) != value
        return made

    for row in (list(table.columns), *table.to_numpy(object).tolist()):
        sheet.append([cell(value) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()
