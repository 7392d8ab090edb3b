import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax

from bayesbound.targets.protocol import BIAS_RIDGE, WEIGHT_PRICE, WEIGHT_RIDGE, Labelled
from bayesbound.targets.weighing import best_pool


@pytest.mark.parametrize(("n_classes", "noise"), [(2, 0.0), (2, 0.3), (7, 0.0), (7, 0.2)])
def test_newtons_method_ends_as_low_as_a_general_solver(n_classes, noise):
    rng, n = np.random.default_rng(0), 800
    truth = rng.normal(scale=3, size=(n_classes, n))
    labels = (truth + rng.gumbel(size=truth.shape)).argmax(axis=0)
    labels = np.where(rng.random(n) < noise, rng.integers(n_classes, size=n), labels)
    scores = np.array([truth, truth, 3 * truth, -truth]) + rng.normal(size=(4, n_classes, n))
    rows, prior = Labelled(labels, rng.uniform(0.5, 1.5, n)), np.bincount(labels) / n

    def objective(point):
        weights, share, bias = point[:4], point[4], point[5:]
        clean = softmax(scores.T @ weights + np.log(prior) + bias, axis=1)[np.arange(n), labels]
        ridges = WEIGHT_RIDGE * weights @ weights + BIAS_RIDGE * bias @ bias
        fit = rows.weights @ np.log((1 - share) * clean + share * prior[labels])
        return ridges / 2 + WEIGHT_PRICE * weights.sum() - fit

    limits = [(0, None)] * 4 + [(0.5 / n, 0.95)] + [(None, None)] * n_classes
    general = minimize(objective, np.full(len(limits), 0.1), bounds=limits)
    ours = np.hstack(best_pool(scores.astype(np.float32), rows, prior, biased=True))

    assert objective(ours) < general.fun + 0.2
    assert ours[:4].min() >= 0
