"""Categories as indicators and target statistics, and the whole numbers that are categories too.

Micci-Barreca, "A preprocessing scheme for high-cardinality categorical attributes in
classification and prediction problems".
"""

from itertools import combinations

import numpy as np

from bayesbound.critics.forms.inputs import Levels, level_keys
from bayesbound.table.features import Features

INDICATORS = 256
_SAMPLE = 20_000
_FOLDS = 10
_FEW_LEVELS = 5  # trees take up to this many one at a time
_MOST_CODE_COLUMNS = 64
_MOST_PAIRED, _MOST_PAIRS = 8, 4


def fit_levels(
    features: Features, responses: np.ndarray, weights: np.ndarray
) -> list[tuple[Levels, np.ndarray]]:
    """Return each encoding with the training rows' rates, which never include a row's own label.

    `responses` is (n, r), standardised.
    """
    sample, sampled = features.take(slice(-_SAMPLE, None)), responses[-_SAMPLE:]
    n_numbers = features.numbers.shape[1]
    columns = [*_code_columns(sample, sampled)]
    columns += range(n_numbers, n_numbers + features.categories.shape[1])
    room = max(4, INDICATORS // max(len(columns), 1))
    singles = [_fit(features, (j,), responses, weights, room) for j in columns]
    pairs = _telling_pairs(sample, sampled[:, :1], [levels for levels, _ in singles])
    return singles + [_fit(features, pair, responses[:, :2], weights, 0) for pair in pairs]


def _agreement(slots: np.ndarray, responses: np.ndarray) -> tuple[float, float, float]:
    """Return the covariance of two rows of one level, its z score, and that of adjacent levels."""
    uses = np.bincount(slots).astype(np.float64)
    sums = np.array([np.bincount(slots, response) for response in responses.T])
    squares = np.bincount(slots, np.einsum("nr,nr->n", responses, responses)) / len(sums)
    damping, pairs = 1 / (uses + 5), uses * (uses - 1)  # so that no large level decides alone
    total = ((sums**2).mean(axis=0) - squares) @ damping
    noise = np.sqrt(2 * pairs @ damping**2 / len(sums)) * squares.sum() / len(slots)
    sums, uses = sums * damping**0.5, uses * damping**0.5
    adjacent = (sums[:, 1:] * sums[:, :-1]).mean(axis=0).sum() / (uses[1:] @ uses[:-1] + 1e-9)
    return total / (pairs @ damping + 1e-9), total / (noise + 1e-9), adjacent


def _code_columns(features: Features, responses: np.ndarray) -> list[int]:
    """Return the whole-number columns in which equal values agree and neighbouring ones do not."""
    if features.numbers.shape[1] > _MOST_CODE_COLUMNS:
        return []
    found: list[int] = []
    for j in np.flatnonzero(~(np.floor(features.numbers) < features.numbers).any(axis=0)).tolist():
        keys = np.unique(column := features.numbers[:, j])
        if _FEW_LEVELS < len(keys) < 0.85 * len(column):
            within, z, adjacent = _agreement(keys.searchsorted(column), responses)
            found += [j] if z > 3 and adjacent < within / 3 else []
    return found


def _telling_pairs(
    features: Features, responses: np.ndarray, singles: list[Levels]
) -> list[tuple[int, ...]]:
    """Return pairs with a many-valued column, whose cells agree more than each column does."""
    largest = sorted(singles, key=lambda levels: -len(levels.keys))[:_MOST_PAIRED]
    scores = {}
    for one, other in combinations(largest, 2):
        if one.dense or other.dense:
            left = responses[:, 0]
            for slots in (one.slots(features), other.slots(features)):
                left = left - (np.bincount(slots, left) / (np.bincount(slots) + 2))[slots]
            pair = one.columns + other.columns
            cells = np.unique(level_keys(features, pair), return_inverse=True)[1]
            scores[pair] = _agreement(cells, left[:, None])[1]
    return sorted((p for p in scores if scores[p] > 4), key=lambda p: -scores[p])[:_MOST_PAIRS]


def _fit(
    features: Features,
    columns: tuple[int, ...],
    responses: np.ndarray,
    weights: np.ndarray,
    room: int,
) -> tuple[Levels, np.ndarray]:
    keys, slots, uses = np.unique(
        level_keys(features, columns), return_inverse=True, return_counts=True
    )
    n_rows, n_levels = len(slots), len(keys)
    ranks = np.minimum(np.append(np.argsort(np.argsort(-uses, kind="stable")), n_levels), 255)
    common = int((uses >= max(3, n_rows / 2000)).sum())
    if n_levels > 255 or uses[ranks[:-1] < min(room, 64)].sum() < n_rows / 2:
        # The rates will do most of the work, so only large levels need an indicator.
        common = int((uses >= max(3, n_rows / 100)).sum())
    n_marks = min(n_levels - 1 if n_levels <= 2 else common, room, 64)
    # A level never seen in training is a blend of the others, not whichever has no indicator.
    marks = np.eye(256, n_marks, dtype=np.float32)
    if n_levels < 255:
        marks[n_levels] = np.sort(uses)[::-1][:n_marks] / n_rows

    dense = bool(n_levels > 2 and uses[ranks[:-1] >= n_marks].sum() >= 0.05 * n_rows)
    rates, own = np.zeros((n_levels + 1, 0), np.float32), np.zeros((n_rows, 0), np.float32)
    if dense or n_levels > _FEW_LEVELS:
        rates, own = _rates(slots, responses if dense else responses[:, :2], weights, dense)
    return Levels(columns, keys, ranks.astype(np.uint8), marks, rates, dense), own


def _rates(
    slots: np.ndarray, responses: np.ndarray, weights: np.ndarray, with_size: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's shrunk mean responses and its size; then each row's, from other folds."""
    size = slots.max() + 2
    between = np.clip(_agreement(slots, responses)[0], 0.03, 0.7)
    borrowed = (1 - between) / between
    cells = np.arange(len(slots)) * _FOLDS // len(slots) * size + slots
    amounts = [*(responses.T * weights), weights]
    by_fold = np.column_stack([np.bincount(cells, amount, _FOLDS * size) for amount in amounts])
    totals = by_fold.reshape(_FOLDS, size, -1).sum(axis=0)

    def rates(sums: np.ndarray, share: float) -> np.ndarray:
        uses = np.maximum(sums[:, -1:], 0)
        means = 2 * sums[:, :-1] / (uses + borrowed)
        sizes = (np.log1p(uses / share) - np.log1p(len(slots) / size)) / 2
        return np.hstack([means, sizes] if with_size else [means], dtype=np.float32)

    return rates(totals, 1), rates(totals[slots] - by_fold[cells], 1 - 1 / _FOLDS)
