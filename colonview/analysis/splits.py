"""Dividing patients, never recordings or frames, between training, validation and test."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence

from colonview.domain.errors import ColonviewError
from colonview.domain.model_card import SIDES, TEST, TRAINING, VALIDATION
from colonview.domain.recording import Recording

# Every seventh patient tests and every seventh validates; a test patient comes first, because a
# small project needs an honest score more than it needs a checkpoint picked.
_TURNS = (TRAINING, TEST, TRAINING, VALIDATION, TRAINING, TRAINING, TRAINING)
_FOLDS = 5
_VALIDATING = 8
"""Within a fold, one in so many of the patients who are not tested picks the checkpoint."""

Split = dict[str, str]
"""Each patient's side."""


def same_people(recordings: Sequence[Recording]) -> list[list[str]]:
    """Patients, grouped where they share a recording's very pictures under two names."""
    groups: list[tuple[list[str], set[str]]] = []
    for recording in recordings:
        linked = [g for g in groups if recording.patient in g[0] or recording.fingerprints & g[1]]
        names = [name for group in linked for name in group[0]] + [recording.patient]
        digests = recording.fingerprints.union(*(group[1] for group in linked))
        place = groups.index(linked[0]) if linked else len(groups)
        groups = [group for group in groups if group not in linked]
        groups.insert(place, (list(dict.fromkeys(names)), digests))
    return [names for names, _ in groups]


def holdout(people: Sequence[Sequence[str]], fixed: Mapping[str, str]) -> Split:
    """Each patient's side. Those in `fixed` keep theirs, and newcomers fill what is short."""
    sides: list[str | None] = [
        min((fixed[name] for name in names if name in fixed), key=SIDES.index, default=None)
        for names in people
    ]
    for number, side in enumerate(sides):
        if side is None:
            have = Counter(side for side in sides if side)
            turns = (_TURNS[turn % len(_TURNS)] for turn in range(have.total() + 1))
            sides[number] = next(turn for turn in turns if _claim(have, turn))
    if sides and TRAINING not in sides:  # The training patients have since lost their labels.
        sides[0] = TRAINING
    return {name: side or TEST for names, side in zip(people, sides, strict=True) for name in names}


def five_folds(recordings: Sequence[Recording]) -> list[Split]:
    """Each centre's patients are dealt out evenly. The seed has no say, so runs compare."""
    people = _shuffled_by_centre(recordings)
    if len(people) < _FOLDS:
        raise ColonviewError(
            f"5-fold needs {_FOLDS} labelled patients, and there are {len(people)}; use holdout."
        )
    return [_fold(people, people[number::_FOLDS], number) for number in range(_FOLDS)]


def centre_folds(recordings: Sequence[Recording]) -> list[Split]:
    """Each centre is tested by a network that has seen only the others."""
    if lacking := [each.name for each in recordings if not each.centre]:
        raise ColonviewError(
            f"by-centre needs every recording's centre, and {lacking[0]} has none."
        )
    people, centres = _shuffled_by_centre(recordings), dict[str, list[list[str]]]()
    for names in people:
        places = sorted({each.centre.casefold() for each in recordings if each.patient in names})
        if len(places) > 1:
            raise ColonviewError(
                f"Patient {names[0]} has recordings from both {places[0]} and {places[1]}, "
                "so would be on two sides of a split by centre."
            )
        centres.setdefault(places[0], []).append(names)
    if len(centres) < 2:
        raise ColonviewError("by-centre needs labelled recordings from at least two centres.")
    return [_fold(people, tested, number) for number, tested in enumerate(centres.values())]


def listed_folds(
    recordings: Sequence[Recording], lists: Sequence[Mapping[str, str]]
) -> list[Split]:
    """From each fold's sides by benchmark name. Recordings that no list names take no part."""
    splits: list[Split] = [{} for _ in lists]
    for names in same_people(recordings):
        theirs = [each.benchmark_name for each in recordings if each.patient in names]
        for split, listed in zip(splits, lists, strict=True):
            sides = {listed[name] for name in theirs if name in listed}
            if len(sides) > 1:
                raise ColonviewError(
                    f"{' and '.join(theirs)} share a patient or their pictures, "
                    "but the benchmark's lists put them on different sides."
                )
            split |= {name: side for side in sides for name in names}
    return splits


def _shuffled_by_centre(recordings: Sequence[Recording]) -> list[list[str]]:
    centres = {each.patient: each.centre.casefold() for each in recordings}
    return sorted(
        map(sorted, same_people(recordings)),
        key=lambda names: (centres[names[0]], hashlib.sha256(names[0].encode()).digest()),
    )


def _fold(people: Sequence[list[str]], tested: Sequence[list[str]], number: int) -> Split:
    rest = [names for names in people if names not in tested]
    validating = rest[number % min(_VALIDATING, len(rest)) :: _VALIDATING] if len(rest) > 2 else []
    sides = ((TRAINING, rest), (VALIDATION, validating), (TEST, tested))
    return {name: side for side, group in sides for names in group for name in names}


def _claim(have: Counter[str], side: str) -> bool:
    """Count one patient off against a turn; true if there was none left to take it."""
    have[side] -= 1
    return have[side] < 0
