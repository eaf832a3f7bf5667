"""Telling a file's format by what it holds, and handing it to that format's reader."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from colonview.domain.errors import ColonviewError
from colonview.domain.recording import BENCHMARK_NAME
from colonview.formats import cas_colon, cvat, elan, frames, label_studio, ms_tcn, real_colon, spans
from colonview.formats.documents import read_json, read_xml
from colonview.formats.intake import Intake
from colonview.formats.real_colon_download import find_download
from colonview.formats.tables.delimited import Header, Source, find_header, read_table

TABLES: dict[str, ModuleType] = {
    "spans": spans,
    "cas-colon": cas_colon,
    "frames": frames,
    "real-colon": real_colon,
}
_XML: dict[str, ModuleType] = {"cvat": cvat, "elan": elan}
FORMATS = (*TABLES, "ms-tcn", *_XML, "label-studio")
_XML_SUFFIXES = (".xml", ".eaf")
Reading = Callable[[Intake], None]


def xml_files(path: Path) -> list[Path]:
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in _XML_SUFFIXES]


def our_segment_files(folder: Path) -> list[Path]:
    """Those of a folder that we exported, as against a download of REAL-Colon's own videos."""
    download = find_download(folder)
    ours = download.only_segments and not all(map(BENCHMARK_NAME.fullmatch, download.videos))
    return [video.segments for video in download.videos.values() if ours and video.segments]


def recognise(path: Path, wanted: str | None) -> tuple[str, Reading]:
    suffix, files = path.suffix.lower(), ms_tcn.label_files(path)
    if wanted == "ms-tcn" or (files and not wanted):
        if not files and path.is_dir():
            raise ColonviewError(f"{path.name} has no {ms_tcn.TRUTH} folder with text files.")
        return "ms-tcn", partial(ms_tcn.read, files or [path])
    if wanted in _XML or (xml_files(path) and not wanted):
        return _xml(xml_files(path) or [path], wanted)
    if path.is_dir() and (files := our_segment_files(path)):
        return _tables([Source(file) for file in files], "real-colon")
    if not path.is_file():
        raise ColonviewError(f"{path} is not a file.")
    if suffix in (".xls", ".ods", ".numbers", ".zip"):
        advice = "unpack it first" if suffix == ".zip" else "save it as xlsx or CSV"
        raise ColonviewError(f"{path.name} cannot be read; {advice}.")
    sources = [Source(path)]
    if suffix == ".json" or wanted == "label-studio":
        document = read_json(path)
        if wanted == "label-studio" or (label_studio.is_ours(document) and not wanted):
            return "label-studio", partial(label_studio.read, path, document)
        sources = [spans.json_source(path, document)]
    elif suffix in (".xlsx", ".xlsm"):
        from colonview.formats.tables.workbook import read_sheets

        sources = [Source(path, text, name) for name, text in read_sheets(path).items()]
    return _tables(sources, wanted)


def _xml(files: list[Path], wanted: str | None) -> tuple[str, Reading]:
    documents = {file: read_xml(file) for file in files}
    names = [wanted] if wanted else list(_XML)
    for name in names:
        if all(root.tag == _XML[name].ROOT for root in documents.values()):
            return name, partial(_XML[name].read, documents)
    what = files[0].name if len(files) == 1 else f"Not all the XML in {files[0].parent.name}"
    raise ColonviewError(
        f"{what} is{' not' * (len(files) == 1)} in one format of {', '.join(names)}."
    )


def _tables(sources: list[Source], wanted: str | None) -> tuple[str, Reading]:
    candidates = {wanted: TABLES[wanted]} if wanted else TABLES
    for name, module in candidates.items():
        headers = [find_header(source, module.HEADINGS, module.suffices) for source in sources]
        if found := list(filter(None, headers)):
            if len(found) == 1:
                found = [replace(found[0], source=replace(found[0].source, sheet=""))]
            others = [s.sheet for s, h in zip(sources, headers, strict=True) if not h and s.text]
            return name, partial(_read_tables, module, found, others)
    needs = "; or ".join(module.NEEDS for module in candidates.values())
    raise ColonviewError(f"{sources[0].path.name} has no header with the columns {needs}.")


def _read_tables(
    module: ModuleType, headers: list[Header], others: list[str], intake: Intake
) -> None:
    if others:
        intake.note(f"Sheets with no such header were passed over: {', '.join(others)}.")
    module.read(list(map(read_table, headers)), intake)
