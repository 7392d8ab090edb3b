"""Tables as businesses keep them: numbers beside named categories, with cells missing."""

import string
from dataclasses import dataclass

import numpy as np

from bayesbound.problems.builders import mixture, transformed
from bayesbound.problems.problem import Law

_MISSING = -1
_LEVELS = np.array([*string.ascii_lowercase, None], dtype=object)
_CODES = {level: code for code, level in enumerate(_LEVELS[:_MISSING])}


@dataclass(frozen=True)
class _Segment:
    """Independent normal columns, then codes of categories. Any cell may be missing."""

    means: np.ndarray
    spreads: np.ndarray
    level_shares: list[np.ndarray]
    missing: float

    def rvs(self, size: int, random_state: np.random.Generator) -> np.ndarray:
        numbers = random_state.normal(self.means, self.spreads, (size, len(self.means)))
        codes = np.column_stack([random_state.choice(len(p), size, p=p) for p in self.level_shares])
        numbers[random_state.random(numbers.shape) < self.missing] = np.nan
        codes[random_state.random(codes.shape) < self.missing] = _MISSING
        return np.hstack([numbers, codes])

    def logpdf(self, X: np.ndarray) -> np.ndarray:
        """Up to a constant. Cells go missing at random, so a missing one drops out."""
        numbers, codes = np.hsplit(X, [len(self.means)])
        terms = -(((numbers - self.means) / self.spreads) ** 2) / 2 - np.log(self.spreads)
        total = np.nansum(terms, axis=1)
        for shares, column in zip(self.level_shares, codes.T.astype(int), strict=True):
            total += np.append(np.log(shares), 0.0)[column]
        return total


def customer_segments(
    n_numbers: int, level_counts: list[int], owners: list[int], missing: float, seed: int
) -> Law:
    """Each class is a few hidden segments, which makes its columns depend on one another."""
    rng = np.random.default_rng(seed)
    segments = [
        _Segment(
            rng.normal(0, 0.8, n_numbers),
            rng.uniform(0.7, 1.4, n_numbers),
            [rng.dirichlet(np.ones(count)) for count in level_counts],
            missing,
        )
        for _ in owners
    ]

    def name_levels(X: np.ndarray) -> np.ndarray:
        return np.hstack([X[:, :n_numbers], _LEVELS[X[:, n_numbers:].astype(int)]])

    def code_levels(X: np.ndarray) -> np.ndarray:
        codes = [[_CODES.get(level, _MISSING) for level in column] for column in X.T[n_numbers:]]
        return np.column_stack([X[:, :n_numbers].astype(float), *codes])

    return transformed(mixture(segments, owners=owners), name_levels, code_levels)
