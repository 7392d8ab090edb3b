"""Geurts, Ernst and Wehenkel, "Extremely randomized trees": strong where detail is local.

The columns are shuffled now and then, and a node tries a run of neighbouring ones, eight at once.
"""

import numpy as np

from bayesbound.critics.boosting import Grown, joined
from bayesbound.critics.compiling import compiled, inner
from bayesbound.critics.forms import Sum
from bayesbound.critics.forms.trees import CHILD, COLUMN, HIGH, LEAF, LOW
from bayesbound.critics.lanes import LANES, fused, greater, if_below, lanes_of, load, store
from bayesbound.critics.protocol import Critic, Model, Task
from bayesbound.targets.losses import LogLoss

_TREES = {"quick": 32, "default": 64, "thorough": 240}
_TREES_A_SHUFFLE = 4
_ROWS_A_TREE = 30_000
_ROWS_A_SPLIT = 256  # enough to choose among a few random cuts
_MOST_NODES = 6_000  # noisy labels give more, and are better served by larger leaves
_MOST_LEAF_CELLS = 50_000
_CHANCES = 1 << 13
_SCORE, _LOW, _HIGH = range(3)  # the rows that describe eight cuts


def _fit(task: Task) -> Model:
    rng, n_outputs, design = np.random.default_rng(task.seed), task.loss.n_outputs, task.design
    width, n_rows = design.bins.shape[1], min(len(task), _ROWS_A_TREE)
    classes = isinstance(task.loss, LogLoss)
    labels, weights = task.labels.astype(np.float32), task.weights + np.float32(1e-9)
    tries = min(width, round(1.5 * width**0.5) if classes else max(width // 2, 4), 32)
    fewest, chances = 2.0 if classes else 4.0, rng.random(_CHANCES + LANES, np.float32)

    nodes, spans = np.empty((2 * n_rows, 5), np.int32), np.empty((2 * n_rows, 2), np.int64)
    values = np.empty((n_rows, n_outputs), np.float32)
    space = np.empty((3, LANES), np.float32), np.empty((2, n_outputs, LANES), np.float32), spans
    trees = []
    for turn, seed in enumerate(rng.integers(2**62, size=_TREES[task.effort])):
        if turn % _TREES_A_SHUFFLE == 0:
            # The first columns come again at the end, so that a run can start anywhere.
            columns = np.resize(rng.permutation(width), width + LANES - 1)
            bins = design.bins.take(columns, axis=1)
            unordered = design.unordered[columns].astype(np.float32)
        if turn % _TREES_A_SHUFFLE == 0 or n_rows < len(task):
            rows = rng.choice(len(task), n_rows, replace=False).astype(np.uint32)
        n_nodes, n_values = _grow(
            bins, columns, unordered, labels, weights, rows.copy(), tries, fewest, seed, chances,
            *space, nodes, values,
        )  # fmt: skip
        sizes = np.array([[n_nodes, n_values]])
        trees.append(Grown(nodes[:n_nodes].copy(), values[:n_values].copy(), sizes))
        if n_nodes > _MOST_NODES or n_values * n_outputs > _MOST_LEAF_CELLS:
            fewest *= 1.5
    votes = joined(trees, np.eye(n_outputs, dtype=np.float32))
    # The constant answer counts as one more tree, so that no class gets a share of zero.
    share = 1 / (len(trees) + 1)
    prior = share * task.loss.expected(task.start())
    return Sum(prior, (votes,), (share,), "log" if classes else "line")


@inner
def _try_cuts(
    bins: np.ndarray,
    first: int,
    unordered: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    sample: np.ndarray,
    chances: np.ndarray,
    draw: int,
    cuts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Score a random cut in each of eight columns, or give -1 where a column does not vary."""
    width, n_outputs = bins.shape[1], sums.shape[1]
    least = most = load(bins, sample[0] * width + first)
    for i in range(len(sample)):
        seen = load(bins, sample[i] * width + first)
        least, most = if_below(seen, least, seen, least), greater(seen, most)
    # A category is split off alone: that of a random row.
    level = load(bins, sample[np.int64(chances[draw] * len(sample))] * width + first)
    alone, chance = load(unordered, first), 0.9999 * load(chances, draw)
    low, high = alone * level, if_below(0, alone, level, fused(chance, most - least, least))

    near = weight = inside = whole = lanes_of(0)
    if n_outputs <= 2:  # two classes are the numbers 0 and 1
        centre = labels[sample[0]]  # float32 sums need small terms
        for i in range(len(sample)):
            seen, own = load(bins, sample[i] * width + first), weights[sample[i]]
            goes = if_below(seen, low, 0, if_below(high, seen, 0, own))
            gap = labels[sample[i]] - centre
            near, inside = near + goes, fused(goes, gap, inside)
            weight, whole = weight + own, fused(own, gap, whole)
        inside, outside = inside * inside, (whole - inside) * (whole - inside)
    else:
        second, outside = n_outputs * LANES, lanes_of(0)
        for k in range(0, 2 * second, LANES):
            store(sums, k, outside)
        for i in range(len(sample)):
            seen, own = load(bins, sample[i] * width + first), weights[sample[i]]
            goes = if_below(seen, low, 0, if_below(high, seen, 0, own))
            place = np.int64(labels[sample[i]]) * LANES
            store(sums, place, load(sums, place) + goes)
            store(sums, second + place, load(sums, second + place) + (own - goes))
            near, weight = near + goes, weight + own
        for k in range(0, second, LANES):
            inside = fused(load(sums, k), load(sums, k), inside)
            outside = fused(load(sums, second + k), load(sums, second + k), outside)
    score = inside / near + outside / greater(weight - near, 1e-6 * weight)
    store(cuts, _SCORE * LANES, if_below(least, most, score, -1))
    store(cuts, _LOW * LANES, low)
    store(cuts, _HIGH * LANES, high)


@compiled
def _grow(
    bins: np.ndarray,
    columns: np.ndarray,
    unordered: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    tries: int,
    fewest: float,
    state: int,
    chances: np.ndarray,
    cuts: np.ndarray,
    sums: np.ndarray,
    spans: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
) -> tuple[int, int]:
    """Grow one tree on shuffled rows, breadth first. Return its numbers of nodes and values.

    A leaf of the one class k has a LEAF of -1 - k, and no values of its own.
    """
    width, n_outputs = len(columns) - LANES + 1, values.shape[1]
    spans[0, 0], spans[0, 1] = 0, len(rows)
    n_nodes, n_values, at = 1, 0, -1
    while at + 1 < n_nodes:
        at += 1
        node, start, end = nodes[at], spans[at, 0], spans[at, 1]
        own, alike = rows[start:end], 1
        while alike < len(own) and labels[own[alike]] == labels[own[0]]:
            alike += 1
        node[COLUMN], node[LOW], node[HIGH], node[CHILD], node[LEAF] = 0, 1, 0, at, -1
        if alike == len(own) and n_outputs > 1:
            node[LEAF] -= np.int64(labels[own[0]])
            continue

        state = state * 6364136223846793005 + 1442695040888963407
        first, best, chosen, tried = ((state >> 44) & 0xFFFFF) * width >> 20, -0.5, -1, 0
        for looked in range(0, width if len(own) >= fewest and alike < len(own) else 0, LANES):
            draw = ((state >> 24) + looked) & (_CHANCES - 1)
            # The first rows are a fair sample, as they began in random order.
            sample = own[:_ROWS_A_SPLIT]
            _try_cuts(bins, first, unordered, labels, weights, sample, chances, draw, cuts, sums)
            before = best
            for lane in range(LANES):
                score = cuts[_SCORE, lane]
                counts = (score >= 0) & (tried < tries) & (looked + lane < width)
                better = counts & (score > best)
                tried += counts
                best, chosen = score if better else best, first + lane if better else chosen
            if best > before:
                node[LOW], node[HIGH] = cuts[_LOW, chosen - first], cuts[_HIGH, chosen - first]
            if tried == tries:
                break
            first = (first + LANES) % width

        if chosen < 0:
            value, weight = values[n_values], 0.0
            for k in range(n_outputs):
                value[k] = 0
            for i in range(len(own)):
                label, share = labels[own[i]], weights[own[i]]
                value[np.uint32(label) if n_outputs > 1 else np.uint32(0)] += (
                    share if n_outputs > 1 else share * label
                )
                weight += share
            for k in range(n_outputs):
                value[k] /= weight
            node[LEAF], n_values = n_values, n_values + 1
            continue
        column, low, high, outside = np.uint64(chosen), node[LOW], node[HIGH], np.uint64(0)
        for i in range(len(own)):
            row = own[i]
            own[i] = own[outside]
            own[outside] = row
            outside += np.uint64((bins[row, column] < low) | (bins[row, column] > high))
        spans[n_nodes, 0], spans[n_nodes + 1, 1] = start, end
        spans[n_nodes, 1] = spans[n_nodes + 1, 0] = start + np.int64(outside)
        node[COLUMN], node[CHILD], n_nodes = columns[column], n_nodes, n_nodes + 2
    return n_nodes, n_values


FOREST = Critic("forest", _fit, local=True, description="forest of randomised trees")
