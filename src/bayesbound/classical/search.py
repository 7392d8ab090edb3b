"""One exact neighbour search, with memory linear in the number of points.

Cheap arithmetic only proposes candidates. Their distances are then measured in float64, and a
list counts as complete only where a proven bound puts every other point further away.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that Numba calls, so that it can be limited)
from joblib import cpu_count
from scipy.spatial import KDTree
from threadpoolctl import ThreadpoolController

from bayesbound.classical import kernels

TIE = 1e-12  # squared distances this close, relative to their size, differ only by rounding
_TREE_COLUMNS = 5
_BLOCK_CELLS = 1 << 21
_WIDEST_SHARED = 320  # lists up to this long are held for all points at once
_PAIRWISE_PARTS = 700
_POINTS_PER_THREAD = 2_000


@dataclass(frozen=True)
class Lists:
    """Near points for `rows`, nearest first. No other point is closer than the row's horizon."""

    rows: np.ndarray
    index: np.ndarray
    distance: np.ndarray  # squared, as is the horizon
    horizon: np.ndarray

    def take(self, chosen: np.ndarray | slice) -> "Lists":
        return Lists(*(a[chosen] for a in (self.rows, self.index, self.distance, self.horizon)))


class _Rough:
    """The points centred, scaled into [-1, 1] and rounded, for use in matrix products.

    Let u be the unit roundoff and S = |a|^2 + |b|^2. Rounding the points moves half a squared
    distance by at most 2uS; a product of d terms errs by at most duS in any order of summation
    (Higham, "Accuracy and stability of numerical algorithms", section 3.1); and forming the floor
    adds 2uS. Shrinking `halves` takes (d + 8)uS off the floor, and a little more for underflow
    and for the rounding of the float64 distance itself.
    """

    def __init__(self, points: np.ndarray, dtype: type[np.floating]) -> None:
        n, d = points.shape
        centre = np.median(points[:256].astype(np.float64), axis=0)
        reach = max((points.max(axis=0) - centre).max(), (centre - points.min(axis=0)).max())
        scale = 2.0 ** -int(np.frexp(reach)[1])
        self.points, norms = np.empty((n, d), dtype), np.empty(n)
        kernels.fill_rough(points, centre, scale, self.points, norms)
        slack = (d + 8) * (float(np.finfo(dtype).eps) + 4 * np.finfo(np.float64).eps)
        underflow = 4 * (d + 8) * float(np.finfo(dtype).tiny)
        self.halves = (norms * (1 - slack) / 2 - underflow).astype(dtype)
        self.to_floor = scale * scale / 2


class Search:
    """Distances among distinct points. It is fastest when they come in a random order."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        n, d = points.shape
        self.threads = max(1, min(cpu_count(), n // _POINTS_PER_THREAD))
        # A tile stays in the processor's cache, unless long rows make larger products pay.
        self.side = 256 if d <= 128 else 768
        # A tree pays when there are many more points than corners to a cell.
        self.use_tree = d <= _TREE_COLUMNS or (d <= 12 and n > 2_000 * 3 ** (d - 4))

    def neighbours(self, k: int) -> Iterator[Lists]:
        """Yield each point once, with at least its k nearest others and all that tie with them."""
        n = len(self.points)
        k = min(k, n - 1)
        rows, width, attempt = np.arange(n), k + (1 if self.use_tree else 2 + k // 16), 0
        while len(rows):
            whole = attempt == 0 and width <= _WIDEST_SHARED
            step = n if whole else max(1, _BLOCK_CELLS // width)
            open_rows = []
            for start in range(0, len(rows), step):
                lists = self.candidates(rows[start : start + step], width, precise=attempt > 1)
                done = lists.distance[:, :k].max(axis=1, initial=0) * (1 + TIE) < lists.horizon
                yield lists if done.all() else lists.take(done)
                open_rows.append(lists.rows[~done])
            rows, width, attempt = np.concatenate(open_rows), 4 * width + 8, attempt + 1

    def candidates(self, rows: np.ndarray, width: int, precise: bool = False) -> Lists:
        """List about the `width` nearest others. `rows` is ascending."""
        n = len(self.points)
        width = min(width, n - 1)
        with self._workers() as run:
            if width == 0:
                index, horizon = np.empty((len(rows), 0), np.int32), np.empty(len(rows))
            elif self.use_tree:
                rows, index, horizon = self._from_tree(rows, width)
            else:
                rough = self._precise if precise else self._rough
                index, horizon = self._from_tiles(rows, width, rough, run)
            distance = np.empty(index.shape)
            run(
                kernels.measure,
                [(self.points, rows[s], index[s], distance[s]) for s in self._shares(len(rows))],
            )
        if width == n - 1:
            horizon[:] = np.inf
        return Lists(rows, index, distance, horizon)

    def bridges(self, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
        """Return lengths and codes of some edges, among them the shortest out of each part.

        The flag says that they include the shortest between each two parts.
        """
        order, n_parts = np.argsort(parts, kind="stable"), int(parts.max()) + 1
        pairwise = n_parts <= _PAIRWISE_PARTS
        lengths = np.full((self.threads, n_parts, n_parts if pairwise else 1), np.inf)
        ends = np.zeros(lengths.shape, np.int64)
        rough = self._rough
        shared = self.points, order, parts[order], rough.points[order], rough.halves[order]
        tops = np.arange(0, len(order), self.side)
        jobs = [
            (*shared, rough.to_floor, tops[t :: self.threads].copy(), self.side, *found)
            for t, found in enumerate(zip(lengths, ends, strict=True))
        ]
        with self._workers() as run:
            run(kernels.bridge, jobs)
        return lengths[lengths < np.inf], ends[lengths < np.inf], pairwise

    @cached_property
    def _rough(self) -> _Rough:
        return _Rough(self.points, np.float32)

    @cached_property
    def _precise(self) -> _Rough:
        return _Rough(self.points, np.float64)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=32, balanced_tree=False)

    def _from_tree(self, rows: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
        if len(rows) == len(self.points):
            rows = self._tree.indices  # neighbouring queries then visit the same leaves
        distance, index = self._tree.query(self.points[rows], width + 1, workers=self.threads)
        # A point is its own nearest, unless another lies too close to measure.
        itself = index == rows[:, None]
        itself[~itself.any(axis=1), -1] = True
        others = index[~itself].reshape(len(rows), width).astype(np.int32)
        return rows, others, distance[:, -1] ** 2 * (1 - TIE)

    def _from_tiles(
        self, rows: np.ndarray, width: int, rough: _Rough, run: Callable
    ) -> tuple[np.ndarray, np.ndarray]:
        n = len(self.points)
        floors = np.full((len(rows), width), np.inf, rough.points.dtype)
        index = np.zeros(floors.shape, np.int32)
        mirror = len(rows) == n
        queries = rough.points if mirror else rough.points[rows]

        def offer(these: slice, to: slice) -> None:
            targets = rough.points, rough.halves, these.start, these.stop
            heaps = floors, index, to.start, mirror
            kernels.select(queries[to], rows[to], *targets, *heaps, self.side)

        if mirror:
            bands = self._shares(n, 2)
            for matches in _tournament(len(bands)):
                run(offer, [(bands[a], bands[b]) for a, b in matches])
        else:
            run(offer, [(slice(0, n), share) for share in self._shares(len(rows))])
        horizon = floors[:, 0].astype(np.float64) / rough.to_floor
        if width > 32:  # nearly sorted lists keep the insertion sort in `measure` short
            index = np.take_along_axis(index, np.argsort(floors, axis=1), axis=1)
        return index, horizon

    def _shares(self, count: int, per_thread: int = 1) -> list[slice]:
        cuts = np.linspace(0, count, self.threads * per_thread + 1).astype(int).tolist()
        return [slice(*ends) for ends in pairwise(cuts)]

    @contextmanager
    def _workers(self) -> Iterator[Callable[[Callable, Iterable[tuple]], Any]]:
        """Yield a function that runs jobs on threads, each of which does its own products."""
        with _pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(self.threads) as pool:
            spread = pool.map if self.threads > 1 else map
            yield lambda work, jobs: list(spread(lambda job: work(*job), jobs))


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def _tournament(n_bands: int) -> Iterator[list[tuple[int, int]]]:
    """Pair an even number of bands in rounds, so that no two threads ever share a heap.

    >>> list(_tournament(4))[1:]
    [[(0, 3), (1, 2)], [(1, 3), (2, 0)], [(2, 3), (0, 1)]]
    """
    yield [(band, band) for band in range(n_bands)]
    last = n_bands - 1
    for turn in range(last):
        others = [((turn + step) % last, (turn - step) % last) for step in range(1, n_bands // 2)]
        yield [(turn, last), *others]
