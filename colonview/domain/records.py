"""Typed records from JSON, TOML or typed-in text, and back to JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import field, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from colonview.domain.errors import ColonviewError

if TYPE_CHECKING:
    from pydantic import TypeAdapter

Json = dict[str, Any]
"""An object that has not been checked yet, or is about to be written."""
Record = TypeVar("Record")


class Strict:
    """A dataclass that people write by hand, in which an unknown key is a mistake."""

    __pydantic_config__: Mapping[str, str] = {"extra": "forbid"}


def optional() -> Any:
    """A field that JSON leaves out while it is None."""
    return field(default=None, metadata={"optional": True})


def described(default: Any, about: str, **limits: object) -> Any:
    """A field with its own description and limits, for forms and for checking."""
    return field(default=default, metadata={"description": about, **limits})


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def from_json(kind: type[Record], values: object) -> Record:
    """A value that does not fit is named with its key."""
    from pydantic import ValidationError

    try:
        record: Record = _adapter(kind).validate_python(values)  # type: ignore[arg-type]
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and is the better one to name.
        first = min(error.errors(), key=lambda each: each["type"] == "missing")
        key, reason = _key_at(values, first["loc"]), first["msg"].replace("Input", "it", 1)
        problems = {
            "missing": "is missing",
            "unexpected_keyword_argument": "is not a known key",
            "string_pattern_mismatch": f"cannot be '{first['input']}': it is written otherwise",
        }
        problem = problems.get(first["type"], f"cannot be '{first['input']}': {reason}")
        raise ColonviewError(f"{key} {problem}.") from error
    return record


def to_json(value: Any) -> Any:
    if is_dataclass(value):
        return {
            each.name: to_json(getattr(value, each.name))
            for each in fields(value)
            if not (each.metadata.get("optional") and getattr(value, each.name) is None)
        }
    if isinstance(value, Mapping):
        return {key: to_json(each) for key, each in value.items()}
    return list(map(to_json, value)) if isinstance(value, list | tuple) else value


def _key_at(values: Any, steps: Sequence[int | str]) -> str:
    """Such as `labels.polyp.colour`. An item of a list goes by its name, or counts from 1."""
    words = []
    for step in steps:
        if isinstance(step, int) and isinstance(values, list | tuple):
            values = values[step] if step < len(values) else None
            words.append(
                str(values.get("name", step + 1) if isinstance(values, dict) else step + 1)
            )
        elif isinstance(values, dict):
            values = values.get(step)
            words.append(str(step))
    return ".".join(words)
