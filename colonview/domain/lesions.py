"""Where a lesion is in the picture, and what is known of it."""

from collections.abc import Mapping
from typing import NamedTuple


class Box(NamedTuple):
    """In pixels of the picture as displayed."""

    frame: int
    lesion: str
    left: int
    top: int
    right: int
    bottom: int


def describe_lesion(name: str, details: Mapping[str, str]) -> str:
    """Such as `5 mm, ascending, AD`."""
    size = f"{details['size_mm']} mm" if details.get("size_mm") else ""
    return ", ".join(filter(None, (size, details.get("site"), details.get("histology")))) or name
