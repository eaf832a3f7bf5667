"""The order in time of a folder's pictures, by their names."""

import re
from collections.abc import Sequence
from fractions import Fraction

from colonview.domain.pictures import by_number

_WHOLE = re.compile(r"\d{1,30}")
_DECIMAL = re.compile(r"(?<![\d.])\d{1,15}\.(\d{1,20})(?![\d.])")


def order_in_time(names: Sequence[str]) -> list[int]:
    """Positions among names that are sorted `by_number`.

    Where the numbers alone tell all pictures apart, the words round them have no say.
    """
    stems = [name.rpartition(".")[0] for name in names]
    number = re.compile(f"{_DECIMAL.pattern}|{_WHOLE.pattern}") if has_decimals(names) else None
    keys: list[tuple[Fraction | int, ...]] = [
        tuple(Fraction(n[0]) for n in number.finditer(stem))
        if number
        else tuple(map(int, _WHOLE.findall(stem)))
        for stem in stems
    ]
    if len(set(keys)) == len(keys) and len({len(key) for key in keys if key}) == 1:
        return sorted(range(len(names)), key=keys.__getitem__)
    return sorted(range(len(names)), key=lambda position: by_number(stems[position]))


def has_decimals(names: Sequence[str]) -> bool:
    """Such as `t_0.2` and `t_0.04`. With a `1.10` beside a `1.9`, those are two counters."""
    stems = (name.rpartition(".")[0] for name in names if name.count(".") > 1)
    fractions = {each for stem in stems for each in _DECIMAL.findall(stem)}
    return len(set(map(len, fractions))) > 1 and not any(n[1:].endswith("0") for n in fractions)
