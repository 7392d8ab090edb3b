import math

import numpy as np
import pytest
import torch
from scipy.special import xlogy

from bayesbound import InputError
from bayesbound.nn import FDivergence
from bayesbound.reproduce.gaussians import exact_divergences

GENERATORS = {
    "hinge": lambda u: np.maximum(1 - u, 0) / 2,
    "total-variation": lambda u: np.abs(u - 1) / 2,
    "kl": lambda u: xlogy(u, u),
    "reverse-kl": lambda u: -np.log(u),
    "jensen-shannon": lambda u: (xlogy(u, u) - xlogy(u + 1, (u + 1) / 2)) / 2,
    "hellinger": lambda u: (np.sqrt(u) - 1) ** 2,
    "chi-squared": lambda u: (u - 1) ** 2,
}


def gaussians(n, gap=1.0):
    return np.random.default_rng(0).normal([[gap], [0.0]], size=(2, n))


@pytest.mark.parametrize("name", FDivergence.NAMES)
def test_conjugate_is_the_supremum_of_eq_3(name):
    divergence, outputs = FDivergence(name), torch.linspace(-2, 2, 9, dtype=torch.float64)
    t, u = divergence.activation(outputs), np.exp(np.linspace(-4, 4, 8001))
    supremum = (t.numpy()[:, None] * u - GENERATORS[name](u)).max(axis=1)
    assert divergence.conjugate(t).numpy() == pytest.approx(supremum, abs=1e-5)
    assert divergence(outputs, outputs) == pytest.approx(
        t.mean().item() - supremum.mean(), abs=1e-5
    )


@pytest.mark.parametrize("name", FDivergence.NAMES)
def test_closed_forms_match_eq_1(name):
    x, step = np.linspace(-12, 12, 24001, retstep=True)
    q = np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)
    integral = (q * GENERATORS[name](np.exp(0.8 * x - 0.32))).sum() * step
    assert exact_divergences(0.8)[name] == pytest.approx(integral, rel=1e-5)


@pytest.mark.parametrize("name", FDivergence.NAMES)
def test_held_out_estimate_is_near_the_truth(name):
    found = FDivergence(name).estimate(*gaussians(100_000, 0.8), steps=200)
    truth = exact_divergences(0.8)[name]
    assert found.value == pytest.approx(truth, abs=4 * found.standard_error)
    assert found.standard_error < 0.04 * truth


def test_direction_of_kl_with_unequal_samples_and_a_users_own_conjugate():
    rng = np.random.default_rng(0)
    narrow, wide = rng.normal(0, 1, 10_000), rng.normal(0, 2, 30_000)
    own = FDivergence(conjugate=lambda t: (t - 1).exp(), activation=lambda v: v)
    for divergence in (FDivergence("KL"), own):
        found = divergence.estimate(narrow, wide, steps=200)
        assert found.value == pytest.approx(math.log(2) - 3 / 8, abs=4 * found.standard_error)


def test_memorising_does_not_reach_the_estimate():
    p, q = np.random.default_rng(0).normal(size=(2, 300, 50))
    found = FDivergence("total-variation").estimate(p, q, steps=100)
    assert found.value <= 3 * found.standard_error


@pytest.mark.parametrize("name", ["kl", "reverse-kl"])
def test_samples_that_do_not_overlap_give_what_their_size_can_show(name):
    found = FDivergence(name).estimate(*gaussians(200, gap=20), steps=100)
    assert found.value == pytest.approx(1 + math.log(100), abs=0.1)


@pytest.mark.parametrize("name", ["reverse-kl", "jensen-shannon", "hellinger"])
def test_large_outputs_stay_finite(name):
    assert FDivergence(name)(torch.zeros(1), torch.tensor([120.0])).isfinite()


def test_misuse_is_refused():
    with pytest.raises(InputError, match="choose from hinge"):
        FDivergence("wasserstein")
    with pytest.raises(InputError, match="conjugate and an activation"):
        FDivergence(conjugate=torch.exp)
    with pytest.raises(InputError, match="same columns"):
        FDivergence("kl").estimate(np.zeros((20, 2)), np.zeros((20, 3)))
    with pytest.raises(InputError, match="NaN"):
        FDivergence("kl").estimate(np.full(20, np.nan), np.zeros(20))
    with pytest.raises(InputError, match="one output a row"):
        FDivergence("kl").estimate(*gaussians(50), module=torch.nn.Linear(1, 2))
