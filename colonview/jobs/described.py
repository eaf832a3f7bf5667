"""Fields of settings that carry their own description and limits, for forms and for checking."""

from dataclasses import field
from typing import Any


def setting(default: Any, about: str, **limits: object) -> Any:
    return field(default=default, metadata={"description": about, **limits})
