"""Telling pasted or oversampled rows, which must count once, from rows that repeat by nature."""

from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from bayesbound.data.features import Features
from bayesbound.data.identity import class_counts, first_of_each, place_among_equals, ranks

Copies = Literal["auto", "group", "keep"]

_CROWD = 20  # a row seen this often is more likely a default state than a paste
_SETS_PROBED = 200
_NEIGHBOURS_SEARCHED = 10_000
_COLUMNS_COMPARED = 64


def originals(features: Features, sets: np.ndarray, labels: np.ndarray, mode: Copies) -> np.ndarray:
    """Mark the rows that count. `sets` numbers the distinct rows, which come in random order."""
    if mode == "keep" or sets.max() + 1 == len(sets):
        return np.ones(len(sets), dtype=bool)
    first = place_among_equals(sets) == 0
    if mode == "group":
        return first

    counts = class_counts(sets, labels, labels.max() + 1)
    distinct = features.take(first_of_each(sets))
    place = place_among_equals(sets * counts.shape[1] + labels)
    counts //= _paste_factors(counts)
    sizes = counts.sum(axis=1)
    natural = (sizes >= _CROWD) & ((counts.max(axis=1) < sizes) | _blank(distinct))
    suspects = np.flatnonzero((sizes > 1) & ~natural)
    if len(suspects) == 0 or not _are_copies(distinct, counts, suspects):
        return place < counts[sets, labels]

    # The crowds were copied along with everything else, so thin them at their class's rate.
    ordinary = counts[~natural]
    rate = np.maximum(ordinary.sum(axis=0), 1) / np.maximum((ordinary > 0).sum(axis=0), 1)
    return np.where(natural[sets], place < (counts / rate)[sets, labels], first)


def _paste_factors(counts: np.ndarray) -> np.ndarray:
    """Return how often each class was pasted whole: chance gives many counts no common factor."""

    def factor(cells: np.ndarray) -> int:
        cells = cells[cells > 0]
        common = int(np.gcd.reduce(cells))
        return common if len(cells) >= 12 and common <= 10 else 1

    return np.maximum([factor(column) for column in counts.T], factor(counts))


def _blank(distinct: Features) -> np.ndarray:
    """Mark rows with nothing measured: every number missing, zero or at its column's least."""
    numbers = distinct.numbers
    resting = np.isnan(numbers) | (numbers == 0) | (numbers == np.fmin.reduce(numbers, axis=0))
    blank = resting.all(axis=1)
    if distinct.counts is not None:
        blank &= np.diff(distinct.counts.indptr) == 0
    if distinct.images is not None:
        blank &= np.ptp(distinct.images, axis=(1, 2, 3)) == 0
    return blank


def _are_copies(distinct: Features, counts: np.ndarray, suspects: np.ndarray) -> bool:
    sizes = counts.sum(axis=1)
    fine = _finely_measured(distinct, suspects)
    if not fine and (sizes.mean() >= _CROWD or _chance_explains(distinct, sizes)):
        return False
    repeated, size = counts[suspects], sizes[suspects]
    among_repeats = 1 - np.mean((repeated * (repeated - 1)).sum(axis=1) / (size * (size - 1)))
    if fine and among_repeats < 0.02:
        return True
    among_neighbours = _neighbour_disagreement(distinct, counts / sizes[:, None], suspects)
    enough_evidence = fine or among_neighbours * len(suspects) >= 5
    return bool(enough_evidence and among_repeats <= among_neighbours / 4)


def _finely_measured(distinct: Features, suspects: np.ndarray) -> bool:
    """Tell whether the repeated rows hold an image, a text, or values too fine to recur."""
    if distinct.images is not None:
        return True
    if distinct.counts is not None:
        return bool(np.median(np.diff(distinct.counts.indptr)[suspects]) >= 8)
    fine = np.zeros(len(suspects), dtype=bool)
    for column in distinct.numbers.T[:_COLUMNS_COMPARED]:
        values, inverse, uses = np.unique(column, return_inverse=True, return_counts=True)
        gaps = np.diff(values[~np.isnan(values)])
        # Few distinct rows with a fine value or two may be a small design, measured many times.
        enough = len(gaps) >= (10 if distinct.numbers.shape[1] > 2 else 30)
        if enough and np.median(gaps) >= 5 * gaps.min():
            fine |= uses[inverse[suspects]] <= 2
    return bool(fine.mean() >= 0.5)


def _chance_explains(distinct: Features, sizes: np.ndarray) -> bool:
    """Tell whether independent columns would give about as many equal pairs of rows."""
    if distinct.counts is not None:
        return False
    pairs = float(sizes.sum()) * (sizes.sum() - 1)
    expected = pairs
    for column in (*distinct.numbers.T, *distinct.categories.T):
        uses = np.bincount(ranks(column), sizes)
        expected *= (uses * (uses - 1)).sum() / pairs
    return bool((sizes * (sizes - 1)).sum() <= 2 * expected)


def _neighbour_disagreement(distinct: Features, shares: np.ndarray, suspects: np.ndarray) -> float:
    """Return how often a repeated row's label differs from that of the nearest other row."""
    rng = np.random.default_rng(0)
    probes = rng.permutation(suspects)[:_SETS_PROBED]
    searched = rng.permutation(len(distinct))[:_NEIGHBOURS_SEARCHED]
    distance = rng.random((len(probes), len(searched))) * 1e-6
    if distinct.numbers.shape[1]:
        places = np.column_stack([ranks(c) for c in distinct.numbers.T[:_COLUMNS_COMPARED]])
        places = places / np.maximum(places.max(axis=0), 1)
        distance += cdist(places[probes], places[searched], "cityblock")
    if (levels := distinct.categories[:, :_COLUMNS_COMPARED]).shape[1]:
        distance += cdist(levels[probes], levels[searched], "hamming") * levels.shape[1] / 2
    distance[probes[:, None] == searched] = np.inf
    nearest = searched[distance.argmin(axis=1)]
    return float(1 - (shares[probes] * shares[nearest]).sum(axis=1).mean())
