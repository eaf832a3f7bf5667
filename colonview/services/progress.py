"""How slow work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told what is being worked on, and the share of all the work that is done."""


def no_progress(_subject: str, _done: float) -> None:
    pass
