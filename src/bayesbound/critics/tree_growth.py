"""The inner loops of gradient boosting, compiled, with one tree a round for all the classes.

Splits are found on histograms of a few random projections of the gradient. Iosipoi and Vakhrushev,
"SketchBoost: fast gradient boosted decision tree for multioutput problems".
"""

from typing import NamedTuple

import numpy as np

from bayesbound.critics.compiling import ZERO, compiled

SKETCH = 7
_RIDGE = 1.0
_LEVEL_RIDGE = 4.0  # keeps rare levels of a category from sorting to the ends
_LEAST_WEIGHT = 0.5


class Trees(NamedTuple):
    """Nodes of many trees. A node's children are adjacent; a leaf's `child` is 0."""

    column: np.ndarray  # (nodes,) int32
    child: np.ndarray  # (nodes,) int32
    right: np.ndarray  # (nodes, 32) uint8: a bit for each bin that goes to the second child
    value: np.ndarray  # (nodes, outputs) float32


def empty_trees(nodes: int, outputs: int) -> Trees:
    return Trees(
        np.zeros(nodes, np.int32),
        np.zeros(nodes, np.int32),
        np.zeros((nodes, 32), np.uint8),
        np.zeros((nodes, outputs), np.float32),
    )


@compiled
def _goes_right(right: np.ndarray, node: int, bin_: int) -> int:
    return (right[node, bin_ >> 3] >> (bin_ & 7)) & 1


@compiled
def add_scores(trees: Trees, roots: np.ndarray, bins: np.ndarray, logits: np.ndarray) -> None:
    """Add the trees at `roots` to the logits of every row."""
    column, child, right, value = trees
    for i in range(len(bins)):
        for root in roots:
            node = root
            while child[node]:
                node = child[node] + _goes_right(right, node, bins[i, column[node]])
            for k in range(logits.shape[1]):
                logits[i, k] += value[node, k]


@compiled
def _fill(
    histogram: np.ndarray,
    bins: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    sketch: np.ndarray,
) -> None:
    """Sum the sketch, whose last channel is the curvature, by column and bin."""
    for j in columns:
        for b in range(starts[j], starts[j + 1]):
            for c in range(histogram.shape[1]):
                histogram[b, c] = 0
    # Fixed widths let the compiler unroll the channels.
    if sketch.shape[1] == 2:
        flat = histogram.ravel()
        for i in rows:
            gradient, curvature = sketch[i, 0], sketch[i, 1]
            for j in columns:
                at = np.uint64(2 * (starts[j] + bins[i, j]))
                flat[at] += gradient
                flat[at + np.uint64(1)] += curvature
    else:
        for i in rows:
            for j in columns:
                b = starts[j] + bins[i, j]
                for c in range(sketch.shape[1]):
                    histogram[b, c] += sketch[i, c]


@compiled
def _sort_levels(levels: np.ndarray, order: np.ndarray, ordered: np.ndarray) -> None:
    """Copy a category's levels in the order of the gradient channel that varies most by level."""
    last = levels.shape[1] - 1
    widest, channel = -1.0, 0
    for c in range(last):
        spread = 0.0
        for b in range(len(levels)):
            spread += levels[b, c] ** 2 / (levels[b, last] + _LEVEL_RIDGE)
        if spread > widest:
            widest, channel = spread, c
    keys = np.empty(len(levels), np.float32)
    for b in range(len(levels)):  # insertion sort: levels are few, and it compiles at once
        keys[b] = levels[b, channel] / (levels[b, last] + _LEVEL_RIDGE)
        at = b
        while at and keys[order[at - 1]] > keys[b]:
            order[at] = order[at - 1]
            at -= 1
        order[at] = b
    for b in range(len(levels)):
        for c in range(last + 1):
            ordered[b, c] = levels[order[b], c]


@compiled
def _best_cut(cells: np.ndarray, total: np.ndarray, left: np.ndarray, best: float) -> tuple:
    """Return the best score above `best` and the last cell to its left, or -1 for none."""
    last, found = len(total) - 1, -1
    gradient, weight = 0.0, 0.0
    for c in range(last):
        left[c] = 0
    for b in range(len(cells) - 1):
        weight += cells[b, last]
        if last == 1:  # two classes, kept in registers
            gradient += cells[b, 0]
            on_left, on_right = gradient**2, (total[0] - gradient) ** 2
        else:
            if cells[b, last] < 1e-6:
                continue
            on_left, on_right = 0.0, 0.0
            for c in range(last):
                left[c] += cells[b, c]
                on_left += left[c] ** 2
                on_right += (total[c] - left[c]) ** 2
        near, far = weight + _RIDGE, total[last] - weight + _RIDGE
        score = on_left * far + on_right * near
        if score > best * near * far and min(near, far) >= _RIDGE + _LEAST_WEIGHT:
            best, found = score / (near * far), b
    return best, found


@compiled
def _best_split(
    histogram: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    unordered: np.ndarray,
    right: np.ndarray,
) -> tuple[float, int]:
    """Return the best gain and its column, and mark in `right` the bins that go right."""
    last = histogram.shape[1] - 1
    total, left = np.zeros(last + 1), np.zeros(last + 1)
    for b in range(starts[columns[0]], starts[columns[0] + 1]):
        for c in range(last + 1):
            total[c] += histogram[b, c]
    if total[last] < 2 * _LEAST_WEIGHT:
        return 0.0, -1
    whole = 0.0
    for c in range(last):
        whole += total[c] ** 2 / (total[last] + _RIDGE)

    best, best_column, best_cut = whole + 1e-6, -1, 0
    order, ordered = np.empty(256, np.int64), np.empty((256, last + 1), np.float32)
    for j in columns:
        cells = histogram[starts[j] : starts[j + 1]]
        if unordered[j]:
            _sort_levels(cells, order, ordered)
            cells = ordered[: len(cells)]
        best, cut = _best_cut(cells, total, left, best)
        if cut >= 0:
            best_column, best_cut = j, cut
    if best_column >= 0:
        cells = histogram[starts[best_column] : starts[best_column + 1]]
        if unordered[best_column]:
            _sort_levels(cells, order, ordered)
        for place in range(best_cut + 1, 256):
            b = order[place] if unordered[best_column] and place < len(cells) else place
            right[b >> 3] |= 1 << (b & 7)
    return best - whole, best_column


@compiled
def _grow(
    trees: Trees,
    root: int,
    bins: np.ndarray,
    starts: np.ndarray,
    unordered: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    gradient: np.ndarray,
    curvature: np.ndarray,
    sketch: np.ndarray,
    histograms: np.ndarray,
    least_gain: float,
    rate: float,
) -> int:
    """Grow one tree at `root`, a level less deep than `histograms` is long; return the next node.

    `rows` is reordered so that each node owns a slice of it.
    """
    column, child, right, value = trees
    depth = len(histograms) - 1
    span = np.zeros((2 << depth, 4), np.int64)  # first row, end, depth, histogram slot
    gains = np.zeros(2 << depth)
    stack = np.zeros(depth + 2, np.int64)
    span[0, 1] = len(rows)
    _fill(histograms[0], bins, columns, starts, rows, sketch)
    n_nodes, waiting = 1, 1
    while waiting:
        waiting -= 1
        at = stack[waiting]
        first, end, level, slot = span[at, 0], span[at, 1], span[at, 2], span[at, 3]
        gains[at], j = _best_split(histograms[slot], columns, starts, unordered, right[root + at])
        if j < 0:
            continue
        middle = first
        for i in range(first, end):
            row = rows[i]
            rows[i] = rows[middle]
            rows[middle] = row
            middle += 1 - _goes_right(right, root + at, bins[row, j])
        column[root + at], child[root + at] = j, root + n_nodes
        small = n_nodes + int(middle - first > end - middle)
        large = 2 * n_nodes + 1 - small
        span[n_nodes, 0], span[n_nodes, 1] = first, middle
        span[n_nodes + 1, 0], span[n_nodes + 1, 1] = middle, end
        n_nodes += 2
        if level + 1 < depth:
            # Only the smaller child is counted; the larger is what remains of its parent.
            members = rows[span[small, 0] : span[small, 1]]
            _fill(histograms[slot + 1], bins, columns, starts, members, sketch)
            for j in columns:
                for b in range(starts[j], starts[j + 1]):
                    for c in range(histograms.shape[2]):
                        histograms[slot, b, c] -= histograms[slot + 1, b, c]
            span[small, 2], span[small, 3] = level + 1, slot + 1
            span[large, 2], span[large, 3] = level + 1, slot
            stack[waiting], stack[waiting + 1] = large, small
            waiting += 2

    # Pruning from the leaves up spares a weak split that opens the way to strong ones.
    for at in range(n_nodes - 1, 0, -1):
        below = child[root + at]
        if below and not child[below] and not child[below + 1] and gains[at] < least_gain:
            child[root + at] = 0
    weight = np.zeros(value.shape[1], np.float32)
    for at in range(n_nodes):
        if not child[root + at]:
            for k in range(len(weight)):
                weight[k] = _RIDGE
            for i in rows[span[at, 0] : span[at, 1]]:
                for k in range(len(weight)):
                    value[root + at, k] += gradient[i, k]
                    weight[k] += curvature[i, k]
            for k in range(len(weight)):
                value[root + at, k] = rate * max(-4.0, min(4.0, value[root + at, k] / weight[k]))
    return root + n_nodes


@compiled
def _posterior(logits: np.ndarray, i: int, shares: np.ndarray) -> None:
    """Fill in one row's class probabilities. A single output is the log odds of class 0."""
    if logits.shape[1] == 1:
        shares[0] = 1 / (1 + np.exp(-max(np.float32(-30), min(np.float32(30), logits[i, 0]))))
        shares[1] = 1 - shares[0]
        return
    top, total = logits[i, 0], np.float32(0)
    for k in range(len(shares)):
        top = max(top, logits[i, k])
    for k in range(len(shares)):
        shares[k] = np.exp(max(logits[i, k] - top, np.float32(-30)))
        total += shares[k]
    for k in range(len(shares)):
        shares[k] /= total


@compiled
def boost(
    trees: Trees,
    roots: np.ndarray,
    bins: np.ndarray,
    starts: np.ndarray,
    unordered: np.ndarray,
    labels: np.ndarray,
    logits: np.ndarray,
    cut: int,
    histograms: np.ndarray,
    rate: float,
    least_gain: float,
    row_share: float,
    n_columns: int,
    rng: np.random.Generator,
) -> int:
    """Add trees, fitted on rows before `cut`, until the later rows stop gaining.

    Fills `roots` and returns how many of the trees to keep.
    """
    outputs, channels = logits.shape[1], histograms.shape[2] - 1
    gradient, curvature = np.zeros((cut, outputs), np.float32), np.zeros((cut, outputs), np.float32)
    sketch = np.zeros((cut, channels + 1), np.float32)
    shares = np.zeros(max(outputs, 2), np.float32)
    signs = np.zeros((channels, outputs), np.float32)
    rows, columns = np.arange(cut).astype(np.uint32), np.arange(bins.shape[1]).astype(np.uint32)
    next_node, best_loss, kept = ZERO, np.inf, 0
    for round_ in range(len(roots)):
        for j in range(n_columns):
            other = j + int(rng.random() * (len(columns) - j))
            columns[j], columns[other] = columns[other], columns[j]
        for c in range(channels):
            for k in range(outputs):
                random_sign = (1 if rng.random() < 0.5 else -1) / np.sqrt(channels)
                signs[c, k] = 1.0 * (c == k) if outputs == channels else random_sign
        n_rows = 0
        for i in range(cut):
            rows[n_rows] = i
            n_rows += rng.random() < row_share
        for i in rows[:n_rows]:
            _posterior(logits, i, shares)
            total = np.float32(0)
            for k in range(outputs):
                gradient[i, k] = np.float32(labels[i] == k) - shares[k]
                curvature[i, k] = shares[k] * (1 - shares[k])
                total += curvature[i, k]
            for c in range(channels):
                projected = np.float32(0)
                for k in range(outputs):
                    projected += signs[c, k] * gradient[i, k]
                sketch[i, c] = projected
            sketch[i, channels] = total + 1e-3

        roots[round_] = next_node
        next_node = _grow(
            trees, next_node, bins, starts, unordered, rows[:n_rows], columns[:n_columns],
            gradient, curvature, sketch, histograms, least_gain, rate,
        )  # fmt: skip
        add_scores(trees, roots[round_ : round_ + 1], bins, logits)
        loss = 0.0
        for i in range(cut, len(labels)):
            _posterior(logits, i, shares)
            loss -= np.log(shares[labels[i]] + 1e-6) / (len(labels) - cut)
        if loss < best_loss - 2e-5:
            best_loss, kept = loss, round_ + 1
        elif round_ > kept * 1.1 + 15:
            break
    return kept
