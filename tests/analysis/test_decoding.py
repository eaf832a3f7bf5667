from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from colonview.analysis.class_bias import expected_bias, measured_bias
from colonview.analysis.decoding import decode, fitted_costs, transition_costs
from colonview.domain.segments import NO_CLASS

ORDER = np.repeat([0, 1, 2], 100).astype(np.int16)
UNBIASED = np.zeros(3)
COSTS = transition_costs([ORDER] * 5, 3)


def leaning(path, sureness=0.8):
    """The output of a network of one stage."""
    return (np.eye(3)[None, path] * (1.5 * sureness - 0.5) + (1 - sureness) / 2).astype(np.float32)


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_the_path_is_the_cheapest_of_all(seed, length):
    random = np.random.default_rng(seed)
    chances = (0.01 + 0.97 * random.dirichlet([1] * 3, length)).astype(np.float32)
    costs = 2 * random.random((3, 3))

    def price(path):
        path = np.array(path)
        return costs[path[:-1], path[1:]].sum() - np.log(chances[range(length), path]).sum()

    cheapest = min(map(price, product(range(3), repeat=length)))
    assert price(decode(chances[None], costs)) == pytest.approx(cheapest, abs=1e-5)


def test_a_flicker_goes_but_a_return_that_no_label_shows_stays():
    shown = ORDER.copy()
    shown[[20, 21, 170]] = 2
    shown[230:260] = 1
    expected = ORDER.copy()
    expected[230:260] = 1
    assert COSTS[0, 1] < COSTS[2, 1] < np.inf
    assert decode(leaning(shown), COSTS).tolist() == expected.tolist()


def test_a_brief_segment_that_only_the_last_stage_smooths_away_is_kept():
    truth = ORDER.copy()
    truth[40:60] = 1
    stages = np.concatenate([leaning(truth, 0.99), leaning(ORDER)])
    assert decode(stages[-1:], COSTS).tolist() == ORDER.tolist()
    assert decode(stages, COSTS).tolist() == truth.tolist()


@given(st.integers(0, 10**6), st.integers(1, 59))
def test_causal_decoding_never_looks_ahead(seed, cut):
    chances = np.random.default_rng(seed).dirichlet([0.2] * 3, (2, 60)).astype(np.float32)
    whole = decode(chances, COSTS / 4, causal=True)
    assert whole[:cut].tolist() == decode(chances[:, :cut], COSTS / 4, causal=True).tolist()


def test_the_strength_rises_for_long_flickers_and_falls_for_true_short_segments():
    shown = ORDER.copy()
    shown[40:60] = 1
    assert fitted_costs([ORDER] * 5, [(leaning(shown), ORDER)], UNBIASED)[0, 1] > COSTS[0, 1]
    shown[44:60] = 0
    assert fitted_costs([ORDER] * 5, [(leaning(shown), shown)], UNBIASED)[0, 1] < COSTS[0, 1]


def test_a_causal_decoder_keeps_some_flicker_rather_than_lag_behind_every_transition():
    shown = ORDER.copy()
    shown[40:52] = 1
    chances = leaning(shown)
    whole = decode(chances, fitted_costs([ORDER] * 5, [(chances, ORDER)], UNBIASED))
    costs = fitted_costs([ORDER] * 5, [(chances, ORDER)], UNBIASED, causal=True)
    live = decode(chances, costs, causal=True)
    assert whole.tolist() == ORDER.tolist()
    assert (live[:100] == 1).any()
    assert (live != ORDER).sum() < (decode(chances, 8 * COSTS, causal=True) != ORDER).sum()


def test_where_changes_are_made_cheap_one_out_of_order_stays_dear():
    truth = ORDER.copy()
    truth[40:44] = 1
    costs = fitted_costs([ORDER] * 5, [(leaning(truth), truth)], UNBIASED)
    assert costs[0, 1] < COSTS[0, 1] < COSTS[0, 2] < costs[0, 2]


@pytest.mark.parametrize("validated", [False, True])
def test_a_class_that_the_network_names_too_readily_is_trimmed(validated):
    chances = leaning(ORDER, 0.95)
    chances[0, 50:100] = 0.4, 0.55, 0.05
    cases = [(chances, ORDER)]
    costs = fitted_costs([ORDER], cases * validated, measured_bias(cases, UNBIASED))
    assert (decode(chances, COSTS) == 1).sum() == 150
    assert decode(chances, costs).tolist() == ORDER.tolist()


@given(st.integers(0, 10**6), st.sampled_from([0.5, 1, 2]))
def test_a_bias_is_found_however_sure_the_network_is(seed, sureness):
    random = np.random.default_rng(seed)
    bias, honest = random.uniform(0, 1, 3), random.dirichlet([8] * 3, 200).repeat(25, 0)
    labels = (random.random((len(honest), 1)) > honest.cumsum(1)).sum(1).astype(np.int16)
    skewed = (honest * np.exp(bias)) ** sureness
    chances = (skewed / skewed.sum(1, keepdims=True)).astype(np.float32)
    found = measured_bias([(chances[None], labels)] * 50, UNBIASED)
    assert found / sureness == pytest.approx(bias - bias.min(), abs=0.3)


def test_unlabelled_samples_say_nothing_of_a_bias():
    chances, labels = leaning(ORDER), ORDER.copy()
    labels[:40], chances[0, :40] = NO_CLASS, (0, 0, 1)
    nothing = chances[:, :40], labels[:40]
    expected = expected_bias([labels], 3)
    assert expected[0] > expected[1] == expected[2] == 0
    assert measured_bias([nothing], expected).tolist() == expected.tolist()
    assert measured_bias([nothing, (chances, labels)], expected) == pytest.approx(
        measured_bias([(chances[:, 40:], labels[40:])], expected)
    )
