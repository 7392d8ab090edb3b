"""Choosing the few numbers of a pool of classes, by Newton's method on a penalised likelihood.

A point holds the critics' weights, then the share of noise, then the classes' biases.
"""

import numpy as np

from bayesbound.targets.protocol import BIAS_RIDGE, WEIGHT_PRICE, WEIGHT_RIDGE, Labelled
from bayesbound.targets.softmax import softmax

_MOST_STEPS, _MOST_RETREATS = 40, 12
_LEAST_GAIN = 0.2  # in the log likelihood of all the rows; a step that promises less is the last
_MOST_NOISE = 0.95
_LONGEST_BIAS_STEP = 5.0


def least_quadratic(curvature: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Return the x of no negative entry that minimises x' curvature x / 2 - moments' x."""
    from scipy.linalg import lapack  # a saved model predicts without these
    from scipy.optimize import nnls

    root = np.linalg.cholesky(curvature).T
    return nnls(root, lapack.dtrtrs(root, moments, trans=1)[0], maxiter=100 * len(moments))[0]


def best_pool(
    scores: np.ndarray, rows: Labelled, prior: np.ndarray, biased: bool
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the weights, noise and biases, given `scores` of shape (critics, classes, rows)."""
    fit, n_critics = _Likelihood(scores, rows, prior), len(scores)
    least_noise = min(0.5 / rows.weights.sum(), 0.5)
    point = np.concatenate(
        [np.full(n_critics, 0.8 / n_critics), [max(0.01, least_noise)], 0 * prior]
    )
    free = slice(None if biased else n_critics + 1)
    value = fit.move_to(point)
    for _ in range(_MOST_STEPS):
        # The likelihood is far from quadratic in a small noise, so that may only fall by degrees.
        lowest = np.zeros(len(point))
        lowest[n_critics] = max(least_noise, point[n_critics] / 6)
        lowest[n_critics + 1 :] = point[n_critics + 1 :] - _LONGEST_BIAS_STEP
        slopes, curvatures = fit.derivatives()
        above, step = (point - lowest)[free], np.zeros(len(point))
        for curvature in (curvature[free, free] for curvature in curvatures):
            try:
                step[free] = least_quadratic(curvature, curvature @ above - slopes[free]) - above
                break
            except np.linalg.LinAlgError:
                continue
        step[n_critics] = min(step[n_critics], _MOST_NOISE - point[n_critics])
        if -(slopes @ step) < _LEAST_GAIN:
            return _parts(point + step, n_critics)
        for _ in range(_MOST_RETREATS):
            if (new := fit.move_to(point + step)) < value:
                break
            step /= 3
        else:
            break
        point, value = point + step, new
    return _parts(point, n_critics)


def _parts(point: np.ndarray, n_critics: int) -> tuple[np.ndarray, float, np.ndarray]:
    return np.maximum(point[:n_critics], 0), float(point[n_critics]), point[n_critics + 1 :]


class _Likelihood:
    """The penalised negative log likelihood, and its derivatives at the latest point."""

    def __init__(self, scores: np.ndarray, rows: Labelled, prior: np.ndarray) -> None:
        n_critics, n_classes, n_rows = scores.shape
        self.labels, self.weights = rows.labels, rows.weights.astype(np.float32)
        self.own = rows.labels * n_rows + np.arange(n_rows)  # in a flattened (classes, rows)
        # Measured from each row's own class, a critic's expected score is its gradient.
        self.scores = scores - scores.reshape(n_critics, -1).take(self.own, axis=1)[:, None]
        self.flat = self.scores.reshape(n_critics, -1)
        self.own_prior, self.log_prior = prior[rows.labels].astype(np.float32), np.log(prior)
        self.ridge = np.repeat([WEIGHT_RIDGE, 0, BIAS_RIDGE], [n_critics, 1, n_classes])
        self.price = np.repeat([WEIGHT_PRICE, 0], [n_critics, 1 + n_classes])

    def move_to(self, point: np.ndarray) -> float:
        weights, noise, bias = _parts(point, len(self.scores))
        logits = (weights.astype(np.float32) @ self.flat).reshape(len(bias), -1)
        logits += (self.log_prior + bias).astype(np.float32)[:, None]
        self.point, self.noise, self.shares = point, noise, softmax(logits.T).T
        self.clean = self.shares.take(self.own)
        self.likelihood = (1 - noise) * self.clean + noise * self.own_prior
        fit = (self.weights * np.log(self.likelihood)).sum(dtype=np.float64)
        return float((self.ridge * point / 2 + self.price) @ point - fit)

    def derivatives(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]:
        """Return the gradient, then nearly the Hessian, and a part of it that is always convex."""
        at, shares = len(self.scores), self.shares
        trust = (1 - self.noise) * self.clean / self.likelihood  # that a label is not noise
        counted = self.weights * trust
        expected = self.scores * shares
        by_weight, by_noise = expected.sum(axis=1), (self.clean - self.own_prior) / self.likelihood
        means = np.concatenate([by_weight, by_noise[None], shares])
        weighted = means * counted
        weighted[at] = self.weights * by_noise
        slopes = weighted.sum(axis=1, dtype=np.float64)
        expected *= counted

        # A softmax curves by the covariance of what its parameters multiply.
        convex = -(weighted @ means.T).astype(np.float64)
        convex[at, :at] = convex[:at, at] = convex[at, at + 1 :] = convex[at + 1 :, at] = 0
        convex[at, at] *= -1
        convex[:at, :at] += expected.reshape(at, -1) @ self.flat.T
        convex[:at, at + 1 :] += expected.sum(axis=2)
        convex[at + 1 :, :at] = convex[:at, at + 1 :].T
        diagonal = convex.ravel()[:: len(convex) + 1]
        diagonal[at + 1 :] += slopes[at + 1 :]
        diagonal += 1e-4 * np.abs(diagonal) + 1e-9 + self.ridge  # float32 sums need some slack

        whole = convex.copy()
        whole[:at, :at] -= (weighted[:at] * (1 - trust)) @ by_weight.T
        whole[at, :at] = whole[:at, at] = weighted[:at] @ by_noise - slopes[:at] / (1 - self.noise)
        slopes[at + 1 :] -= np.bincount(self.labels, counted, len(shares))
        return slopes + self.ridge * self.point + self.price, (whole, convex)
