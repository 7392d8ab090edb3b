import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from bayesbound import InputError
from bayesbound.gan import frechet_distance


def test_matches_the_textbook_formula_at_full_rank():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(200, 6)) @ rng.normal(size=(6, 6)) + shift for shift in (0, 1))
    first, second = np.cov(a.T), np.cov(b.T)
    expected = np.square(a.mean(0) - b.mean(0)).sum()
    expected += np.trace(first + second - 2 * sqrtm(first @ second))
    assert frechet_distance(a, b) == pytest.approx(expected, rel=1e-8)


def test_few_images_and_many_features():
    a, b = np.random.default_rng(0).normal(size=(2, 100, 2048))
    assert frechet_distance(a, a) == 0
    assert 0 < frechet_distance(a, b) < np.inf


@given(st.integers(2, 12), st.integers(1, 12), st.floats(0, 5), st.floats(-5, 5))
def test_scaled_and_shifted_copy_has_a_closed_form_at_any_rank(rows, columns, scale, shift):
    a = np.random.default_rng(rows).normal(size=(rows, columns))
    a -= a.mean(0)
    expected = columns * shift**2 + (1 - scale) ** 2 * a.var(0, ddof=1).sum()
    assert frechet_distance(a, scale * a + shift) == pytest.approx(expected, abs=1e-8)
    assert frechet_distance(scale * a + shift, a) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("bad", [np.ones((1, 3)), np.ones((5, 4)), np.full((5, 3), np.nan)])
def test_refuses_unusable_features(bad):
    with pytest.raises(InputError):
        frechet_distance(np.eye(3), bad)
