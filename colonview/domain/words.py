"""Small pieces of wording that every layer needs."""

import unicodedata
from collections.abc import Sequence


def folded(text: str) -> str:
    """`text` without the case, spaces and punctuation in which typed names differ."""
    return name_key(text).replace(" ", "")


def name_key(text: str) -> str:
    """A person's or a place's name, whatever its case, Unicode form or punctuation.

    Its words stay apart, since 1.12 is not 11.2, and vowel signs count as letters.
    """
    text = unicodedata.normalize("NFKC", text).casefold()
    kept = (c if c.isalnum() or unicodedata.category(c)[0] == "M" else " " for c in text)
    return " ".join("".join(kept).split())


def listed(names: Sequence[str], most: int = 6) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def either(words: Sequence[str]) -> str:
    """Such as `a, b or c`."""
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}{'es' if noun[-1] == 'x' else 's'}"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1f}"


def share_of(part: int, whole: int) -> str:
    """Rounded down, so that only everything reads as 100 %."""
    return "<1 %" if 0 < 100 * part < whole else f"{100 * part // whole} %"


def not_searched(left: int, frames: int) -> str:
    return f"The model has not searched {share_of(left, frames)} of the recording."
