"""The Frechet distance between two sets of feature vectors."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesbound.errors import InputError


@dataclass(frozen=True)
class Gaussian:
    """A mean (d,) and a root (at most d, d) whose `root.T @ root` is the sample covariance."""

    mean: np.ndarray
    root: np.ndarray

    @classmethod
    def fit(cls, features: ArrayLike) -> "Gaussian":
        """Summarise features (n, d)."""
        rows = np.asarray(features, dtype=np.float64)
        if rows.ndim != 2 or len(rows) < 2 or not rows.shape[1]:
            raise InputError(f"Features shaped {rows.shape} will not do; give (n, d) with n >= 2.")
        if not np.isfinite(rows).all():
            raise InputError("Some features are NaN or infinite; drop those rows.")
        mean = rows.mean(axis=0)
        root = (rows - mean) / np.sqrt(len(rows) - 1)
        if len(root) > root.shape[1]:
            root = np.asarray(np.linalg.qr(root, mode="r"))
        return cls(mean, root)

    @property
    def variance(self) -> float:
        """The trace of the covariance."""
        return float(np.square(self.root).sum())

    def distance(self, other: "Gaussian") -> float:
        """Return |m1 - m2|^2 + tr C1 + tr C2 - 2 tr sqrt(C1 C2).

        The last trace is the sum of the singular values of R1 R2^T. No matrix square root is
        taken, so singular covariances cannot make the result complex or infinite.
        """
        if self.mean.shape != other.mean.shape:
            raise InputError(
                f"One set has {len(self.mean)} features and the other {len(other.mean)}; "
                "compute both with one network."
            )
        apart = np.square(self.mean - other.mean).sum() + self.variance + other.variance
        shared = 2 * np.linalg.svd(self.root @ other.root.T, compute_uv=False).sum()
        # What is left below this is rounding, and may have either sign.
        return float(apart - shared) if apart - shared > 1e-12 * apart else 0.0


def frechet_distance(first: ArrayLike, second: ArrayLike) -> float:
    """Return the squared Frechet distance between Gaussians fitted to two sets of rows (n, d).

    Dowson and Landau, "The Frechet distance between multivariate normal distributions"; Heusel
    et al., "GANs trained by a two time-scale update rule converge to a local Nash equilibrium".

    >>> round(frechet_distance([[0.0], [2.0]], [[3.0], [5.0]]), 9)
    9.0
    """
    return Gaussian.fit(first).distance(Gaussian.fit(second))
