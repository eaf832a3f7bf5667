"""Giving each column of a table its role: as the user chose, by its heading, or by its cells."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations

from colonview.domain.errors import ColonviewError
from colonview.domain.import_options import (
    FRAMES,
    MILLISECONDS,
    MINUTES,
    SECONDS,
    SKIP,
    TIMED_ROLES,
    ImportOptions,
)
from colonview.domain.records import Json
from colonview.domain.words import folded, listed
from colonview.formats.tables.delimited import (
    HEADER_LINES,
    MAX_COLUMNS,
    SEPARATORS,
    Header,
    TableFile,
    first_lines,
    split_line,
)
from colonview.formats.tables.headings import Meaning, meaning_of, unit_in
from colonview.formats.tables.layout import find_layout, rough_time, sample_of
from colonview.formats.tables.statuses import STARTS, STOPS, alternates, is_status
from colonview.formats.tables.units import SECONDS_IN, are_parts, stated_apart

UNKNOWN = "?"
"""The unit of numbers under no heading that tells it."""
_RATE = re.compile(r"(?i)(\d[\d.]*) ?fps")
_NUMBERED = re.compile(r"#([1-9]\d{0,2})")
_AS_TIMES = {"start": "start_s", "end": "end_s"}
_AS_FRAMES = {"start": "first_frame", "end": "last_frame", "duration": "frame_count"}


@dataclass(frozen=True)
class Hints:
    """What the user and the project can tell of a table."""

    options: ImportOptions = field(default_factory=ImportOptions)
    is_label: Callable[[str], bool] = lambda _: False
    is_recording: Callable[[str], bool] = lambda _: False
    kept: Mapping[str, Json] = field(default_factory=dict)
    """Earlier choices of columns, by `signature`."""

    def for_titles(self, titles: Sequence[str]) -> ImportOptions:
        kept, now = self.kept.get(signature(titles), {}), self.options
        return replace(
            now,
            columns=now.columns or [(role, title) for role, title in kept.get("columns", ())],
            units={**kept.get("units", {}), **now.units},
            decimal=now.decimal or kept.get("decimal", ""),
        )


def signature(titles: Sequence[str]) -> str:
    return "|".join(" ".join(each.casefold().split()) for each in titles).rstrip("|")


def role_of(key: str) -> tuple[str, str]:
    """A key of `Header.columns` as a user's role, with the unit that the key implies."""
    frames, times = ({v: k for k, v in keys.items()} for keys in (_AS_FRAMES, _AS_TIMES))
    return (frames[key], FRAMES) if key in frames else (times.get(key, key.partition(" ")[0]), "")


def map_columns(source: TableFile, hints: Hints, guessing: bool) -> Header | None:
    """Only when `guessing` is a table taken whose headings do not say what it is."""
    lines = first_lines(source)
    header = _by_headings(source, lines, hints) or (guessing and find_layout(source, lines))
    if not header:
        return None
    if len(header.titles) > MAX_COLUMNS:
        raise ColonviewError(f"{source.path.name} is over the limit of {MAX_COLUMNS} columns.")
    return _Mapper(header, lines, hints).mapped()


def _by_headings(source: TableFile, lines: Sequence[str], hints: Hints) -> Header | None:
    for number, line in enumerate(lines[:HEADER_LINES]):
        for separator in SEPARATORS:
            titles = split_line(source, line, separator)
            present = set(map(folded, titles))
            roles = {each.role for each in map(meaning_of, titles[: MAX_COLUMNS + 1]) if each}
            roles |= {
                r
                for r, title in hints.for_titles(titles).columns
                if folded(title) in present and not title.strip("# ").isdigit()
            }
            timed = "label" in roles and not roles.isdisjoint({"start", "time"})
            if titles[1:] and (timed or ("frame" in roles and not any(map(rough_time, titles)))):
                return Header(source, separator, number, titles, {})
    return None


class _Mapper:
    def __init__(self, header: Header, lines: Sequence[str], hints: Hints) -> None:
        rows, self._notes = sample_of(header, lines), lines[: max(0, header.line)]
        self._header, self._hints, self._titles = header, hints, header.titles
        self._options = hints.for_titles(header.titles)
        self._cells = [[row[n] for row in rows] for n in range(len(header.titles))]
        self._roles: dict[int, Meaning] = {}
        self._doubt, self._guessed = "", False

    def mapped(self) -> Header:
        for role, title in self._options.columns:
            position = self._position(title)
            self._roles[position] = self._chosen(role, position)
        self._take_headings()
        self._take_status()
        self._take_labels()
        self._take_times()
        self._check_pairs()
        self._share_units()
        columns, units = dict[str, int](), dict[str, str]()
        for position, (role, unit, _) in sorted(self._roles.items()):
            key = (_AS_FRAMES if unit == FRAMES else _AS_TIMES).get(role, role)
            key = "first_frame" if (role, unit) == ("time", FRAMES) else key
            if key in columns and role in ("label", SKIP):
                key = f"{key} {position}"
            elif key in columns:
                self._ask(role, [columns[key], position])
            columns[key], units[key] = position, unit
        units["decimal"] = self._options.decimal
        return replace(
            self._header, columns=columns, units=units, guessed=self._guessed, doubt=self._doubt
        )

    def _position(self, title: str) -> int:
        """By its heading or its number. With a `#` before it, a number is never a heading."""
        for same in (str.strip, folded):
            if (
                same(title)
                and not _NUMBERED.fullmatch(title)
                and (found := [n for n, t in enumerate(self._titles) if same(t) == same(title)])
            ):
                return found[0]
        if (number := _NUMBERED.fullmatch("#" + title.strip("# "))) and int(number[1]) <= len(
            self._titles
        ):
            return int(number[1]) - 1
        known = listed([each for each in self._titles if each], 20)
        raise ColonviewError(f"{self._header.source} has no column '{title}'; it has {known}.")

    def _chosen(self, role: str, position: int) -> Meaning:
        if role in (*_AS_TIMES.values(), *_AS_FRAMES.values()):
            return Meaning(role_of(role)[0], role_of(role)[1] or SECONDS)
        known = meaning_of(self._titles[position])
        if role not in TIMED_ROLES or (known and known.role in (*TIMED_ROLES, "time")):
            return Meaning(role, known.unit if known and role in TIMED_ROLES else "")
        return Meaning(role, unit_in(self._titles[position]) or UNKNOWN)

    def _free(self) -> list[int]:
        return [n for n, cells in enumerate(self._cells) if n not in self._roles and any(cells)]

    def _has(self, *roles: str) -> bool:
        return any(each.role in roles for each in self._roles.values())

    def _take_headings(self) -> None:
        taken = {each.role for each in self._roles.values()}
        taken |= {"time", "frame", "start"} if taken & {"start", "frame"} else set()
        taken |= {"end", "duration"} if taken & {"end", "duration"} else set()
        meant = {
            n: meaning_of(title) for n, title in enumerate(self._titles) if n not in self._roles
        }
        known = {
            n: each for n, each in meant.items() if each and each.role not in {*taken, "label"}
        }
        for position, meaning in known.items():
            cells = set(filter(None, self._cells[position]))
            # One time is often given in several units. The first with a stated one will do.
            same = [n for n, each in known.items() if _alike(each, meaning)]
            units = [known[n].unit for n in same]
            if same[1:] and len(set(units)) == len(units):
                finest = {unit: rank for rank, unit in enumerate(SECONDS_IN, 1)} | {"": 9}
                first = min(same, key=lambda n: finest.get(known[n].unit, 0))
                meaning = meaning if position == first else Meaning(SKIP)
                if are_parts({known[n].unit: self._cells[n] for n in same}):
                    self._doubt = (
                        f"{listed([self._titles[n] for n in same])} give one time in parts; join "
                        "them into one column, with times such as 5:30."
                    )
            if (
                (meaning.role == "frame" or meaning.unit == FRAMES)
                and cells
                and all(":" in each for each in cells)
            ):
                meaning = Meaning("time" if meaning.role == "frame" else meaning.role)
            if meaning.sure or not same[1:]:
                self._roles[position] = meaning

    def _take_status(self) -> None:
        for position in () if self._has("status", "end", "duration") else self._free():
            words = set(map(folded, self._cells[position]))
            if is_status(self._cells[position]) or (
                words & STARTS and words & STOPS and len(words) < 5
            ):
                self._roles[position] = Meaning("status")
                return

    def _take_labels(self) -> None:
        if self._has("label"):
            return
        meant = {n: meaning_of(t) for n, t in enumerate(self._titles) if n not in self._roles}
        headed = {n: each for n, each in meant.items() if each and each.role == "label"}
        words = [
            n for n in self._free() if any(c and rough_time(c) is None for c in self._cells[n])
        ]
        holding = [n for n in words if self._holds_labels(n)]
        others = [n for n in words if not any(map(self._hints.is_recording, self._distinct(n)))]
        exact = [n for n in headed if folded(self._titles[n]) == "label"]
        sure = [n for n in headed if headed[n].sure or n in holding]
        likely = list(headed)[:1] or (others if len(others) == 1 else [])
        # A table with a column for each label needs none of labels.
        wide = self._has("frame") and any(
            self._hints.is_label(self._titles[n]) for n in self._free()
        )
        guess = holding or ([] if wide else likely)
        found = (exact and [n for n in sure if headed[n].sure]) or sure or guess
        if not self._has("frame"):  # There, another column is often a model's or a reader's.
            known = (n for n in words if all(map(self._hints.is_label, self._distinct(n))))
            found += [n for n in known if all(self._cells[n] != self._cells[m] for m in found)]
        if found[1:] and any(
            sum(map(bool, row)) > 1 for row in zip(*(self._cells[n] for n in found), strict=True)
        ):
            self._ask("label", found)
        self._guessed |= not headed.keys() >= set(found)
        self._roles |= dict.fromkeys(found, Meaning("label"))

    def _holds_labels(self, position: int) -> bool:
        cells = self._distinct(position)
        known = [n for n in cells if self._hints.is_label(n) or self._options.meaning_of(n)]
        return 3 * len(known) >= len(cells)

    def _distinct(self, position: int) -> Collection[str]:
        return set(filter(None, self._cells[position]))

    def _take_times(self) -> None:
        """By the cells: the first column of times starts a span, and one that is later ends it."""
        if self._has("frame", "time", "start"):
            return
        times = {n: own for n in self._free() if (own := self._times(n))}
        whole = [n for n in times if None not in times[n]]
        if not (starts := [n for n in whole if not _counts_rows(times[n])] or whole):
            return
        # A column that only counts the rows can still be the start, if nothing else is.
        pairs = ((a, b) for a in (*starts, *whole) for b in times if b > a)
        start, end = next(
            (n for n in pairs if _is_later(times[n[1]], times[n[0]])), (starts[0], None)
        )
        end = next((n for n in times if n > start and _adds_up(times[start], times[n])), end)
        self._guess(start, "start")
        if end is not None and not self._has("end", "duration", "status"):
            lasts = _adds_up(times[start], times[end]) and not any(
                times[n][:-1] == times[start][1:] for n in times if n > start
            )
            later = (n for n in times if n > start and _is_later(times[n], times[start]))
            self._guess(end if lasts else next(later, end), "duration" if lasts else "end")

    def _check_pairs(self) -> None:
        """Or a status in words that we do not know would turn each span into two moments."""
        labels = [self._cells[n] for n, each in self._roles.items() if each.role == "label"]
        for position in () if self._has("status", "end", "duration") else self._free():
            cells, title = self._cells[position], self._titles[position]
            counted = len(cells) > 2 or not any(map(rough_time, cells)) or cells == ["1", "0"]
            if labels and counted and alternates(cells, labels[0]):
                self._doubt = self._doubt or (
                    f"'{title}' may say whether a row starts or stops a span; say so with --column "
                    f"'status={title}', or else give --column 'skip={title}'."
                )

    def _share_units(self) -> None:
        """The user's go first. A start and an end count alike, but a duration need not."""
        roles, chosen = self._roles, self._options.units
        apart = stated_apart(self._notes, {self._titles[n]: self._cells[n] for n in self._free()})
        ends = [each for each in roles.values() if each.role in ("end", "duration")]
        ended = any(n.unit == FRAMES or n == Meaning("end") for n in ends)
        for position, (role, unit, _) in roles.items():
            if role == "frame" and ended and not self._has("start", "time"):
                role, unit = "start", FRAMES
            if role in (*TIMED_ROLES, "time"):
                unit = apart if apart and unit in ("", UNKNOWN) else unit
                roles[position] = Meaning(
                    role, chosen.get("start" if role == "time" else role, unit)
                )
            if (rate := _RATE.search(self._titles[position])) and not self._options.fps:
                self._doubt = (
                    self._doubt or f"'{self._titles[position]}' names a rate; give --fps {rate[1]}."
                )
        timed = {n: each for n, each in roles.items() if each.role in (*TIMED_ROLES, "time")}
        for (own, (role, unit, _)), (_, other) in permutations(
            timed.items() if len(timed) == 2 else (), 2
        ):
            if unit or ":" in "".join(self._cells[own]):
                continue
            if role != "duration" and other.unit == FRAMES:
                roles[own] = Meaning(role, FRAMES)
            elif role == "duration" and other.unit in (FRAMES, MILLISECONDS, MINUTES, "hours"):
                self._doubt = self._doubt or (
                    f"Nothing says what '{self._titles[own]}' counts; say so, as with --unit "
                    f"duration={other.unit}."
                )

    def _times(self, position: int) -> list[float | None]:
        """Empty unless all its cells are times, and not the names of recordings."""
        cells = self._cells[position]
        times = list(map(rough_time, cells))
        whole = all(time is not None or not cell for time, cell in zip(times, cells, strict=True))
        named = whole and all(map(self._hints.is_recording, self._distinct(position)))
        return times if whole and not named else []

    def _guess(self, position: int, role: str) -> None:
        self._guessed, self._roles[position] = True, self._chosen(role, position)

    def _ask(self, role: str, positions: Sequence[int]) -> None:
        first, second = (self._titles[n] for n in positions[:2])
        self._doubt = self._doubt or (
            f"both '{first}' and '{second}' could be the {role} column; choose one, as with "
            f"--column '{role}={second}'" + (", or give that for each." if role == "label" else ".")
        )


def _alike(one: Meaning, other: Meaning) -> bool:
    timed = one.role == other.role and one.role in (*TIMED_ROLES, "time")
    return timed and (one.unit == FRAMES) == (other.unit == FRAMES)


def _counts_rows(times: Sequence[float | None]) -> bool:
    return len(times) > 1 and any(times == list(range(n, n + len(times))) for n in (0, 1))


def _is_later(ends: Sequence[float | None], starts: Sequence[float | None]) -> bool:
    gaps = [b - a for a, b in zip(starts, ends, strict=False) if a is not None and b is not None]
    return bool(gaps) and min(gaps) >= 0 and max(gaps) > 1e-3


def _adds_up(starts: Sequence[float | None], lengths: Sequence[float | None]) -> bool:
    """Whether each row starts when the one before has lasted so long."""
    rows = list(zip(starts, lengths, starts[1:], strict=False))
    return len(rows) > 1 and all(abs((a or 0) + (b or 0) - (c or 0)) < 1e-6 for a, b, c in rows)


def roles_in_words(header: Header) -> str:
    roles = ((role_of(key)[0], header.titles[n]) for key, n in header.columns.items())
    return ", ".join(f"{role} '{title}'" for role, title in roles if role != SKIP)
