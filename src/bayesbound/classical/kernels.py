"""The compiled loops of the neighbour search. They release the interpreter's lock.

A tile holds products of rough (rounded and centred) points. With `halves` from `search._Rough`,
halves[i] + halves[j] - product never exceeds half the true squared distance; call it the floor.
"""

from functools import partial

import numpy as np

from bayesbound.critics import compiling

compiled = partial(compiling.compiled, allocates=True)
_summing = partial(compiled, fastmath={"reassoc"})
_inlined = partial(compiled, inline="always")


@compiled
def row_hashes(words: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(words), np.uint64)
    for i in range(len(words)):
        total = np.uint64(0)
        for j in range(words.shape[1]):
            word = np.uint64(words[i, j])
            mixed = (word ^ (word >> np.uint64(32))) * multipliers[j]
            total += (mixed ^ (mixed >> np.uint64(29))) * multipliers[j]
        hashes[i] = total
    return hashes


@_summing
def fill_rough(
    points: np.ndarray, centre: np.ndarray, scale: float, rough: np.ndarray, norms: np.ndarray
) -> None:
    for i in range(len(points)):
        total = 0.0
        for j in range(points.shape[1]):
            rough[i, j] = _centred(points[i, j], centre[j], scale)
            total += np.float64(rough[i, j]) ** 2
        norms[i] = total


@compiled
def _centred(value: float, centre: float, scale: float) -> float:
    return (np.float64(value) - centre) * scale


@compiled
def _squared_gap(a: float, b: float) -> float:
    gap = np.float64(a) - np.float64(b)
    return gap * gap


@_summing
def squared_distance(points: np.ndarray, a: int, b: int) -> float:
    total = 0.0
    for j in range(points.shape[1]):
        total += _squared_gap(points[a, j], points[b, j])
    return total


@compiled
def measure(points: np.ndarray, rows: np.ndarray, index: np.ndarray, out: np.ndarray) -> None:
    """Write the float64 squared distance of each candidate, and sort by distance, then index."""
    for r in range(len(rows)):
        for c in range(index.shape[1]):
            other = index[r, c]
            distance = squared_distance(points, rows[r], other)
            while c and (distance, other) < (out[r, c - 1], index[r, c - 1]):
                out[r, c], index[r, c] = out[r, c - 1], index[r, c - 1]
                c -= 1
            out[r, c], index[r, c] = distance, other


@_inlined
def _replace_worst(floors: np.ndarray, index: np.ndarray, row: int, floor: float, new: int) -> None:
    """Put a candidate into a row's heap, whose first entry is its worst."""
    width, at = floors.shape[1], 0
    while 2 * at + 1 < width:
        child = 2 * at + 1
        if child + 1 < width:
            child += floors[row, child + 1] > floors[row, child]
        if floors[row, child] <= floor:
            break
        floors[row, at], index[row, at] = floors[row, child], index[row, child]
        at = child
    floors[row, at], index[row, at] = floor, new


@_inlined
def _mark(
    products: np.ndarray,
    half: float,
    halves: np.ndarray,
    limit: float,
    limits: np.ndarray,
    marks: np.ndarray,
) -> None:
    """Mark the floors under either end's limit, in a loop without branches that is vectorised."""
    for c in range(len(products)):
        floor = half + halves[c] - products[c]
        marks[c] = (floor < limit) | (floor < limits[c])


@compiled
def select(
    queries: np.ndarray,
    rows: np.ndarray,
    rough: np.ndarray,
    halves: np.ndarray,
    first: int,
    last: int,
    floors: np.ndarray,
    index: np.ndarray,
    offset: int,
    mirror: bool,
    side: int,
) -> None:
    """Offer the points from `first` to `last` to the heaps of `rows`, which start at `offset`.

    With `mirror`, heaps are numbered as the points are, and each product serves both of its ends.
    """
    scratch = np.empty(side * side, rough.dtype)
    limits = np.full(side, -np.inf, rough.dtype)
    marks = np.zeros(side, np.uint8)
    words = marks.view(np.uint64)
    diagonal = mirror and offset == first
    for left in range(first, last, side):
        width = min(side, last - left)
        block, across = rough[left : left + width], halves[left : left + width]
        marks[:] = 0
        for top in range(0, left - first + 1 if diagonal else len(rows), side):
            height = min(side, len(rows) - top)
            tile = scratch[: height * width].reshape(height, width)
            np.dot(queries[top : top + height], block.T, tile)
            both = mirror and offset + top != left
            for c in range(width):
                limits[c] = floors[left + c, 0] if both else -np.inf
            for r in range(height):
                point, heap = rows[top + r], offset + top + r
                half, limit = halves[point], floors[heap, 0]
                _mark(tile[r], half, across, limit, limits, marks)
                for word in range((width + 7) // 8):
                    bits = words[word]
                    while bits:
                        lowest = bits & (~bits + np.uint64(1))
                        bits ^= lowest
                        # The product moves the number of the one marked byte into the top byte.
                        byte = (lowest * np.uint64(0x0001020304050607)) >> np.uint64(56)
                        c = 8 * word + int(np.int64(byte))
                        floor = half + across[c] - tile[r, c]
                        if floor < limit and left + c != point:
                            _replace_worst(floors, index, heap, floor, left + c)
                            limit = floors[heap, 0]
                        if floor < limits[c]:
                            _replace_worst(floors, index, left + c, floor, point)
                            limits[c] = floors[left + c, 0]


@compiled
def bridge(
    points: np.ndarray,
    order: np.ndarray,
    parts: np.ndarray,
    rough: np.ndarray,
    halves: np.ndarray,
    to_floor: float,
    tops: np.ndarray,
    side: int,
    lengths: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Find the shortest edge between each two parts, or out of each if `lengths` has one column.

    `parts`, `rough` and `halves` follow `order`, which sorts the points by part. An edge is
    stored as low end x points + high end, which also settles ties.
    """
    n, pairwise = len(order), int(lengths.shape[1] > 1)
    scratch = np.empty(side * side, rough.dtype)
    limits = np.empty(side, rough.dtype)
    marks = np.zeros(side, np.uint8)
    words = marks.view(np.uint64)
    never = rough.dtype.type(-np.inf)
    for top in tops:
        height = min(side, n - top)
        for left in range(np.searchsorted(parts, parts[top], side="right"), n, side):
            width = min(side, n - left)
            across = halves[left : left + width]
            tile = scratch[: height * width].reshape(height, width)
            np.dot(rough[top : top + height], rough[left : left + width].T, tile)
            marks[:] = 0
            limits_for = -1
            for r in range(height):
                a = parts[top + r]
                if a != limits_for:
                    limits_for = a
                    for c in range(width):
                        b = parts[left + c]
                        longest = max(lengths[a, b * pairwise], lengths[b, a * pairwise])
                        # The margin covers the rounding of the limit itself.
                        limits[c] = longest * to_floor * 1.000001 + 1e-37 if b > a else never
                _mark(tile[r], halves[top + r], across, never, limits, marks)
                for word in range((width + 7) // 8):
                    if not words[word]:
                        continue
                    for c in range(8 * word, 8 * word + 8):
                        if not marks[c]:
                            continue
                        b = parts[left + c]
                        longest = max(lengths[a, b * pairwise], lengths[b, a * pairwise])
                        if halves[top + r] + across[c] - tile[r, c] > longest * to_floor:
                            continue
                        i, j = order[top + r], order[left + c]
                        edge = (squared_distance(points, i, j), min(i, j) * len(points) + max(i, j))
                        for part, slot in ((a, b * pairwise), (b, a * pairwise)):
                            if edge < (lengths[part, slot], ends[part, slot]):
                                lengths[part, slot], ends[part, slot] = edge
                                limits_for = -1
