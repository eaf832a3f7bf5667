"""Dividing patients, never recordings or frames, between training, validation and test."""

from collections import Counter
from collections.abc import Mapping, Sequence

from colonview.domain.model_card import TEST, TRAINING, VALIDATION
from colonview.domain.recording import Recording

# Every seventh patient tests and every seventh validates; a test patient comes first, because a
# small project needs an honest score more than it needs a checkpoint picked.
_TURNS = (TRAINING, TEST, TRAINING, VALIDATION, TRAINING, TRAINING, TRAINING)


def same_people(recordings: Sequence[Recording]) -> list[list[str]]:
    """Patients, grouped where they share a recording's very pictures under two names."""
    groups: list[tuple[list[str], set[str]]] = []
    for recording in recordings:
        linked = [g for g in groups if recording.patient in g[0] or recording.digest in g[1]]
        names = [name for group in linked for name in group[0]] + [recording.patient]
        digests = {recording.digest}.union(*(group[1] for group in linked))
        place = groups.index(linked[0]) if linked else len(groups)
        groups = [group for group in groups if group not in linked]
        groups.insert(place, (list(dict.fromkeys(names)), digests))
    return [names for names, _ in groups]


def holdout(people: Sequence[Sequence[str]], fixed: Mapping[str, str]) -> dict[str, str]:
    """Each patient's side. Those in `fixed` keep theirs, and newcomers fill what is short."""
    order = (TRAINING, VALIDATION, TEST)
    sides: list[str | None] = [
        min((fixed[name] for name in names if name in fixed), key=order.index, default=None)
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


def _claim(have: Counter[str], side: str) -> bool:
    """Count one patient off against a turn; true if there was none left to take it."""
    have[side] -= 1
    return have[side] < 0
