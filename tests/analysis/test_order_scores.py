from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from colonview.tasks.segmenting import order_scores


def classes(*runs):
    return np.repeat(*zip(*runs, strict=True)).astype(np.int16)


def pieces(values):
    return [(name, {n for n, _ in run}) for name, run in groupby(enumerate(values), lambda p: p[1])]


@st.composite
def pairs(draw):
    runs = st.lists(st.tuples(st.integers(0, 3), st.integers(1, 30)), min_size=1, max_size=9)
    truth, guess = classes(*draw(runs)), classes(*draw(runs))
    return truth, np.resize(guess, len(truth))


@given(pairs())
def test_the_edit_score_is_the_textbook_levenshtein_distance(pair):
    a, b = ([name for name, _ in pieces(each)] for each in pair)
    table = [[i + j for j in range(len(b) + 1)] for i in range(len(a) + 1)]
    for i, j in np.ndindex(len(a), len(b)):
        swap = table[i][j] + (a[i] != b[j])
        table[i + 1][j + 1] = min(table[i][j + 1] + 1, table[i + 1][j] + 1, swap)
    expected = 100 * (1 - table[-1][-1] / max(len(a), len(b)))
    assert order_scores.edit_score(*pair) == pytest.approx(expected)


@given(pairs())
def test_each_predicted_segment_can_claim_only_its_best_match_and_only_once(pair):
    truth, guess = map(pieces, pair)
    fits = np.array(
        [[100 * (a == b) * len(x & y) / len(x | y) for a, x in truth] for b, y in guess]
    )
    expected = [len({row.argmax() for row in fits if row.max() >= least}) for least in (10, 25, 50)]
    assert order_scores.matched_segments(*pair) == expected


def test_a_transition_is_measured_to_the_nearest_one_into_the_same_segment():
    truth = classes((0, 10), (1, 10), (2, 10), (3, 10))
    guess = classes((0, 2), (1, 1), (0, 10), (1, 16), (3, 11))
    errors = order_scores.transition_errors(truth, guess, np.arange(40) / 2)
    assert errors.tolist() == [1.5, np.inf, 0.5]
