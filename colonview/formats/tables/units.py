"""The units of a table's columns of times, from what the table says beside their own headings."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

from colonview.domain.import_options import MILLISECONDS, MINUTES, SECONDS
from colonview.domain.words import folded
from colonview.formats.tables.headings import UNCLEAR, unit_in
from colonview.formats.tables.layout import rough_time

SECONDS_IN = {MILLISECONDS: 0.001, SECONDS: 1, MINUTES: 60, "hours": 3600}
"""The finest first."""
_NOTE = re.compile(
    r"(?i)\b(?:(?:times?|values|zeiten?|temps) +(?:are +)?[ie]n|units?\W+)\s*([\w.:]+)"
)


def stated_apart(notes: Iterable[str], columns: Mapping[str, Sequence[str]]) -> str:
    """By a line above the header, such as `Times in minutes`, or by a column of units."""
    words = [match[1].rstrip(".") for line in notes for match in _NOTE.finditer(line)]
    words += [
        c
        for t, cells in columns.items()
        if folded(t) in ("unit", "units", "timeunit")
        for c in cells
    ]
    units = set(filter(None, map(unit_in, set(words))))
    return UNCLEAR if len(units) > 1 else next(iter(units), "")


def are_parts(columns: Mapping[str, Sequence[str]]) -> bool:
    """Whether columns in several units add up to one time, and do not each give it."""
    for fine, rough in pairwise(unit for unit in SECONDS_IN if unit in columns):
        for cells in zip(columns[fine], columns[rough], strict=True):
            small, large = (None if ":" in each else rough_time(each) for each in cells)
            if small is not None and large is not None:
                apart = abs(small * SECONDS_IN[fine] - large * SECONDS_IN[rough])
                if apart > SECONDS_IN[rough] or (large and not small):
                    return True
    return False
