"""Class counts in the ball that holds each row's k nearest other rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesbound.classical.kernels import compiled
from bayesbound.classical.sample import Sample
from bayesbound.classical.search import TIE, Search

_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Balls:
    """One entry for each point and class that occurs there, standing for `weights` rows."""

    labels: np.ndarray
    weights: np.ndarray
    votes: np.ndarray  # (entries, classes), adding up to k
    radii: np.ndarray  # squared


def balls(sample: Sample, ks: Sequence[int]) -> Iterator[list[Balls]]:
    """Yield blocks of rows, with their balls for each k. Rows on the rim share the places left."""
    table = sample.counts
    n_classes = table.shape[1]
    starts, classes = table.indptr.astype(np.int64), table.indices.astype(np.int64)
    step = max(1, _BLOCK_CELLS // (n_classes * len(ks)))
    for lists in Search(sample.points).neighbours(max(ks)):
        for start in range(0, len(lists.rows), step):
            near = lists.take(slice(start, start + step))
            own = table[near.rows]
            found = []
            for k in ks:
                votes, radii = np.zeros((own.nnz, n_classes)), np.zeros(own.nnz)
                counts = starts, classes, table.data, sample.sizes
                _tally(near.rows, near.index, near.distance, *counts, k, TIE, votes, radii)
                found.append(Balls(own.indices, own.data, votes, radii))
            yield found


@compiled
def _tally(
    rows: np.ndarray,
    index: np.ndarray,
    distance: np.ndarray,
    starts: np.ndarray,
    classes: np.ndarray,
    counts: np.ndarray,
    sizes: np.ndarray,
    k: int,
    tie: float,
    votes: np.ndarray,
    radii: np.ndarray,
) -> None:
    n_classes = votes.shape[1]
    tallies = np.zeros((2, n_classes))  # inside the ball, and on its rim
    entry = 0
    for r, point in enumerate(rows):
        radius, reached, c = 0.0, sizes[point] - 1, 0
        while reached < k:
            radius, reached, c = distance[r, c], reached + sizes[index[r, c]], c + 1
        tallies[:] = 0
        for c in range(-1, index.shape[1]):
            other, gap = (point, 0.0) if c < 0 else (np.int64(index[r, c]), distance[r, c])
            if gap > radius * (1 + tie):
                break
            for cell in range(starts[other], starts[other + 1]):
                tallies[int(gap >= radius * (1 - tie)), classes[cell]] += counts[cell]
        home = int(radius == 0)
        for cell in range(starts[point], starts[point + 1]):
            tallies[home, classes[cell]] -= 1
            places, on_rim = k - tallies[0].sum(), tallies[1].sum()
            for j in range(n_classes):
                # One division of whole numbers keeps equal votes exactly equal.
                votes[entry, j] = (tallies[0, j] * on_rim + tallies[1, j] * places) / on_rim
            tallies[home, classes[cell]] += 1
            radii[entry] = radius
            entry += 1
