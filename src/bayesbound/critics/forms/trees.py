"""Forms that read `Design.bins`: sums of trees, and tables."""

from dataclasses import dataclass

import numpy as np

from bayesbound.critics.compiling import compiled, inner
from bayesbound.critics.lanes import LANES, element, load, store, widened
from bayesbound.critics.protocol import Design

_FIELDS = 5
COLUMN, LOW, HIGH, CHILD, LEAF = range(_FIELDS)  # the fields of a node
_ROWS_IN_CACHE = 1_536  # these meet every tree in turn


@dataclass(frozen=True)
class Trees:
    """A sum of trees.

    A row goes from a node to node CHILD, or to the one after that if its bin in COLUMN is from LOW
    to HIGH. A leaf is its own child, has LOW above HIGH, and adds row LEAF of `values`.
    """

    nodes: np.ndarray  # (nodes, 5) int32, with children after their parents
    roots: np.ndarray  # (trees,) int32
    values: np.ndarray  # (leaves, outputs) float32

    def __post_init__(self) -> None:
        # Compiled code follows these indices unchecked, and they may come from a file.
        kinds = [(a.ndim, a.dtype, a.flags.c_contiguous) for a in (self.nodes, self.roots)]
        if kinds != [(2, np.int32, True), (1, np.int32, True)] or self.values.ndim != 2:
            raise ValueError("The trees' arrays are of the wrong kind.")
        _, low, high, child, leaf = self.nodes.T
        ends = np.where(low > high, child, child.astype(np.int64) + 1)
        if (
            min(self.nodes.min(), self.roots.min()) < 0
            or max(ends.max(), self.roots.max()) >= len(self.nodes)
            or leaf.max() >= len(self.values)
            or (child < np.arange(len(child))).any()
        ):
            raise ValueError("The trees' nodes point outside their arrays.")

    def scores(self, design: Design) -> np.ndarray:
        if self.nodes[:, COLUMN].max() >= design.bins.shape[1]:
            raise ValueError("The trees were fitted on more columns than these.")
        values = widened(self.values)
        scores = np.zeros((len(design), values.shape[1]), dtype=np.float32)
        _add_trees(self.nodes, self.roots, values, np.ascontiguousarray(design.bins), scores)
        return scores[:, : self.values.shape[1]]


@compiled
def _add_trees(
    nodes: np.ndarray, roots: np.ndarray, values: np.ndarray, bins: np.ndarray, scores: np.ndarray
) -> None:
    for start in range(0, len(bins), _ROWS_IN_CACHE):
        end = start + _ROWS_IN_CACHE
        for tree in range(len(roots)):
            add_tree(nodes, np.uint32(roots[tree]), values, bins[start:end], scores[start:end])


@inner
def _next(nodes: np.ndarray, at: np.uint32, row: np.ndarray) -> np.uint32:
    first = _FIELDS * at
    bin_ = row[np.uint32(element(nodes, first + COLUMN))]
    inside = (element(nodes, first + LOW) <= bin_) & (bin_ <= element(nodes, first + HIGH))
    return np.uint32(element(nodes, first + CHILD) + inside)


@inner
def add_tree(
    nodes: np.ndarray, root: np.uint32, values: np.ndarray, bins: np.ndarray, scores: np.ndarray
) -> None:
    """Add one tree to `scores`, which fill whole lanes. Rows descend abreast, to overlap waits."""
    last, width = len(bins) - 1, values.shape[1]
    for first in range(0, len(bins), 6):
        a = b = c = d = e = f = root
        row_a, row_b = bins[first], bins[first + (first < last)]
        row_c, row_d = bins[first + 2 * (first + 1 < last)], bins[first + 3 * (first + 2 < last)]
        row_e, row_f = bins[first + 4 * (first + 3 < last)], bins[first + 5 * (first + 4 < last)]
        depths, before = np.int64(0), np.int64(-1)
        while depths > before:  # a child comes after its parent, so any move raises the sum
            a, b, c = _next(nodes, a, row_a), _next(nodes, b, row_b), _next(nodes, c, row_c)
            d, e, f = _next(nodes, d, row_d), _next(nodes, e, row_e), _next(nodes, f, row_f)
            depths, before = np.int64(a + b + c + d + e + f), depths
        row = first
        for leaf in (a, b, c, d, e, f):
            for k in range(0, width if row <= last else 0, LANES):
                at = row * width + k
                store(scores, at, load(scores, at) + load(values, nodes[leaf, LEAF] * width + k))
            row += 1


def cell_keys(bins: np.ndarray) -> np.ndarray:
    """Hash each row of bins."""
    keys = np.zeros(len(bins), dtype=np.uint64)
    for column in bins.T:
        keys = keys * np.uint64(0x9E3779B97F4A7C15) + column
    return keys


def slots_of(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Return the place of each key among the sorted `known` ones, or one past their end."""
    at = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[at] == keys, at, len(known))


@dataclass(frozen=True)
class Table:
    """A row of values for each combination of bins in some columns."""

    columns: np.ndarray
    keys: np.ndarray  # the sorted `cell_keys` of the known combinations
    values: np.ndarray  # (keys + 1, outputs), the last for any other combination

    def scores(self, design: Design) -> np.ndarray:
        slots = slots_of(cell_keys(design.bins[:, self.columns]), self.keys)
        return self.values.take(slots, axis=0)
