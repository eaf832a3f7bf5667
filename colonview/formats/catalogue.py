"""Finding the formats: each module in this package that has a `FORMAT`."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from colonview import formats
from colonview.domain.errors import ColonviewError
from colonview.domain.words import folded
from colonview.formats.format import Format, Reading
from colonview.formats.given import Given


@cache
def all_formats() -> list[Format]:
    """Those that hold the most come first."""
    names = (each.name for each in pkgutil.iter_modules(formats.__path__))
    modules = [import_module(f"{formats.__name__}.{name}") for name in names]
    found = (module.FORMAT for module in modules if hasattr(module, "FORMAT"))
    return sorted(found, key=lambda each: (-len(each.holds), each.name))


def readable() -> list[Format]:
    return [each for each in all_formats() if each.recognise]


def writable() -> list[Format]:
    return [each for each in all_formats() if each.write]


def format_named(name: str, among: list[Format], verb: str) -> Format:
    found = [each for each in among if folded(each.name) == folded(name)]
    if found := found or [each for each in among if folded(name) in each.spellings]:
        return found[0]
    names = ", ".join(each.name for each in among)
    raise ColonviewError(f"'{name}' cannot be {verb}; the formats are {names}.")


def recognise(path: Path, name: str | None) -> tuple[Format, Reading]:
    """The format of a file or folder, unless one is named, and how to read it."""
    candidates = [format_named(name, readable(), "imported")] if name else readable()
    if not path.exists():
        raise ColonviewError(f"{path} does not exist.")
    if (suffix := path.suffix.lower()) in (".xls", ".ods", ".numbers", ".zip") and path.is_file():
        advice = "unpack it first" if suffix == ".zip" else "save it as xlsx or CSV"
        raise ColonviewError(f"{path.name} cannot be read; {advice}.")
    given = Given(path, forced=bool(name))
    for each in sorted(candidates, key=lambda each: -each.rank):
        if each.recognise and (reading := each.recognise(given)):
            return each, reading
    if path.is_dir() and not given.xml_files:
        raise ColonviewError(f"{path.name} is no folder of labels that can be imported as a whole.")
    if not given.xml_files and (columns := [each.columns for each in candidates if each.columns]):
        raise ColonviewError(f"{path.name} has no header with the columns {'; or '.join(columns)}.")
    suffixes = {file.suffix.lower() for file in given.xml_files}
    likely = [each.name for each in candidates if name or suffixes & {*each.suffixes}]
    raise ColonviewError(f"{path.name} is not in one format of {', '.join(likely)}.")
