"""The exact Euclidean minimum spanning tree, and the bounds that its mixed edges give."""

from typing import Any

import numpy as np

from bayesbound.classical.kernels import compiled
from bayesbound.classical.neighbours import cover_hart
from bayesbound.classical.result import ClassicalResult
from bayesbound.classical.sample import read_sample
from bayesbound.classical.search import Search


def mst(X: Any, y: Any) -> ClassicalResult:
    """Bound the Bayes error by the edges of the minimum spanning tree that join two classes.

    Sekeh, Oselio and Hero, "Learning to bound the multi-class Bayes error". Edges at identical
    rows count by their chance of joining two classes, had those rows been linked at random.

    >>> mst([[0], [1], [5], [6]], list("aabb")).upper
    0.25
    """
    sample = read_sample(X, y)
    counts, sizes = sample.counts, sample.sizes
    a, b = spanning_tree(sample.points)
    between = 1 - (counts[a] * counts[b]).sum(axis=1) / (sizes[a] * sizes[b])
    within = sizes - (counts * counts).sum(axis=1) / sizes
    share = float(between.sum() + within.sum()) / sample.n_rows
    return sample.result("mst", cover_hart(share, sample.chance), share)


def spanning_tree(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ends of each edge. Of equally long edges, those of earlier points go first.

    This is Boruvka's method. Short neighbour lists settle most edges, and a search across the
    parts that remain settles the rest.
    """
    n = len(points)
    search = Search(points)
    # Longer lists leave fewer parts, which pays where products are the main cost.
    near = search.candidates(np.arange(n), 24 if points.shape[1] > 128 else 10)
    horizon = np.empty(n)
    horizon[near.rows] = near.horizon
    rows = near.rows[:, None].astype(np.int64)
    codes = (np.minimum(rows, near.index) * n + np.maximum(rows, near.index)).ravel()
    # Each point stores the edge that took it out of the roots.
    parent, tree = np.arange(n), np.full(n, -1)
    _grow(parent, tree, near.distance.ravel(), codes, horizon, n)
    while (tree < 0).sum() > 1:
        parts = np.unique(parent, return_inverse=True)[1]
        # With the largest part last, no product is spent inside it.
        parts = np.argsort(np.argsort(np.bincount(parts)))[parts]
        lengths, codes, complete = search.bridges(parts)
        _grow(parent, tree, lengths, codes, np.full(n, np.inf), n if complete else 1)
    return np.divmod(tree[tree >= 0], n)


@compiled
def _root(parent: np.ndarray, point: int) -> int:
    while parent[point] != point:
        parent[point] = parent[parent[point]]
        point = parent[point]
    return point


@compiled
def _grow(
    parent: np.ndarray,
    tree: np.ndarray,
    lengths: np.ndarray,
    codes: np.ndarray,
    horizon: np.ndarray,
    rounds: int,
) -> None:
    """Join each part along its shortest given edge, if no edge that is not given can be shorter.

    An edge that is not given is at least as long as the horizon of either end. Afterwards
    `parent` holds each point's root. The edges are overwritten.
    """
    n, n_edges = len(parent), len(codes)
    for _ in range(rounds):
        shortest, chosen = np.full(n, np.inf), np.full(n, -1)
        for point in range(n):
            shortest[parent[point]] = min(shortest[parent[point]], horizon[point])
        kept = 0
        for e in range(n_edges):
            length, code = lengths[e], codes[e]
            a, b = parent[code // n], parent[code % n]
            if a != b:
                lengths[kept], codes[kept] = length, code
                kept += 1
                for part in (a, b):
                    if (length, code) < (shortest[part], chosen[part]):
                        shortest[part], chosen[part] = length, code
        n_edges, joined = kept, False
        for code in chosen:
            if code >= 0:
                a, b = _root(parent, code // n), _root(parent, code % n)
                if a != b:
                    parent[a], tree[a], joined = b, code, True
        for point in range(n):
            parent[point] = _root(parent, point)
        if not joined:
            break
