"""Benchmarks from the literature.

I-I, I-4I and I-Lambda: "Introduction to Statistical Pattern Recognition" (Fukunaga, 1990).
Waveform and LED: "Classification and Regression Trees" (Breiman, Friedman, Olshen, Stone, 1984).
Twonorm and ringnorm: "Bias, variance, and arcing classifiers" (Breiman, 1996).
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr
from scipy.stats import multivariate_normal, ncx2

from bayesbound import decision
from bayesbound.problems.builders import mixture
from bayesbound.problems.problem import Law

_DIGIT_SEGMENTS = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"


def shifted_gaussians(first: np.ndarray, second: np.ndarray) -> Law:
    """Two equally likely unit Gaussians, whose error is Phi(-distance / 2)."""
    parts = [multivariate_normal(first), multivariate_normal(second)]
    return mixture(parts, formula=lambda: ndtr(-np.linalg.norm(first - second) / 2))


def nested_gaussians(mean: np.ndarray, variance: float) -> Law:
    """N(mean, I) against the wider N(0, variance I). The first wins inside a ball."""
    width, excess, offset = len(mean), variance - 1, mean @ mean

    def error() -> float:
        # The ball's centre is mean * variance / excess; squared distances from it are chi-squared.
        squared_radius = variance / excess * (width * np.log(variance) + offset / excess)
        narrow_outside = ncx2.sf(squared_radius, width, offset / excess**2)
        wide_inside = ncx2.cdf(squared_radius / variance, width, offset * variance / excess**2)
        return (narrow_outside + wide_inside) / 2

    parts = [multivariate_normal(mean), multivariate_normal(np.zeros(width), variance)]
    return mixture(parts, formula=error)


def fukunaga_i_i() -> Law:
    return shifted_gaussians(np.zeros(8), 2.56 * np.eye(8)[0])


def fukunaga_i_4i() -> Law:
    return nested_gaussians(np.zeros(8), 4.0)


def fukunaga_i_lambda() -> Law:
    mean = [3.86, 3.10, 0.84, 0.84, 1.64, 1.08, 0.26, 0.01]
    variances = [8.41, 12.06, 0.12, 0.22, 1.49, 1.77, 0.35, 2.73]
    return mixture([multivariate_normal(np.zeros(8)), multivariate_normal(mean, variances)])


def twonorm() -> Law:
    mean = np.full(20, 2 / np.sqrt(20))
    return shifted_gaussians(mean, -mean)


def ringnorm() -> Law:
    return nested_gaussians(np.full(20, 1 / np.sqrt(20)), 4.0)


@dataclass(frozen=True)
class _Blend:
    """A uniform point between two waves, plus unit normal noise."""

    start: np.ndarray
    end: np.ndarray

    def rvs(self, size: int, random_state: np.random.Generator) -> np.ndarray:
        share = random_state.random((size, 1))
        return random_state.normal(self.start + share * (self.end - self.start))

    def logpdf(self, X: np.ndarray) -> np.ndarray:
        """Up to a constant: a normal across the segment, a difference of Phi along it."""
        length = np.linalg.norm(self.end - self.start)
        centred = X - (self.start + self.end) / 2
        along = np.abs(centred @ (self.end - self.start)) / length
        near, far = log_ndtr(length / 2 - along), log_ndtr(-length / 2 - along)
        across = (centred**2).sum(axis=1) - along**2
        return near + np.log1p(-np.exp(far - near)) - across / 2 - np.log(length)


def waveform() -> Law:
    waves = [np.maximum(6.0 - np.abs(np.arange(1, 22) - peak), 0) for peak in (7, 15, 11)]
    return mixture([_Blend(*pair) for pair in itertools.combinations(waves, 2)])


@dataclass(frozen=True)
class _Lamps:
    """Lamps that are lit independently, each with its own chance."""

    chances: np.ndarray

    def rvs(self, size: int, random_state: np.random.Generator) -> np.ndarray:
        return (random_state.random((size, len(self.chances))) < self.chances).astype(float)

    def logpdf(self, X: np.ndarray) -> np.ndarray:
        return X @ np.log(self.chances) + (1 - X) @ np.log1p(-self.chances)


def led() -> Law:
    digits = [np.where(np.array(list(lit)) == "1", 0.9, 0.1) for lit in _DIGIT_SEGMENTS.split()]

    def error() -> float:
        displays = np.array(list(itertools.product([0, 1], repeat=7)))
        likelihood = np.exp([_Lamps(digit).logpdf(displays) for digit in digits]).T
        return decision.bayes_error(decision.joint(likelihood, "balanced"))

    return mixture([_Lamps(np.append(digit, np.full(17, 0.5))) for digit in digits], formula=error)
