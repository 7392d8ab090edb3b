"""The inner loops of the partition critic, compiled."""

import numpy as np

from bayesbound.critics.compiling import compiled

_FEWEST_ROWS = 4


@compiled
def leaves_of(
    child: np.ndarray, column: np.ndarray, threshold: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return the leaf of each row of (columns, rows) values. A leaf's `child` is 0."""
    leaves = np.empty(values.shape[1], np.int64)
    for i in range(len(leaves)):
        node = 0
        while child[node]:
            node = child[node] + (values[column[node], i] > threshold[node])
        leaves[i] = node
    return leaves


@compiled
def _evidence(
    rows: np.ndarray, labels: np.ndarray, logs: np.ndarray, counts: np.ndarray, out: np.ndarray
) -> None:
    """Write the log probability of the labels of each leading run of `rows`, as one leaf."""
    for k in range(len(counts)):
        counts[k] = 0
    total = 0.0
    for i in range(len(rows)):
        label = labels[rows[i]]
        total += logs[0, counts[label]] - logs[1, i]
        counts[label] += 1
        out[i] = total


@compiled
def grow(
    values: np.ndarray,
    order: np.ndarray,
    bands: np.ndarray,
    labels: np.ndarray,
    logs: np.ndarray,
    prices: np.ndarray,
    nodes: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Split breadth first until `nodes` is full, and return how many were used.

    `order` sorts each column, and is rearranged so that a node owns a slice of it. `bands` counts
    the known thresholds below each value; a cut between two bands costs `prices[0]`, and any other
    `prices[1]`. A node is (first, end, child, column, row below the cut, row above it, splits in a
    row that did not pay), and its scores are its evidence as a leaf and the gain of its split.
    """
    n_columns, n_rows = order.shape
    counts, spare = np.zeros(labels.max() + 1, np.int64), np.empty(n_rows, np.int64)
    left, right, backwards = np.empty(n_rows), np.empty(n_rows), np.empty(n_rows, np.int64)
    nodes[0, 1], n_nodes, at = n_rows, 1, -1
    while at + 1 < n_nodes:
        at += 1
        first, size = nodes[at, 0], nodes[at, 1] - nodes[at, 0]
        _evidence(order[0, first : first + size], labels, logs, counts, left)
        scores[at, 0] = left[size - 1]
        doubtful = nodes[at, 6] > 2 + (size > n_rows // 10)
        if size - counts.max() < _FEWEST_ROWS or n_nodes + 2 > len(nodes) or doubtful:
            continue
        best, best_column, best_place = -np.inf, -1, 0
        for j in range(n_columns):
            rows = order[j, first : first + size]
            for i in range(size):
                backwards[i] = rows[size - 1 - i]
            _evidence(rows, labels, logs, counts, left)
            _evidence(backwards[:size], labels, logs, counts, right)
            for i in range(_FEWEST_ROWS - 1, size - _FEWEST_ROWS):
                gain = left[i] + right[size - 2 - i] - scores[at, 0]
                if gain - prices[0] > best and values[j, rows[i]] < values[j, rows[i + 1]]:
                    net = gain - prices[int(bands[j, rows[i]] == bands[j, rows[i + 1]])]
                    if net < 0:  # a split that only opens the way had better be an even one
                        net -= 4 * (2 * i / size - 1) ** 2
                    if net > best:
                        best, best_column, best_place, scores[at, 1] = net, j, i, gain
        if best_column < 0:
            continue
        below = order[best_column, first + best_place]
        nodes[at, 2], nodes[at, 3] = n_nodes, best_column
        nodes[at, 4], nodes[at, 5] = below, order[best_column, first + best_place + 1]
        for j in range(n_columns):
            kept, moved = first, 0
            for i in range(first, first + size):
                row = order[j, i]
                order[j, kept], spare[moved] = row, row
                above = values[best_column, row] > values[best_column, below]
                kept, moved = kept + 1 - above, moved + above
            for i in range(moved):
                order[j, kept + i] = spare[i]
        for side in range(2):
            nodes[n_nodes, 0] = first + side * (best_place + 1)
            nodes[n_nodes, 1] = first + (size if side else best_place + 1)
            nodes[n_nodes, 6] = 0 if best > 0 else nodes[at, 6] + 1
            n_nodes += 1
    return n_nodes
