"""Which rows are the same, in an order that depends on neither row order nor column scale."""

from collections.abc import Iterable
from hashlib import blake2b
from itertools import repeat

import numpy as np


def levels_of(values: np.ndarray) -> list[str]:
    """Return the sorted distinct strings of an object array.

    The order is never that of first appearance, which on a file sorted by class holds the labels.
    """
    return sorted(set(values.tolist()) - {None})


def codes_of(cells: list, levels: Iterable) -> np.ndarray:
    """Return each cell's index in `levels`, or -1."""
    index = {level: code for code, level in enumerate(levels)}
    return np.fromiter(map(index.get, cells, repeat(-1)), np.int32, len(cells))


def ranks(values: np.ndarray) -> np.ndarray:
    """Number the distinct values from 0 in rising order. Missing cells are one value."""
    if values.dtype == object:
        codes = codes_of(values.tolist(), levels_of(values)).astype(np.int64)
        return codes - codes.min(initial=0)
    if (
        values.dtype == np.int64
        and len(values)
        and 0 <= values.min() <= values.max() < 4 * len(values)
    ):
        return (np.cumsum(np.bincount(values) > 0) - 1)[values]  # counting is quicker than sorting
    return np.unique(values, return_inverse=True)[1]


def row_ranks(keys: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Number the distinct rows from 0 in dictionary order, given their columns.

    >>> row_ranks([np.array([5, 5, 1, 5]), np.array([2.0, 1.0, 9.0, 2.0])], 4)
    array([2, 1, 0, 2])
    """
    order = np.zeros(n_rows, dtype=np.int64)
    for codes in map(ranks, keys):
        order = ranks(order * (codes.max(initial=0) + 1) + codes)
        if order.max(initial=0) == n_rows - 1:
            break
    return order


def first_of_each(codes: np.ndarray) -> np.ndarray:
    """Return the first position of each distinct code, in the codes' order."""
    return np.unique(codes, return_index=True)[1]


def place_among_equals(codes: np.ndarray) -> np.ndarray:
    """Count, for each position, the earlier positions with the same code.

    >>> place_among_equals(np.array([1, 0, 1, 1, 0]))
    array([0, 0, 1, 2, 1])
    """
    order = np.argsort(codes, kind="stable")
    place = np.empty(len(codes), dtype=np.int64)
    place[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return place


def class_counts(codes: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Return the (distinct codes, classes) table of row counts, for codes numbered from 0."""
    size = (codes.max(initial=-1) + 1) * n_classes
    cells = codes.astype(np.int64) * n_classes + labels
    return np.bincount(cells, minlength=size).reshape(-1, n_classes)


def linked(n_items: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Number the groups that items form when each of `first` is tied to its match in `second`.

    >>> linked(5, np.array([0, 3]), np.array([3, 4])).tolist()
    [0, 1, 2, 0, 0]
    """
    from scipy import sparse  # here, so that reading a file does not wait for SciPy
    from scipy.sparse.csgraph import connected_components

    ties = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(n_items, n_items))
    return connected_components(ties, directed=False)[1].astype(np.int64)


def random_stream(seed: int, *contents: np.ndarray) -> np.random.Generator:
    """Seed a generator from the data as well.

    Rows are sorted before they are shuffled. With a fixed seed alone, the same ranks would land
    in the same blocks on every dataset, which is not the uniform shuffle that the proofs need.
    """
    digest = blake2b(b"".join(c.astype("<i8").tobytes() for c in contents), digest_size=8)
    return np.random.default_rng([seed, int.from_bytes(digest.digest(), "little")])
