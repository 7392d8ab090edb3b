"""Each class as a few hidden segments, within which the columns are independent.

With one segment a class this is naive Bayes. With more it is Lazarsfeld and Henry's "Latent
structure analysis", sampled and averaged, since one best fit would follow the noise.
"""

import numpy as np
from scipy import sparse

from bayesbound.critics.forms import Curves, Layers, Mixture, Sum, Table
from bayesbound.critics.protocol import Critic, Model, Task
from bayesbound.critics.screening import indicators
from bayesbound.targets.losses import LogLoss
from bayesbound.targets.softmax import softmax

_MOST_ROWS = 6_000
_FEW_VALUES = 4  # a number with no more than this is treated as a category
_SWEEPS = {"quick": 16, "default": 30, "thorough": 120}
_SAMPLES = 8
_MOST_SEGMENTS = 64
_LEAST_SPREAD = 1.0  # between segments, as a multiple of what noise brings


def _fit(task: Task) -> Mixture:
    task, n_classes = task.latest(_MOST_ROWS), task.loss.n_outputs
    design = task.design
    sizes = design.bins.max(axis=0).astype(int) + 2  # with a last level for those never seen
    few = design.unordered | (sizes <= _FEW_VALUES + 1)
    discrete, numeric = np.flatnonzero(few), np.flatnonzero(~few[: design.n_numbers])
    sizes = sizes[discrete]
    starts = np.cumsum(sizes) - sizes
    cells = (design.bins[:, discrete] + starts).ravel()
    marks = sparse.csr_array(
        (np.ones(len(cells), np.float32), cells, np.arange(len(task) + 1) * len(sizes)),
        shape=(len(task), sizes.sum()),
    )
    # The encoder writes a missing number as exactly zero.
    shapes = tuple(shape for shape in ("nonzero", "line", "square") for _ in numeric)
    zeros = np.zeros(len(shapes), np.float32)
    powers = Curves(np.tile(numeric, 3), shapes, zeros, zeros + 1)
    moments = np.ascontiguousarray(powers.scores(design))

    most = min(4 if len(task) < 3_000 else 6, _MOST_SEGMENTS // n_classes)
    counts = [task.advice["segments"]] if "segments" in task.advice else sorted({1, max(most, 1)})
    trials = {count: _sample(task, marks, sizes, moments, count) for count in counts}
    task.choices["segments"] = best = min(trials, key=lambda count: trials[count][0])
    _, by_level, by_moment, offsets, owners = trials[best]
    tables = [
        Table(np.array([j]), np.arange(size - 1, dtype=np.uint64), by_level[start : start + size])
        for j, start, size in zip(discrete, starts, sizes, strict=True)
    ]
    parts: tuple[Model, ...] = (Layers(powers, (by_moment,), (0 * offsets,)), *tables)
    return Mixture(Sum(offsets, parts, (1.0,) * len(parts)), indicators(owners, n_classes))


def _sample(
    task: Task,
    marks: sparse.csr_array,
    n_levels: np.ndarray,
    moments: np.ndarray,
    size: int,
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Redraw every row's segment given the other rows.

    Return the leave-one-out log loss, then the kept segments' coefficients and classes.
    """
    sweeps = _SWEEPS[task.effort] if size > 1 else 1
    labels, rng = task.labels, np.random.default_rng(task.seed)
    rows, n_segments = np.arange(len(task)), task.loss.n_outputs * size
    own = labels * size + np.arange(size)[:, None]
    segment = labels * size + rng.integers(size, size=len(task))
    kept = range(sweeps - 1, sweeps // 2 - 1, -max(1, sweeps // (2 * _SAMPLES)))
    samples, foretold = [], np.zeros(len(task))
    by_row = marks.T.tocsr()
    for sweep in range(sweeps):
        members = indicators(segment, n_segments) * task.weights[:, None]
        sizes = np.bincount(segment, task.weights, n_segments)
        by_level, without_row = _level_logs(by_row @ members, sizes, n_levels)
        by_moment, optimism = _moment_logs(moments.T @ members)
        offsets = np.log(sizes + 0.3, dtype=np.float32)
        joint = marks @ by_level + moments @ by_moment + offsets
        # A row must not vouch for the segment that it is in.
        vouched = optimism[segment] + (marks @ (by_level - without_row))[rows, segment]
        joint[rows, segment] -= vouched * task.weights
        if sweep in kept:
            samples.append((by_level, by_moment, offsets))
            foretold += softmax(joint)[rows, own].sum(axis=0) + 1e-5
        choices = joint[rows, own]
        choices -= np.log(rng.standard_exponential(choices.shape, np.float32) + 1e-30)
        segment = labels * size + choices.argmax(axis=0)
    by_level, by_moment, offsets = (np.hstack(parts) for parts in zip(*samples, strict=True))
    owners = np.tile(np.arange(n_segments) // size, len(samples))
    return -np.log(foretold / len(samples)) @ task.weights, by_level, by_moment, offsets, owners


def _level_logs(
    counts: np.ndarray, sizes: np.ndarray, n_levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's log share in each segment, and the same with one such row left out.

    Shares are drawn towards the column's overall ones, the more so the less the segments differ.
    """
    if not len(counts):
        return counts, counts
    starts, totals = np.cumsum(n_levels) - n_levels, counts.sum(axis=1, keepdims=True)
    overall = (totals + 0.3) / (sizes.sum() + 0.3 * np.repeat(n_levels, n_levels)[:, None])
    expected = overall * sizes
    pearson = np.add.reduceat(((counts - expected) ** 2 / (expected + 1e-3)).sum(axis=1), starts)
    levels_seen = np.add.reduceat(totals[:, 0] > 0, starts, dtype=int)
    n_filled = np.count_nonzero(sizes)
    spread = pearson / (np.maximum(levels_seen - 1, 1) * max(n_filled - 1, 1)) - 1
    borrowed = np.repeat(
        sizes.sum() / n_filled / np.maximum(spread, _LEAST_SPREAD) + 0.5, n_levels
    )[:, None]
    shares, whole = counts + borrowed * overall, sizes + borrowed
    without_row = (shares - np.minimum(counts, 1)) / (whole - np.minimum(sizes, 1))
    return np.log(shares / whole, dtype=np.float32), np.log(without_row + 1e-12, dtype=np.float32)


def _moment_logs(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return normal log densities as coefficients of 1, x and x^2, and what a member gains."""
    counts, firsts, seconds = np.split(sums.astype(np.float64), 3)
    total, n_filled = (
        counts.sum(axis=1, keepdims=True) + 1e-9,
        max((counts.sum(axis=0) > 0).sum(), 2),
    )
    centre = firsts.sum(axis=1, keepdims=True) / total
    means = (firsts + 1e-3 * centre) / (counts + 1e-3)
    squares = np.maximum(seconds - firsts * means, 0)
    pooled = squares.sum(axis=1, keepdims=True) / np.maximum(total - n_filled, 1) + 1e-2
    logs = np.log((squares + pooled) / (np.maximum(counts, 1) * pooled))

    def trust(scaled_gaps: np.ndarray) -> np.ndarray:
        """Return the share of a segment's own figure to keep, given gaps that noise makes 1."""
        spread = np.maximum(
            scaled_gaps.sum(axis=1, keepdims=True) / (n_filled - 1) - 1, _LEAST_SPREAD
        )
        return counts / (counts + total / n_filled / spread + 1)

    in_mean, in_spread = trust(counts * (means - centre) ** 2 / pooled), trust(counts * logs**2 / 2)
    means, variances = centre + in_mean * (means - centre), pooled * np.exp(in_spread * logs) + 1e-2
    variances *= 1 + in_mean / (counts + 1)
    constant = -(means**2 / variances + np.log(variances)) / 2
    optimism = ((in_mean + in_spread) / np.maximum(counts, 1)).sum(axis=0)
    return np.vstack([constant, means / variances, -0.5 / variances], dtype=np.float32), optimism


SEGMENTS = Critic(
    "segments", _fit, fits=(LogLoss,), description="hidden segments with independent columns"
)
