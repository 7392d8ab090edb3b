"""The published estimators of the Bayes error. Their bounds are asymptotic or parametric."""

from bayesbound.classical.datasets import METHODS, on_dataset
from bayesbound.classical.density import kernel_density
from bayesbound.classical.moments import bhattacharyya, mahalanobis
from bayesbound.classical.neighbours import density_ratio, knn, neighbour_posteriors
from bayesbound.classical.result import ClassicalResult, summary
from bayesbound.classical.spanning import mst

__all__ = [
    "METHODS",
    "ClassicalResult",
    "bhattacharyya",
    "density_ratio",
    "kernel_density",
    "knn",
    "mahalanobis",
    "mst",
    "neighbour_posteriors",
    "on_dataset",
    "summary",
]
