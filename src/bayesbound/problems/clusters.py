"""Classes that are clouds of points: wide, heavy-tailed, imbalanced or in several pieces."""

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import multivariate_normal, multivariate_t, norm

from bayesbound.problems.builders import mixture, rotated, transformed, with_noise_columns
from bayesbound.problems.problem import Law
from bayesbound.problems.published import shifted_gaussians


def sparse() -> Law:
    signal = shifted_gaussians(np.zeros(5), np.array([1.4, 1.1, 0.8, 0.6, 0.4]))
    return with_noise_columns(signal, 195)


def rotated_gaussians() -> Law:
    n_classes, gap = 4, 2.2

    def error() -> float:
        # The rule is right when the true class's own coordinate is the largest.
        return 1 - quad(lambda z: norm.pdf(z) * ndtr(z + gap) ** (n_classes - 1), -10, 10)[0]

    signal = mixture([multivariate_normal(mean) for mean in gap * np.eye(n_classes)], formula=error)
    scales = np.geomspace(0.5, 2, 100)
    padded = with_noise_columns(signal, 100 - n_classes)
    return rotated(transformed(padded, lambda X: X * scales, lambda X: X / scales), 1)


def heavy_tails() -> Law:
    centres = np.random.default_rng(2).normal(scale=1.1, size=(6, 10))
    parts = [multivariate_t(centre, df=2) for centre in centres]
    return mixture(parts, owners=[0, 0, 0, 1, 1, 2], weights=[30, 25, 20, 10, 10, 5])


def log_normal() -> Law:
    rng = np.random.default_rng(3)
    parts = [multivariate_normal(rng.normal(0, 0.8, 12), rng.uniform(0.5, 2, 12)) for _ in range(8)]
    return transformed(mixture(parts, weights=0.65 ** np.arange(8)), np.exp, np.log)


def islands() -> Law:
    rng = np.random.default_rng(4)
    parts = []
    for _ in range(12):
        shape = rng.normal(scale=0.35, size=(6, 6))
        parts.append(multivariate_normal(rng.normal(0, 1.8, 6), shape @ shape.T + 0.1 * np.eye(6)))
    return mixture(parts, owners=np.arange(12) % 2)
