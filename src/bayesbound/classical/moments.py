"""Bounds from the classes' means and covariances.

With more than two classes, the Bayes error is at most the sum of what each pair confuses, and at
least what the worst pair does.
"""

from collections.abc import Iterator
from itertools import combinations
from math import exp, sqrt
from typing import Any, NamedTuple

import numpy as np

from bayesbound.classical.result import ClassicalResult
from bayesbound.classical.sample import Sample, read_sample
from bayesbound.errors import InputError
from bayesbound.wording import counted, listed

_RIDGE = 1e-9  # of the overall variance, for directions in which a class is constant


class _Class(NamedTuple):
    prior: float
    mean: np.ndarray
    covariance: np.ndarray
    log_determinant: float


def bhattacharyya(X: Any, y: Any) -> ClassicalResult:
    """Bound the Bayes error of Gaussian classes by their Bhattacharyya distance.

    Kailath, "The divergence and Bhattacharyya distance measures in signal selection".
    """
    sample = read_sample(X, y)
    classes, notes = _fit(sample)
    lower = upper = 0.0
    for a, b in combinations(classes, 2):
        mixed, gap = (a.covariance + b.covariance) / 2, a.mean - b.mean
        shapes = np.linalg.slogdet(mixed)[1] - (a.log_determinant + b.log_determinant) / 2
        distance = gap @ np.linalg.solve(mixed, gap) / 8 + shapes / 2
        overlap, mass = sqrt(a.prior * b.prior) * exp(-distance), a.prior + b.prior
        upper += overlap
        lower = max(lower, (mass - sqrt(max(0.0, mass**2 - 4 * overlap**2))) / 2)
    return sample.result("bhattacharyya", lower, min(upper, sample.chance), notes=notes)


def mahalanobis(X: Any, y: Any) -> ClassicalResult:
    """Bound the Bayes error from above by the Mahalanobis distance, for classes of any shape.

    Devijver and Kittler, "Pattern recognition: a statistical approach".
    """
    sample = read_sample(X, y)
    classes, notes = _fit(sample)
    upper = 0.0
    for a, b in combinations(classes, 2):
        mass, gap = a.prior + b.prior, a.mean - b.mean
        p, q = a.prior / mass, b.prior / mass
        squared = gap @ np.linalg.solve(p * a.covariance + q * b.covariance, gap)
        upper += mass * 2 * p * q / (1 + p * q * squared)
    return sample.result("mahalanobis", 0.0, min(upper, sample.chance), notes=notes)


def _fit(sample: Sample) -> tuple[list[_Class], tuple[str, ...]]:
    points = _whitened(sample.points)
    n, rank = sample.n_rows, points.shape[1]
    if rank and n - len(sample.classes) < 2 * rank:
        raise InputError(
            f"{counted(n, 'row')} cannot fix a covariance in {counted(rank, 'direction')}, so "
            "any classes would look separable; use fewer columns, or the knn or mst method."
        )
    moments = list(_moments(points, sample))
    pooled = sum(scatter for _, _, scatter in moments) / max(n - len(moments), 1)
    classes, small, flat = [], [], []
    for name, (size, mean, scatter) in zip(sample.classes, moments, strict=True):
        if size <= rank + 1:
            small.append(name)
        covariance = pooled if size <= rank + 1 else scatter / (size - 1)
        spreads = np.maximum(np.linalg.eigvalsh(covariance), 0)
        if spreads.min(initial=1) < _RIDGE:
            flat.append(name)
        logs = float(np.log(spreads + _RIDGE).sum())
        classes.append(_Class(size / n, mean, covariance + _RIDGE * np.eye(rank), logs))
    notes = []
    if small:
        notes.append(
            f"Too few rows for a covariance, so the pooled one stands in: {listed(small)}."
        )
    if flat:
        notes.append(
            f"Constant in some direction, and so far from Gaussian: {listed(flat)}. The "
            "Bhattacharyya bounds then run far too low."
        )
    return classes, tuple(notes)


def _moments(points: np.ndarray, sample: Sample) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    by_class = sample.counts.tocsc()
    for k in range(len(sample.classes)):
        cells = slice(by_class.indptr[k], by_class.indptr[k + 1])
        members, weights = points[by_class.indices[cells]], by_class.data[cells]
        mean = weights @ members / weights.sum()
        deviations = (members - mean) * np.sqrt(weights)[:, None]
        yield float(weights.sum()), mean, deviations.T @ deviations


def _whitened(points: np.ndarray) -> np.ndarray:
    """Drop constant and redundant directions, and give the others unit variance."""
    varying = points[:, points.max(axis=0) > points.min(axis=0)].astype(np.float64)
    if not varying.size:
        return varying
    varying -= varying.mean(axis=0)
    varying /= np.abs(varying).max(axis=0)
    varying /= varying.std(axis=0)
    if varying.shape[1] > len(varying):
        left, singular, _ = np.linalg.svd(varying, full_matrices=False)
        varying = left * singular
    variances, axes = np.linalg.eigh(varying.T @ varying / len(varying))
    kept = variances > 1e-12 * variances[-1]
    return varying @ (axes[:, kept] / np.sqrt(variances[kept]))
