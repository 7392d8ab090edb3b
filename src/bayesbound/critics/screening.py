"""Cheap tests of which columns say anything about the class."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from bayesbound.critics.protocol import Task

_MOST_ROWS = 20_000


def indicators(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the (n, n_classes) float32 table with a 1 at each row's class."""
    return np.eye(n_classes, dtype=np.float32)[labels]


def mean_p_values(
    values: np.ndarray | sparse.csr_array, labels: np.ndarray, n_classes: int
) -> np.ndarray:
    """Test each column for a mean that differs between classes: n R^2 is about chi-squared."""
    n_rows = len(labels)
    sums = (values.T @ indicators(labels, n_classes)).astype(np.float64)
    mean = sums.sum(axis=1) / n_rows
    between = sums**2 @ (1 / np.maximum(np.bincount(labels, minlength=n_classes), 1))
    variance = np.asarray((values * values).sum(axis=0), dtype=np.float64) / n_rows - mean**2
    statistic = (between - n_rows * mean**2) / np.maximum(variance, 1e-12)
    return chdtrc(n_classes - 1, np.where(variance > 1e-9, np.maximum(statistic, 0), 0))


def p_values(values: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Test each standardised column for a mean or a spread that differs between classes."""
    location = mean_p_values(values, labels, n_classes)
    spread = mean_p_values(np.abs(values), labels, n_classes)
    return np.minimum(2 * np.minimum(location, spread), 1)


def pair_p_values(values: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Test each column for a product with another whose mean differs between classes."""
    members = indicators(labels, n_classes)
    sizes = members.sum(axis=0)
    residuals = values - (members.T @ values / np.maximum(sizes, 1)[:, None])[labels]
    overall = residuals.T @ residuals / len(labels)
    squares = residuals * residuals
    variance = squares.T @ squares / len(labels) - overall**2
    between = np.zeros_like(overall)
    for k in np.flatnonzero(sizes):
        own = residuals[labels == k]
        between += sizes[k] * (own.T @ own / sizes[k] - overall) ** 2
    statistic = between / np.maximum(variance, 1e-6)
    np.fill_diagonal(statistic, 0)
    return np.minimum(chdtrc(n_classes - 1, statistic.max(axis=1)) * len(statistic), 1)


def telling_columns(task: Task, most: int) -> np.ndarray:
    """Return the dense columns that depend on the class, alone or in a pair."""
    arguments = task.design.dense[:_MOST_ROWS], task.labels[:_MOST_ROWS], task.n_classes
    return discoveries(np.minimum(p_values(*arguments), 2 * pair_p_values(*arguments)), most=most)


def discoveries(p: np.ndarray, *, fewest: int = 1, most: int, rate: float = 0.1) -> np.ndarray:
    """Return the columns that pass, in their own order.

    Benjamini and Hochberg, "Controlling the false discovery rate".
    """
    order = np.argsort(p, kind="stable")
    passing = np.flatnonzero(p[order] <= rate * np.arange(1, len(p) + 1) / len(p))
    return np.sort(order[: min(max(passing.max(initial=-1) + 1, fewest), most)])
