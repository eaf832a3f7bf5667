"""Quality measures over many examinations. Each counts only where the answer is known."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from colonview.domain.indicators import LABELS, Indicator
from colonview.domain.lesions import NO_POLYP, PENDING
from colonview.domain.procedure import MeasureRule, Procedure
from colonview.domain.spans import Entries

Outcome = float | str
"""What an examination adds to a measure, or why it is left out."""
_UNDECIDED = 0.5
"""Histology is pending, or the labels do not say. To leave it out would bias a rate."""
_UNLABELLED, _UNREVIEWED = "not fully labelled", "not reviewed"


@dataclass(frozen=True, kw_only=True)
class Examination:
    name: str
    procedure: Procedure
    repeated: bool
    """Whether another recording of its footage is counted."""
    entries: Entries
    indicators: dict[str, Indicator]
    labelled: bool
    """In full. To count the others only where they prove a success would flatter a rate."""
    reviewed: bool
    """Until then it may be half done, since one key labels a whole recording."""
    histologies: list[str]
    """One for each lesion."""
    eventful: bool
    """Whether it has a finding or an intervention."""
    events: set[str]


@dataclass(frozen=True)
class Figure:
    """A percentage, or a mean in minutes, with its 95 % interval."""

    value: float | None
    numerator: float
    denominator: int
    interval: tuple[float, float] | None
    excluded: dict[str, int]
    pending: int = 0
    """In the denominator, but not yet in the numerator."""
    bounds: tuple[float, float] | None = None
    """The value if none of those turns out positive, and if all do."""


def _share(each: Examination, indicator: str) -> Outcome:
    if not each.reviewed:
        return _UNREVIEWED
    if not each.labelled:
        return _UNLABELLED
    reached = each.indicators[indicator].value
    return _UNDECIDED if reached is None else float(reached)


def _mean_time(each: Examination, indicator: str) -> Outcome:
    time, rules = each.indicators[indicator], each.procedure.indicators
    if not each.reviewed:
        return _UNREVIEWED
    needed = rules[indicator].needs
    if needed and each.indicators[needed].value is False:
        return f"{rules[needed].labels[0]} not reached"
    if time.value is None or time.basis != LABELS:
        return "not fully labelled, or no times"
    if needed and not each.indicators[needed].value:
        return f"{rules[needed].labels[0]} not recorded"
    return time.value / 60


def _mean_time_if_normal(each: Examination, indicator: str) -> Outcome:
    abnormal = each.eventful or (each.reviewed and each.histologies)
    return "not a normal examination" if abnormal else _mean_time(each, indicator)


def _adequate_preparation(each: Examination, _: str) -> Outcome:
    rating = each.procedure.preparation
    if (adequate := rating.is_adequate(each.entries)) is not None:
        return float(adequate)
    begun = rating.given(each.entries) or rating.total(each.entries) is not None
    return f"{rating.scale} regions missing" if begun else f"no {rating.scale}"


def _detection(each: Examination, histology: str) -> Outcome:
    """Of any lesion, or of one with that histology."""
    if not each.reviewed:
        return _UNREVIEWED
    if not histology:
        return float(any(kind != NO_POLYP for kind in each.histologies))
    if histology not in each.histologies and PENDING in each.histologies:
        return _UNDECIDED
    return float(histology in each.histologies)


def _landmarks(each: Examination, _: str) -> Outcome:
    wanted = {label.name for label in each.procedure.scheme.landmarks}
    return float(wanted <= each.events) if each.reviewed else _UNREVIEWED


_FUNCTIONS: dict[str, Callable[[Examination, str], Outcome]] = {
    "share": _share,
    "mean_time": _mean_time,
    "mean_time_if_normal": _mean_time_if_normal,
    "adequate_preparation": _adequate_preparation,
    "detection": _detection,
    "landmarks": _landmarks,
}


def outcome(rule: MeasureRule, examination: Examination) -> Outcome:
    if examination.repeated:
        return "with the same footage as another"
    return _FUNCTIONS[rule.function](examination, rule.of)


def outcome_words(rule: MeasureRule, found: Outcome) -> str:
    if isinstance(found, str):
        return f"left out: {found}"
    return (
        {1: "yes", 0: "no", _UNDECIDED: "pending"}[found]
        if rule.unit == "%"
        else f"{found:.1f} min"
    )


def funnel_limits(
    overall: float, counts: Sequence[int], level: float
) -> tuple[list[float], list[float]]:
    """The percentages between which so many examinations fall by chance, at a level such as 0.95.

    They are exact binomial limits, interpolated as by Spiegelhalter (2005).
    """
    from scipy import stats

    chance, limits = stats.binom(np.array(counts), overall / 100), []
    for share in ((1 - level) / 2, (1 + level) / 2):
        whole = chance.ppf(share)
        limit = whole - (chance.cdf(whole) - share) / chance.pmf(whole)
        limits.append(np.clip(100 * limit / np.array(counts), 0, 100).tolist())
    return limits[0], limits[1]


def measure(rule: MeasureRule, examinations: Sequence[Examination]) -> Figure:
    outcomes = [outcome(rule, each) for each in examinations]
    values = [each for each in outcomes if not isinstance(each, str)]
    excluded = dict(Counter(each for each in outcomes if isinstance(each, str)))
    if not values:
        return Figure(None, 0, 0, None, excluded)
    count = len(values)
    if rule.unit != "%":
        return Figure(sum(values) / count, sum(values), count, _student(values), excluded)
    least, pending = values.count(1), values.count(_UNDECIDED)
    interval = _wilson(least, count)[0], _wilson(least + pending, count)[1]
    bounds = 100 * least / count, 100 * (least + pending) / count
    return Figure(bounds[0], least, count, interval, excluded, pending, bounds)


def _wilson(successes: int, count: int) -> tuple[float, float]:
    from scipy import stats

    low, high = stats.binomtest(successes, count).proportion_ci(method="wilson")
    return 100 * float(low), 100 * float(high)


def _student(values: Sequence[float]) -> tuple[float, float] | None:
    from scipy import stats

    if len(values) < 2:
        return None
    mean, reach = np.mean(values), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return max(0.0, float(mean - reach)), float(mean + reach)
