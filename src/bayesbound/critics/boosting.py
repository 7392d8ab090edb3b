"""Gradient boosting, in a few bags that stop together when their held-out rows stop gaining."""

from dataclasses import dataclass, replace
from itertools import chain
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import helmert

from bayesbound.critics import tree_growth as growth
from bayesbound.critics.forms import Sum, Trees
from bayesbound.critics.forms.trees import CHILD, LEAF
from bayesbound.critics.lanes import LANES, padded, widened
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.screening import telling_columns
from bayesbound.critics.warping import warped

_ROWS_A_TREE = 40_000
_PATIENCE = {"quick": 0.4, "default": 1.0, "thorough": 3.0}
_ROUNDS_A_CHECK = 6
_OVERRUN = 1.15  # averaged bags, or more rows, gain for longer than one bag's held-out rows show
_DRAWS = 64  # sets of columns and projections, from which each tree takes one


class Grown(NamedTuple):
    """Some trees end to end, each with its nodes and values counted from 0."""

    nodes: np.ndarray
    values: np.ndarray
    sizes: np.ndarray  # (trees, 2): the numbers of nodes and of values


def joined(trees: list[Grown], shared: np.ndarray | None = None) -> Trees:
    """Put trees into one form. A LEAF of -1 - k stands for row k of `shared`."""
    nodes, values, sizes = (np.concatenate(parts) for parts in zip(*trees, strict=True))
    roots, firsts = (sizes.cumsum(axis=0) - sizes).T.astype(np.int32)
    nodes[:, CHILD] += np.repeat(roots, sizes[:, 0])
    leaves = nodes[:, LEAF].copy()
    nodes[:, LEAF] = np.where(
        leaves < 0, len(values) - 1 - leaves, leaves + np.repeat(firsts, sizes[:, 0])
    )
    values = values if shared is None else np.concatenate([values, shared])
    return Trees(nodes, np.ascontiguousarray(roots), values)


@dataclass(frozen=True)
class Booster:
    """The settings were chosen by benchmarks/ablation.py."""

    depth: int
    rate: float
    rounds: int
    bags: int = 3  # on few rows
    cells: int = 256  # on few rows, a tree merges a column's bins into so many, at a random offset
    ridge: float = 1.0
    least_gain: float = 0.0
    row_share: float = 0.7
    column_share: float = 1.0
    screened: bool = False

    def __call__(self, task: Task) -> Sum:
        n_rows, n_outputs, patience = len(task), task.loss.n_outputs, _PATIENCE[task.effort]
        # With many rows the step size limits the fit more than noise does, so go slower if cheap.
        pace = patience * (1.7 if n_rows > 5_000 and n_rows * n_outputs <= 200_000 else 1)
        # Big jobs take fewer and longer steps.
        stride = np.clip((n_rows * max(n_outputs / 2, 1) / 10_000) ** 0.25, 1, 4) / pace
        rounds = int(self.rounds / max(stride / 1.5, 1 / pace))
        grower = _Grower(self, task, min(self.rate * stride, 0.5))
        # Each bag holds out other rows, so that between them small data is used in full.
        n_bags = int(np.clip(10_000 * patience / n_rows, 1, max(self.bags * patience**0.5, 1)))
        if self in task.advice:  # with no rows held out, half as many bags do as well
            kept, rows_then = task.advice[self]
            rounds = min(rounds, round(_OVERRUN * kept * (n_rows / rows_then) ** 0.5) or 1)
            n_bags = ceil(n_bags / 2)
            trees = [grower.add_rounds(grower.bag(slice(0)), rounds) for _ in range(n_bags)]
        else:
            trees, kept = _grow_while_gaining(grower, n_bags, rounds)
            task.choices[self] = kept, n_rows
        return Sum(task.start(), (joined(trees),), (1 / n_bags,))


def _grow_while_gaining(grower: "_Grower", n_bags: int, rounds: int) -> tuple[list[Grown], int]:
    """Return the trees, and the number of rounds that was best on the held-out rows."""
    task, n_rows = grower.task, len(grower.task)
    n_held = int(np.clip(0.15 * n_rows, 1, 5_000))
    ends = [n_rows - bag * (n_rows // n_bags) for bag in range(n_bags)]
    held = [slice(max(end - n_held, 0), end) for end in ends]
    bags, checks = [grower.bag(rows) for rows in held], task.rows(np.r_[tuple(held)])

    grown: dict[int, list[Grown]] = {}  # by the rounds done
    best, done, kept = np.inf, 0, 0
    while done < rounds and done <= _OVERRUN * kept + 2 * _ROUNDS_A_CHECK:
        count = min(max(_ROUNDS_A_CHECK, done // 16), rounds - done)
        done += count
        grown[done] = [grower.add_rounds(bag, count) for bag in bags]
        scores = np.concatenate([bag.scores[rows] for bag, rows in zip(bags, held, strict=True)])
        if (loss := checks.total_loss(scores[:, : task.loss.n_outputs])) < best * (1 - 1e-4):
            best, kept = loss, done
    if n_bags > 1:
        wanted = [trees for after, trees in grown.items() if after <= _OVERRUN * kept + 3]
        return [*chain(*wanted)], kept
    # A last few trees learn from the held-out rows too.
    every = replace(grower.bag(slice(0)), scores=bags[0].scores)
    return [*chain(*grown.values()), grower.add_rounds(every, kept // 8)], kept


@dataclass(frozen=True)
class _Bag:
    shown: np.ndarray  # its rows, shuffled, twice over so that a run of them can start anywhere
    scores: np.ndarray  # of every row


class _Grower:
    """Grows trees in working arrays that it keeps."""

    def __init__(self, settings: Booster, task: Task, rate: float) -> None:
        self.settings, self.task, self.rng = settings, task, np.random.default_rng(task.seed)
        bins, n_outputs = np.ascontiguousarray(task.design.bins), task.loss.n_outputs
        real = widened(np.ones(n_outputs))
        self.data = bins, widened(task.loss.responses(task.labels)), task.weights.copy(), real
        step = LANES * (growth.CHANNELS if n_outputs > 2 else 2)
        self.rules = (
            n_outputs == 1,
            settings.ridge,
            settings.ridge * min(n_outputs, 2),
            settings.least_gain * (1 if n_outputs <= 2 else 0.6),
            # Each of two classes' logits would otherwise take the whole step.
            float(rate * (0.5 if n_outputs == 2 else 1)),
            step,
        )
        layouts, n_columns = self._layouts(step)
        ordered = np.float32(1) - layouts[:, growth.UNORDERED].astype(np.float32)
        self.draws = layouts, ordered, self._projections()

        self.depth = depth = min(settings.depth, max(2, int(np.log2(len(task) / 12))))
        size = (layouts[:, growth.START, -LANES] + layouts[:, growth.CELLS, -LANES] * step).max()
        n_drawn = min(len(task), _ROWS_A_TREE)
        self.space = (
            np.empty((depth + 1, size), np.float32),
            np.empty((n_drawn, 2, len(real)), np.float32),
            np.zeros((n_drawn, growth.CHANNELS), np.float32),
            np.empty((n_drawn, n_columns), np.uint32),
            np.zeros((2 << depth, 6), np.int64),
            np.zeros(2 << depth),
            np.empty(2 * LANES, np.float32),
        )

    def _layouts(self, step: int) -> tuple[np.ndarray, int]:
        """Draw sets of columns, and say where each is in a histogram. Return their size too."""
        settings, task, design = self.settings, self.task, self.task.design
        columns = np.arange(design.bins.shape[1])
        if settings.screened:
            telling = np.isin(columns, telling_columns(task, 256))
            columns = columns[telling | (columns >= design.n_numbers)]
        sizes = design.bins.max(axis=0)[columns].astype(np.int32) + 1
        unordered = design.unordered[columns]
        most = min(max(settings.cells, min(len(task) // 250, 64)), max(32, len(task) // 4))
        shifts = np.where(unordered, 0, np.ceil(np.log2(sizes / most)).clip(0).astype(np.int32))
        cells = ((sizes - 2 + (1 << shifts)) >> shifts) + 1
        share = min(settings.column_share, settings.column_share * (32 / len(columns)) ** 0.5)
        n_columns = max(min(4, len(columns)), round(share * len(columns)))

        chosen = self.rng.random((_DRAWS, len(columns))).argsort(axis=1)[:, :n_columns]
        # Columns with about as many cells go side by side, and the first of each eight has most.
        chosen = np.take_along_axis(chosen, np.argsort(-cells[chosen], axis=1, kind="stable"), 1)
        layouts = np.zeros((_DRAWS, 6, padded(n_columns)), np.uint32)
        used, longest = layouts[..., :n_columns], cells[chosen[:, ::LANES]]
        starts = step * (longest.cumsum(axis=1) - longest)
        layouts[:, growth.START] = (starts[..., None] + np.arange(LANES)).reshape(_DRAWS, -1)
        layouts[:, growth.CELLS] = longest.repeat(LANES, axis=1)
        used[:, growth.SHIFT], used[:, growth.UNORDERED] = shifts[chosen], unordered[chosen]
        used[:, growth.OFFSET] = self.rng.integers(1 << shifts[chosen])
        used[:, growth.SOURCE] = columns[chosen]
        return layouts, n_columns

    def _projections(self) -> np.ndarray:
        n_outputs = self.task.loss.n_outputs
        if n_outputs > growth.CHANNELS:
            return widened(self.rng.standard_normal((_DRAWS, 3, n_outputs)) / 3**0.5)
        # These few need no sketch: three directions hold all of the gradient.
        projections = np.zeros((_DRAWS, 3, LANES), np.float32)
        exact = helmert(n_outputs) if n_outputs > 1 else np.ones((1, 1))
        projections[:, : len(exact), :n_outputs] = exact
        return projections

    def bag(self, held: slice) -> _Bag:
        shown = self.rng.permutation(np.delete(np.arange(len(self.task), dtype=np.uint32), held))
        # Scores that only fill out the lanes are too low to get any share.
        return _Bag(
            np.tile(shown, 2), np.tile(widened(self.task.start(), -1e9), (len(self.task), 1))
        )

    def add_rounds(self, bag: _Bag, count: int) -> Grown:
        """Fit trees to runs of the bag's rows, and add them to its scores."""
        n_shown = len(bag.shown) // 2
        n_drawn = min(ceil(self.settings.row_share * n_shown), _ROWS_A_TREE)
        draws = (self.rng.random((count, 2)) * (_DRAWS, n_shown)).astype(np.int64)
        nodes = np.empty((count * 2 << self.depth, 5), np.int32)
        values = np.empty((count << self.depth, bag.scores.shape[1]), np.float32)
        sizes = np.empty((count, 2), np.int64)
        own = np.empty(n_drawn, np.uint32), bag.shown, draws, bag.scores, nodes, values, sizes
        arguments: list[Any] = [*self.data, *self.rules, *self.draws, *self.space, *own]
        growth.add_rounds(*arguments)
        n_nodes, n_values = sizes.sum(axis=0)
        return Grown(
            nodes[:n_nodes].copy(), values[:n_values, : self.task.loss.n_outputs].copy(), sizes
        )


TREES = Critic(
    "trees",
    Booster(depth=7, rate=0.12, rounds=300, cells=16, ridge=2.0, column_share=0.5),
    local=True,
    description="boosted trees",
)
RULES = Critic(
    "rules",
    warped(Booster(5, 0.3, 100, bags=2, least_gain=12.0, row_share=0.9, screened=True)),
    description="boosted trees, pruned hard",
)
STUMPS = Critic("stumps", Booster(1, 0.3, 600), description="boosted single splits")
