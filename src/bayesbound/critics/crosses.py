"""A sum of small tables over discrete columns, alone or crossed, each shrunk as a random effect.

Trees find one cell of a table at a time. When every combination of two categories has an effect
of its own, estimating the whole table at once takes far fewer rows.
"""

from functools import cache
from itertools import combinations
from math import prod

import numpy as np

from bayesbound.critics.forms import Sum, Table
from bayesbound.critics.forms.trees import cell_keys
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.solving import dispersion, useful_outputs
from bayesbound.targets.losses import LogLoss

_FEW_VALUES = 16  # a number with no more than this is treated as a category
_MOST_COLUMNS = 14
_MOST_TABLES = 12
_MOST_ROWS = 20_000
_PRECISIONS = np.array([0.25, 1.0, 4.0, 16.0, 64.0], np.float32)[:, None]

Cross = tuple[int, ...]


def _fit(task: Task) -> Sum:
    task = task.latest(_MOST_ROWS)
    bins, n_outputs = np.asfortranarray(task.design.bins), task.loss.n_outputs
    sizes: list[int] = (bins.max(axis=0).astype(int) + 1).tolist()
    responses, weights = (
        useful_outputs(task.loss.responses(task.labels)).T,
        task.weights.astype(float),
    )
    scores = np.tile(task.start()[:, None], len(task)).T
    effects: dict[Cross, np.ndarray] = {}
    precisions: dict[Cross, float] = {}

    @cache
    def cells(cross: Cross) -> np.ndarray:
        last = bins[:, cross[-1]].astype(np.int32)
        return last + cells(cross[:-1]) * sizes[cross[-1]] if cross[1:] else last

    def size_of(cross: Cross) -> int:
        return prod(sizes[j] for j in cross)

    def slopes() -> np.ndarray:
        """Return the descent of each output, then the curvature of each, as rows."""
        expected = useful_outputs(task.loss.expected(scores)).T
        curvatures = expected * (1 - expected) if n_outputs > 1 else np.ones_like(expected)
        return np.concatenate([responses - expected, curvatures]) * (
            weights / dispersion(task, scores)
        )

    def sums(cross: Cross, at: np.ndarray) -> np.ndarray:
        own, size = cells(cross).astype(np.intp), size_of(cross)
        return np.array([np.bincount(own, row, size) for row in at])

    def evidence(crosses: list[Cross], at: np.ndarray) -> np.ndarray:
        """Return twice the log Bayes factor of each as one more table, for each prior precision."""
        totals = np.concatenate([sums(cross, at) for cross in crosses], axis=1, dtype=np.float32)
        descent, curvature = totals.reshape(2, -1, 1, totals.shape[1])
        gains = descent**2 / (curvature + _PRECISIONS) - np.log1p(curvature / _PRECISIONS)
        starts = np.cumsum([0, *map(size_of, crosses[:-1])])
        prices = 2 * np.log(len(sizes) + 1) * np.array([*map(len, crosses)])
        return (np.add.reduceat(gains.sum(axis=0), starts, axis=1) - prices).T

    def step(cross: Cross, at: np.ndarray) -> np.ndarray:
        """Take a Newton step on one table, and return the new slopes."""
        descent, curvature = sums(cross, at).reshape(2, len(responses), -1)
        effect = effects.setdefault(cross, np.zeros(descent.shape, dtype=np.float32))
        move = (descent - precisions[cross] * effect) / (curvature + precisions[cross])
        move = (move * (1 if len(move) == 1 else 0.7)).clip(-2, 2).astype(np.float32)
        effect += move
        scores.T[: len(move)] += move.take(cells(cross), axis=1)
        return slopes()

    at = slopes()
    discrete: list[Cross] = [
        (j,) for j, size in enumerate(sizes) if size <= _FEW_VALUES or task.design.unordered[j]
    ]
    ranked = np.argsort(-evidence(discrete, at).max(axis=1), kind="stable") if discrete else ()
    columns = [discrete[place][0] for place in ranked[:_MOST_COLUMNS]]
    waiting = {tuple(sorted(c)) for size in (1, 2) for c in combinations(columns, size)}
    hopes: dict[Cross, float] = {}
    while len(precisions) < _MOST_TABLES:
        # A table's worth seldom rises as others join, so only the promising are measured again.
        waiting |= set(sorted(hopes, key=lambda cross: -hopes[cross])[:8])
        fresh = [c for c in sorted(waiting) if size_of(c) <= 4 * len(task) and c not in precisions]
        if not fresh or (gains := evidence(fresh, at)).max() <= 0:
            break
        hopes |= zip(fresh, gains.max(axis=1).tolist(), strict=True)
        place, strength = divmod(int(gains.argmax()), len(_PRECISIONS))
        best = fresh[place]
        del hopes[best]
        precisions[best] = float(_PRECISIONS[strength, 0])
        for cross in (best, *precisions) if len(precisions) <= 4 else (best, best):
            at = step(cross, at)
        waiting = {tuple(sorted({*best, j})) for j in columns}
    for cross in 2 * [*precisions]:
        at = step(cross, at)

    tables = []
    for cross, effect in effects.items():
        keys, first = np.unique(cell_keys(bins[:, cross]), return_index=True)
        values = np.zeros((len(keys) + 1, n_outputs), np.float32)
        values[:-1, : len(effect)] = effect.T[cells(cross)[first]]
        tables.append(Table(np.array(cross), keys, values))
    return Sum(task.start(), tuple(tables), (1.0,) * len(tables))


def _fit_lookup(task: Task) -> Sum:
    """Average the labels of each distinct row, which is best when rows recur often."""
    keys, cells = np.unique(cell_keys(task.design.bins), return_inverse=True)
    sums = np.zeros((len(keys) + 1, task.loss.n_outputs), dtype=np.float32)
    np.add.at(sums, cells, task.loss.responses(task.labels) * task.weights[:, None])
    uses = np.bincount(cells, task.weights, len(sums))[:, None]
    means = ((sums + 2 * task.loss.expected(task.start())) / (uses + 2)).astype(np.float32)
    table = Table(np.arange(task.design.bins.shape[1]), keys, means)
    shape = "log" if isinstance(task.loss, LogLoss) else "line"
    return Sum(0 * means[0], (table,), (1.0,), shape)


CROSSES = Critic("crosses", _fit, description="tables over crossed categories")
LOOKUP = Critic("lookup", _fit_lookup, cheap=True, description="the labels of identical rows")
