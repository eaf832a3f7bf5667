"""The file or folder that is being imported, parsed at most once however many formats look."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import pandas as pd

from colonview.domain.errors import ColonviewError
from colonview.formats.documents import read_json, read_xml
from colonview.formats.import_state import ImportState
from colonview.formats.tables.delimited import (
    Header,
    Headings,
    Table,
    TableFile,
    find_header,
    read_table,
    shielded,
)

_XML, _WORKBOOKS = (".xml", ".eaf"), (".xlsx", ".xlsm")
Suffices = Callable[[Collection[str]], bool]


@dataclass(frozen=True)
class Given:
    path: Path
    forced: bool = False
    """Whether the user has named its format, which then need not show in its name."""

    @property
    def is_json(self) -> bool:
        return self.path.is_file() and self.path.suffix.lower() == ".json"

    @cached_property
    def json(self) -> Any:
        return read_json(self.path)

    @cached_property
    def xml_files(self) -> list[Path]:
        files = sorted(self.path.glob("[!.]*")) if self.path.is_dir() else [self.path]
        return [file for file in files if file.suffix.lower() in _XML]

    def as_xml(
        self, root: str, read: Callable[[Mapping[Path, Element], ImportState], None]
    ) -> Callable[[ImportState], None] | None:
        """If every document has that root."""
        found = self._xml and all(each.tag == root for each in self._xml.values())
        return partial(read, self._xml) if found else None

    def as_tables(
        self,
        headings: Headings,
        suffices: Suffices,
        read: Callable[[Sequence[Table], ImportState], None],
        files: Sequence[Path] = (),
    ) -> Callable[[ImportState], None] | None:
        """If it, or one of its sheets or of some `files` in it, has enough of those headings."""
        sources = list(map(TableFile, files)) or self._sources
        headers = [find_header(source, headings, suffices) for source in sources]
        if len(found := list(filter(None, headers))) == 1:
            found = [replace(found[0], source=replace(found[0].source, sheet=""))]
        others = [
            s.sheet for s, header in zip(sources, headers, strict=True) if s.text and not header
        ]

        def reading(state: ImportState) -> None:
            if others:
                state.note(f"Sheets with no such header were passed over: {', '.join(others)}.")
            read(list(map(read_table, found)), state)

        return reading if found else None

    def headers(self, headings: Headings, suffices: Suffices) -> list[Header]:
        """Of those of its sheets that have enough of the headings."""
        return list(filter(None, (find_header(each, headings, suffices) for each in self._sources)))

    def data_set_tables(self, headings: Headings, suffices: Suffices) -> dict[Path, Header]:
        """Itself, or the CSV files in it and in its `labels` folder, that have such a header."""
        path, found = self.path, {}
        folders = [
            path,
            *(each for each in sorted(path.glob("*")) if each.name.lower() == "labels"),
        ]
        files = [f for each in folders for f in each.glob("[!.]*") if f.suffix.lower() == ".csv"]
        if path.is_file() and path.suffix.lower() not in (*_XML, *_WORKBOOKS, ".json"):
            files = [path]
        for file in sorted(files, key=lambda file: (len(file.name), file.name)):
            try:
                if header := find_header(file, headings, suffices):
                    found[file] = header
            except ColonviewError:
                if file == path or file.stem.isdigit():  # Any other is left to its own format.
                    raise
        return found

    @cached_property
    def _xml(self) -> dict[Path, Element]:
        files = self.xml_files or ([self.path] if self.forced and self.path.is_file() else [])
        return {file: read_xml(file) for file in files}

    @cached_property
    def _sources(self) -> list[TableFile]:
        if self.xml_files or not self.path.is_file():
            return []
        if self.is_json:
            return [self._json_rows()]
        if self.path.suffix.lower() in _WORKBOOKS:
            from colonview.formats.tables.workbook import read_sheets

            return [
                TableFile(self.path, text, name) for name, text in read_sheets(self.path).items()
            ]
        return [TableFile(self.path)]

    def _json_rows(self) -> TableFile:
        """A list of objects as a table, in which item N is row N + 1."""
        if not (isinstance(self.json, list) and all(isinstance(row, dict) for row in self.json)):
            raise ColonviewError(
                f"{self.path.name} is not a list of spans, or of Label Studio's tasks."
            )
        table = pd.DataFrame(self.json, dtype=object).map(shielded)
        return TableFile(self.path, table.to_csv(index=False, lineterminator="\n"))
