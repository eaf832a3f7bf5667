"""The kinds of recording that a project knows: the shipped ones, and its `procedures/*.toml`."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

import tomlkit
from tomlkit.items import Table

from colonview.domain.errors import ColonviewError
from colonview.domain.files import replacing
from colonview.domain.procedure import Procedure
from colonview.domain.procedure_file import (
    SHIPPED,
    label_mistakes,
    parse_procedure,
    shipped_procedure,
)
from colonview.domain.records import Json, from_json, to_json
from colonview.domain.scheme import GREY, READ_LABEL, Label
from colonview.domain.words import either
from colonview.store.database import BACKUPS

_MOST_BYTES = 1_000_000
_PLAIN = to_json(Label(name="", title="", colour=""))


class ProcedureStore:
    def __init__(self, project: Path) -> None:
        self._project, self._folder = project, project / "procedures"
        self._loaded: dict[str, Procedure] = {}
        self._migrate_schemes()

    def kinds(self) -> list[str]:
        """The default first."""
        return list(dict.fromkeys([*SHIPPED, *self._files()]))

    def get(self, kind: str) -> Procedure:
        if (kind := kind.lower()) not in self._loaded:
            if file := self._files().get(kind):
                self._loaded[kind] = _parse(kind, file, _read(file))
            elif kind in SHIPPED:
                self._loaded[kind] = shipped_procedure(kind)
            else:
                raise ColonviewError(
                    f"The kind must be {either(self.kinds())}, not '{kind}'; "
                    f"or write procedures/{kind}.toml in the project."
                )
        return self._loaded[kind]

    def revision(self) -> frozenset[tuple[str, int]]:
        """A value that changes whenever a file does."""
        return frozenset((kind, file.stat().st_mtime_ns) for kind, file in self._files().items())

    def reload(self) -> None:
        """Read the files anew. If one now has a mistake, those that were in use stay so."""
        before, self._loaded = self._loaded, {}
        try:
            for kind in before:
                self.get(kind)
        except ColonviewError:
            self._loaded = before
            raise

    def save_labels(self, kind: str, labels: Sequence[Label]) -> None:
        """The file's other keys and their comments stay as they are."""
        file = self._files().get(kind, self._folder / f"{kind}.toml")
        document = tomlkit.parse(_read(file) if file.exists() else "")
        document["labels"] = [_table(label, kind) for label in labels if label != READ_LABEL]
        procedure = _parse(kind, file, text := tomlkit.dumps(document))
        with replacing(file) as scratch:
            scratch.write_text(text, encoding="utf-8")
        self._loaded[kind] = procedure

    def copy_in(self, kind: str, source: "ProcedureStore") -> None:
        if file := source._files().get(kind):
            with replacing(self._folder / file.name) as scratch:
                scratch.write_text(_read(file), encoding="utf-8")

    def _files(self) -> dict[str, Path]:
        files = sorted(self._folder.glob("[!.]*"))
        return {file.stem.lower(): file for file in files if file.suffix.lower() == ".toml"}

    def _migrate_schemes(self) -> None:
        """Format 1 kept labels in `schemes/KIND.toml`, where a bad colour or key had no effect."""
        for kind in SHIPPED:
            if not (old := self._project / "schemes" / f"{kind}.toml").exists():
                continue
            if kind in self._files():
                raise ColonviewError(
                    f"Both schemes/{old.name} and procedures/{old.name} give labels; "
                    "put them in the second, and delete the first."
                )
            with replacing(self._folder / old.name) as scratch:
                scratch.write_text(_mended(_read(old)), encoding="utf-8")
            (self._project / BACKUPS).mkdir(exist_ok=True)
            old.replace(self._project / BACKUPS / f"scheme-{old.name}")


def _mended(scheme: str) -> str:
    """A scheme that was already unusable stays as it is, so that its mistake is named."""
    with suppress(ColonviewError, LookupError, TypeError, ValueError):
        document, labels = tomlkit.parse(scheme), list[Label]()
        for table in cast(list[Table], document["labels"]):
            wrong = label_mistakes(from_json(Label, table.unwrap()), labels)
            usable = {"colour": GREY, "key": "", "title": f"{table['title']} ({table['name']})"}
            table.update({key: value for key, value in usable.items() if key in wrong})
            labels.append(from_json(Label, table.unwrap()))
        return tomlkit.dumps(document)
    return scheme


def _table(label: Label, kind: str) -> Json:
    """What differs from a plain label, or from the shipped one whose roles it would inherit."""
    shipped = shipped_procedure(kind).scheme.find(label.name) if kind in SHIPPED else None
    theirs = to_json(shipped) if shipped and shipped.name == label.name else _PLAIN
    return {k: v for k, v in to_json(label).items() if v != _PLAIN[k] or v != theirs[k]}


def _read(file: Path) -> str:
    if file.stat().st_size > _MOST_BYTES:
        raise ColonviewError(f"{_named(file)} is over the limit of {_MOST_BYTES // 10**6} MB.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ColonviewError(f"{_named(file)} is not UTF-8 text.") from error


def _parse(kind: str, file: Path, text: str) -> Procedure:
    try:
        return parse_procedure(kind, tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ColonviewError(f"{_named(file)} is not TOML: {error}.") from error
    except ColonviewError as error:
        raise ColonviewError(f"In {_named(file)}, {error}") from error


def _named(file: Path) -> str:
    return f"{file.parent.name}/{file.name}"
