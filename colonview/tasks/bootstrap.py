"""How far a score might move with other patients: a percentile bootstrap over patients."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Draws = NDArray[np.int64]
"""(draw, patient): how often each was drawn."""
Resampled = Mapping[str, NDArray[np.float64]]
"""By a score's key, its value in each draw; NaN where it has none."""
_DRAWS = 1000
_PERCENTILES = (2.5, 97.5)


def draw_patients(count: int) -> Draws:
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)


def interval(values: NDArray[np.float64]) -> list[float] | None:
    """95 %, over the draws that have a value."""
    known = values[~np.isnan(values)]
    return np.percentile(known, _PERCENTILES).tolist() if len(known) else None
