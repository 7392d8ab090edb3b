import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from bayesbound.confidence import (
    betting_p_value,
    betting_upper,
    binomial_lower,
    binomial_upper,
    chernoff_lower,
)

NOTHING = np.empty(0)


@given(st.integers(1, 400), st.floats(0, 1), st.floats(0.5, 0.999))
def test_binomial_limits_invert_the_tail(trials, share, confidence):
    errors = round(share * trials)
    upper = binomial_upper(errors, trials, confidence)
    lower = binomial_lower(errors, trials, confidence)
    if errors < trials:
        assert binom.cdf(errors, trials, upper) == pytest.approx(1 - confidence, rel=1e-6)
    if errors > 0:
        assert binom.sf(errors - 1, trials, lower) == pytest.approx(1 - confidence, rel=1e-6)
    assert 0 <= chernoff_lower(errors, trials, confidence) <= lower + 1e-9 <= upper + 2e-9


@pytest.mark.parametrize("shape", [(0.05, 0.5), (2, 2), (30, 60)])
def test_betting_bound_covers_and_stays_near_the_normal_one(shape):
    mean = shape[0] / sum(shape)
    losses = np.random.default_rng(0).beta(*shape, size=(1_000, 400))
    uppers = np.array([betting_upper(row[100:], 0.95, row[:100]) for row in losses])

    assert (uppers < mean).sum() <= 67
    assert uppers.mean() - mean < 3 * losses.std() / np.sqrt(300) + 4 / 300


@given(st.lists(st.floats(0, 1), min_size=1, max_size=200), st.floats(0.01, 0.99))
def test_p_value_and_bound_agree(losses, mean):
    losses = np.array(losses)
    upper = betting_upper(losses, 0.95, NOTHING)
    if abs(upper - mean) > 1e-6:
        assert (betting_p_value(losses, mean, 0.95, NOTHING) < 0.05) == (upper < mean)
