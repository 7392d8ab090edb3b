"""One decision tree whose branches share their thresholds, each placed using every row it affects.

Where labels follow rules, a threshold recurs in many branches. An ordinary tree finds it anew in
each, from a few rows. Trees are compared by description length, after Quinlan and Rivest,
"Inferring decision trees using the minimum description length principle".
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from bayesbound.critics.partition_growth import grow, leaves_of
from bayesbound.critics.protocol import Critic, Design, Task
from bayesbound.critics.screening import telling_columns

_MOST_ROWS = 20_000
_MOST_COLUMNS = 16
_MOST_NODES = 255
_ROUNDS = {"quick": 3, "default": 8, "thorough": 20}
_PSEUDO_COUNT = 0.5
_SPLIT_PRICE = 0.7
_NEAR = 0.04  # cuts with less than this share of the rows between them are taken to be one


@dataclass(frozen=True)
class _Tree:
    child: np.ndarray  # a node's children are adjacent, and a leaf's is 0
    cut: np.ndarray  # of each node
    columns: np.ndarray  # of each cut
    thresholds: np.ndarray
    gains: np.ndarray  # what each cut's splits added to the evidence

    def leaves(self, values: np.ndarray) -> np.ndarray:
        if not len(self.columns):
            return np.zeros(values.shape[1], dtype=np.int64)
        return leaves_of(self.child, self.columns[self.cut], self.thresholds[self.cut], values)


@dataclass(frozen=True)
class _Partitions:
    columns: np.ndarray
    trees: list[tuple[_Tree, np.ndarray]]  # with each node's class shares

    def scores(self, design: Design) -> np.ndarray:
        values = np.ascontiguousarray(design.dense[:, self.columns].T)
        return np.log(np.mean([shares[tree.leaves(values)] for tree, shares in self.trees], axis=0))


class _Search:
    def __init__(self, values: np.ndarray, labels: np.ndarray, n_classes: int) -> None:
        self.values, self.labels, self.n_classes = values, labels, n_classes
        self.order = np.argsort(values, axis=1, kind="stable")
        self.sorted = np.take_along_axis(values, self.order, axis=1)
        self.logs = np.log(np.arange(len(labels)) + _PSEUDO_COUNT * np.array([[1], [n_classes]]))
        self.cut_price = float(np.log(len(values)) + 0.6 * np.log(len(labels)))

    def counts(self, tree: _Tree) -> np.ndarray:
        cells = tree.leaves(self.values) * self.n_classes + self.labels
        return np.bincount(cells, minlength=len(tree.child) * self.n_classes).reshape(
            -1, self.n_classes
        )

    def shares(self, tree: _Tree) -> np.ndarray:
        counts = self.counts(tree) + _PSEUDO_COUNT
        return counts / counts.sum(axis=1, keepdims=True)

    def length(self, tree: _Tree) -> float:
        """Return the nats needed to describe the tree, and then the labels."""
        counts, whole = self.counts(tree), _PSEUDO_COUNT * self.n_classes
        evidence = (gammaln(counts + _PSEUDO_COUNT) - gammaln(_PSEUDO_COUNT)).sum()
        evidence -= (gammaln(counts.sum(axis=1) + whole) - gammaln(whole)).sum()
        n_splits = np.count_nonzero(tree.child)
        return float(_SPLIT_PRICE * n_splits + self.cut_price * len(tree.columns) - evidence)

    def grown(self, known: list[tuple[int, float]], dearness: float) -> _Tree:
        """Grow and prune a tree, in which the known (column, threshold) cuts come cheap."""
        edges = [
            np.sort([t for j, t in known if j == column]) for column in range(len(self.values))
        ]
        bands = np.array([np.searchsorted(*pair) for pair in zip(edges, self.values, strict=True)])
        prices = _SPLIT_PRICE + np.array([0, dearness * self.cut_price])
        table, scores = np.zeros((_MOST_NODES, 7), np.int64), np.zeros((_MOST_NODES, 2))
        arguments = self.values, self.order.copy(), bands, self.labels, self.logs, prices
        n_nodes = grow(*arguments, table, scores)
        child, column, below, above = table[:n_nodes, 2:6].T.copy()
        new = bands[column, below] == bands[column, above]

        evidence = scores[:, 0].tolist()
        for at in np.flatnonzero(child)[::-1]:
            split = evidence[child[at]] + evidence[child[at] + 1] - prices[int(new[at])]
            if split > evidence[at]:
                evidence[at] = split
            else:
                child[at] = 0

        cuts: dict[tuple[int, float], int] = {}
        cut, reached = np.zeros(n_nodes, np.int64), {0}
        for at in np.flatnonzero(child):
            if at not in reached:
                child[at] = 0
                continue
            reached |= {child[at], child[at] + 1}
            j = column[at]
            middle = (self.values[j, below[at]] + self.values[j, above[at]]) / 2
            threshold = middle if new[at] else edges[j][bands[j, below[at]]]
            cut[at] = cuts.setdefault((j, threshold), len(cuts))
        gains = np.bincount(cut[child > 0], scores[:n_nodes, 1][child > 0], len(cuts))
        columns, thresholds = np.array(list(cuts)).reshape(-1, 2).T
        return _Tree(child, cut, columns.astype(np.int64), thresholds.astype(np.float32), gains)

    def refined(self, tree: _Tree) -> _Tree:
        """Move each threshold to the median of its posterior, given the leaves and the others."""
        logs = np.log(self.shares(tree))
        tree = replace(tree, thresholds=tree.thresholds.copy())
        reach = max(len(self.labels) // 8, 1)
        for at, j in enumerate(tree.columns):
            place = int(np.searchsorted(self.sorted[j], tree.thresholds[at]))
            near = slice(max(place - reach, 0), place + reach)
            rows, line = self.order[j, near], self.sorted[j, near]
            values, labels, kept = (
                self.values.take(rows, axis=1),
                self.labels[rows],
                tree.thresholds[at],
            )
            sides = []
            for forced in (np.inf, -np.inf):
                tree.thresholds[at] = forced
                sides.append(logs[tree.leaves(values), labels])
            gaps = np.flatnonzero(line[1:] > line[:-1])
            fit = np.cumsum(sides[0] - sides[1])[gaps]
            tree.thresholds[at] = kept
            if len(gaps):
                mass = np.cumsum(np.exp(np.maximum(fit - fit.max(), -40)))
                median = gaps[np.searchsorted(mass, mass[-1] / 2)]
                tree.thresholds[at] = (line[median] + line[median + 1]) / 2
        return tree

    def worthy(self, tree: _Tree) -> list[tuple[int, float]]:
        """Return the cuts that paid for themselves, with one standing for any that are near."""
        kept: list[tuple[int, float, int]] = []
        for at in np.argsort(-tree.gains, kind="stable"):
            j, threshold = int(tree.columns[at]), float(tree.thresholds[at])
            place = int(np.searchsorted(self.sorted[j], threshold))
            crowded = any(j == k and abs(place - p) < _NEAR * len(self.labels) for k, _, p in kept)
            if tree.gains[at] > self.cut_price and not crowded:
                kept.append((j, threshold, place))
        return [(j, threshold) for j, threshold, _ in kept]


def _fit(task: Task) -> _Partitions:
    columns = telling_columns(task, _MOST_COLUMNS)
    values = np.ascontiguousarray(task.design.dense[:_MOST_ROWS, columns].T)
    search = _Search(values, task.labels[:_MOST_ROWS], task.n_classes)
    rng = np.random.default_rng(task.seed)

    trials: list[tuple[float, _Tree]] = []
    known: list[tuple[int, float]] = []
    for _ in range(_ROUNDS[task.effort]):
        tree = search.refined(search.grown(known, 1.0 if known else 0.5))
        length, known = search.length(tree), search.worthy(tree)
        if any(earlier <= length for earlier, _ in trials):  # stuck: forget some cuts, look again
            known = [cut for cut in known if rng.random() > 0.25]
        if not known:  # a pattern may show only once two columns have been cut somewhere
            drawn = rng.integers(len(values), size=3), rng.integers(values.shape[1], size=3)
            known = list(zip(drawn[0].tolist(), values[drawn].tolist(), strict=True))
        trials.append((length, tree))
    least = min(length for length, _ in trials)
    close = [tree for length, tree in trials if length < least + 0.02 * len(search.labels)]
    return _Partitions(columns, [(tree, search.shares(tree)) for tree in close])


PARTITION = Critic("partition", _fit)
