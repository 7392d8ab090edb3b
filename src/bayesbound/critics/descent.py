"""Minibatch training of one small network, compiled.

At these sizes a step is about ten microseconds of arithmetic. A general framework would spend
several times that on bookkeeping, and BLAS as much again on rearranging the matrices.
"""

from typing import NamedTuple

import numpy as np

from bayesbound.critics.compiling import compiled, inner
from bayesbound.critics.lanes import (
    LANES,
    decayed,
    fused,
    greater,
    greatest,
    if_below,
    lanes_of,
    load,
    load_one,
    padded,
    root,
    store,
    total,
    widened,
)

_BEND = 3.0
_MOMENTUM, _MEMORY = 0.9, 0.99
_TINY = 1e-12
_LEAST_NOISE = 1e-4
_OUTLIER = 3.0  # a gap of more than this many mean gaps pulls no harder
_STEPS_AT_ONCE = 1_000  # Ctrl-C is heard only between compiled calls


class Network(NamedTuple):
    layers: list[np.ndarray]  # each (inputs + 1, outputs), with the bias last
    projects: bool  # whether the first layer is linear
    noise: float  # the share of classes taken to be random, or the mean gap of numbers


class Penalty(NamedTuple):
    """Group norms send whole rows or columns of the first layer to zero.

    Yuan and Lin, "Model selection and estimation in regression with grouped variables".
    """

    inputs: float
    units: float
    squares: float


class Rows(NamedTuple):
    inputs: np.ndarray  # filled out with zeros to a whole number of lanes
    labels: np.ndarray  # float32, also for classes
    weights: np.ndarray
    prior: np.ndarray  # the classes' shares


def descend(
    network: Network,
    penalty: Penalty,
    data: Rows,
    batches: np.ndarray,
    rates: np.ndarray,
    strengths: np.ndarray,
) -> Network:
    """Take a step on each row of `batches`, with that step's rate and strength of the penalty.

    A batch holds a whole number of lanes. Zeros fill out the layers, and stay zero.
    """
    shapes = [(len(layer) - 1, layer.shape[1]) for layer in network.layers]
    sizes = np.array([padded(size) for size in (shapes[0][0], *(out for _, out in shapes))])
    if data.inputs.shape[1] != sizes[0] or batches.shape[1] % LANES:
        raise ValueError("The inputs and batches must fill whole lanes.")
    room = ((sizes[:-1] + 1) * sizes[1:]).max()
    weights, gradients, means, squares, turned = np.zeros((5, len(shapes), room), np.float32)
    values, slopes = np.ones((2, len(sizes), batches.shape[1] * sizes.max()), np.float32)
    tables = [
        flat[: (rows + 1) * columns].reshape(-1, columns)
        for flat, rows, columns in zip(weights, sizes[:-1], sizes[1:], strict=True)
    ]
    for table, layer, (rows, columns) in zip(tables, network.layers, shapes, strict=True):
        table[np.r_[:rows, -1], :columns] = layer
    # Adam's means start at zero, and the rates make up for that.
    taken = np.arange(1.0, len(rates) + 1)
    rates = rates * np.sqrt(1 - _MEMORY**taken) / (1 - _MOMENTUM**taken)
    noise, real = network.noise, widened(np.ones(len(data.prior)))
    for start in range(0, len(batches), _STEPS_AT_ONCE):
        steps = (part[start : start + _STEPS_AT_ONCE] for part in (batches, rates, strengths))
        noise = take_steps(
            sizes, int(network.projects), noise, weights, gradients, means, squares, turned[0],
            values, slopes, real, *penalty, *data, *steps,
        )  # fmt: skip
    layers = [t[np.r_[:rows, -1], :out] for t, (rows, out) in zip(tables, shapes, strict=True)]
    return Network(layers, network.projects, noise)


@inner
def _multiply(
    left: np.ndarray,
    down: int | np.int64,
    along: int | np.int64,
    right: np.ndarray,
    out: np.ndarray,
    n_rows: int,
    n_terms: int,
    n_columns: int,
) -> None:
    """Multiply flat matrices, six rows by sixteen columns at a time, which fills the registers.

    Entry (i, k) of `left` is at i * down + k * along, so it can be read transposed. Where the
    sizes do not divide evenly, the last tile overlaps the one before.
    """
    for tile in range((n_rows + 5) // 6):
        i = 6 * tile if 6 * tile + 6 <= n_rows else n_rows - 6
        for j in range(0, n_columns, 2 * LANES):
            beside = LANES if j + LANES < n_columns else 0
            a = b = c = d = e = f = a2 = b2 = c2 = d2 = e2 = f2 = lanes_of(0)
            for k in range(n_terms):
                one, two = load(right, k * n_columns + j), load(right, k * n_columns + j + beside)
                at = i * down + k * along
                x = load_one(left, at)
                a, a2 = fused(x, one, a), fused(x, two, a2)
                x = load_one(left, at + down)
                b, b2 = fused(x, one, b), fused(x, two, b2)
                x = load_one(left, at + 2 * down)
                c, c2 = fused(x, one, c), fused(x, two, c2)
                x = load_one(left, at + 3 * down)
                d, d2 = fused(x, one, d), fused(x, two, d2)
                x = load_one(left, at + 4 * down)
                e, e2 = fused(x, one, e), fused(x, two, e2)
                x = load_one(left, at + 5 * down)
                f, f2 = fused(x, one, f), fused(x, two, f2)
            at = i * n_columns + j
            for first, second in ((a, a2), (b, b2), (c, c2), (d, d2), (e, e2), (f, f2)):
                store(out, at, first)
                store(out, at + beside, second)
                at += n_columns


@inner
def _activate(
    values: np.ndarray, slopes: np.ndarray, bias: np.ndarray, n_rows: int, bends: bool
) -> None:
    """Add the bias, then apply "root-silu", which is quicker than SiLU's exp."""
    for j in range(0, len(bias), LANES):
        for i in range(n_rows):
            at = i * len(bias) + j
            z = load(values, at) + load(bias, j)
            if bends:
                inverse = 1 / root(fused(z, z, _BEND))
                half_sine = 0.5 * z * inverse
                store(slopes, at, fused(half_sine, fused(inverse, _BEND * inverse, 1), 0.5))
                z *= half_sine + 0.5
            store(values, at, z)


@inner
def _chain(residuals: np.ndarray, slopes: np.ndarray, bias: np.ndarray, n_rows: int) -> None:
    """Carry residuals back through the activation, and sum them for the bias's gradient."""
    for j in range(0, len(bias), LANES):
        sums = lanes_of(0)
        for i in range(n_rows):
            at = i * len(bias) + j
            residual = load(residuals, at) * load(slopes, at)
            store(residuals, at, residual)
            sums += residual
        store(bias, j, sums)


@inner
def _to_residuals(
    scores: np.ndarray,
    real: np.ndarray,
    rows: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    noise: float,
) -> float:
    """Turn scores into the mean loss's gradient, and return what this batch says of the noise."""
    seen = 0.0
    for i in range(len(rows)):
        label, weight, first = labels[rows[i]], weights[rows[i]] / len(rows), i * len(real)
        if len(prior) == 1:  # Huber's loss, in units of the noise so that one penalty suits any
            gap = (scores[first] - label) / noise
            seen += weight * abs(gap) * noise
            pull = gap if abs(gap) < _OUTLIER else _OUTLIER * gap / abs(gap)
            scores[first] = 0.8 * weight * pull
            continue
        tops, sums, own = load_one(scores, first), lanes_of(0), np.int64(label)
        for k in range(0, len(real), LANES):
            tops = greater(tops, if_below(0, load(real, k), load(scores, first + k), tops))
        top = greatest(tops)
        for k in range(0, len(real), LANES):
            odds = if_below(0, load(real, k), decayed(load(scores, first + k) - top), 0)
            store(scores, first + k, odds)
            sums += odds
        whole = total(sums)
        clean = (1 - noise) * scores[first + own]
        trust = clean / (clean + noise * prior[own] * whole)
        seen += weight * (1 - trust)
        for k in range(0, len(real), LANES):
            store(scores, first + k, load(scores, first + k) * (weight * trust / whole))
        scores[first + own] -= weight * trust
    return seen


@inner
def _penalise(
    first: np.ndarray, into: np.ndarray, n_inputs: int, n_units: int, inputs: float, units: float
) -> None:
    """Add the slopes of the first layer's group norms."""
    # Each unit's weights are a column, and each input's a row.
    for j in range(0, n_units if units else 0, LANES):
        squares = lanes_of(_TINY)
        for i in range(n_inputs):
            weight = load(first, i * n_units + j)
            squares = fused(weight, weight, squares)
        pull = units / root(squares)
        for i in range(n_inputs):
            at = i * n_units + j
            store(into, at, fused(pull, load(first, at), load(into, at)))
    for i in range(n_inputs):
        squares = lanes_of(_TINY)
        for at in range(i * n_units, (i + 1) * n_units, LANES):
            squares = fused(load(first, at), load(first, at), squares)
        pull = inputs / root(total(squares))
        for at in range(i * n_units, (i + 1) * n_units, LANES):
            store(into, at, fused(pull, load(first, at), load(into, at)))


@inner
def _adam(
    weights: np.ndarray,
    gradients: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    count: int,
    rate: float,
    decay: float,
) -> None:
    """Kingma and Ba, "Adam: a method for stochastic optimization".

    The tiny terms and the rounding to zero keep out subnormal floats, which are very slow.
    """
    for at in range(0, count, LANES):
        weight = load(weights, at)
        gradient = fused(decay, weight, load(gradients, at)) + _TINY**1.5
        mean = fused(_MOMENTUM, load(means, at), (1 - _MOMENTUM) * gradient)
        square = fused(_MEMORY, load(squares, at), (1 - _MEMORY) * fused(gradient, gradient, _TINY))
        weight -= rate * mean / root(square)
        store(weights, at, if_below(greater(weight, 0 - weight), 10 * _TINY, 0, weight))
        store(means, at, mean)
        store(squares, at, square)


@compiled
def take_steps(
    sizes: np.ndarray,
    first_bent: int,
    noise: float,
    weights: np.ndarray,
    gradients: np.ndarray,
    means: np.ndarray,
    squares: np.ndarray,
    turned: np.ndarray,
    values: np.ndarray,
    slopes: np.ndarray,
    real: np.ndarray,
    on_inputs: float,
    on_units: float,
    on_squares: float,
    inputs: np.ndarray,
    labels: np.ndarray,
    row_weights: np.ndarray,
    prior: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    strengths: np.ndarray,
) -> float:
    """Train in place and return the noise. Row k of each working array is layer k's, flattened.

    `real` is 1 for each output, and 0 for those that only fill out the lanes.
    """
    depth, size, one = len(weights), batches.shape[1], np.int64(1)
    for step in range(len(batches)):
        rows, strength, width = batches[step], strengths[step], sizes[0]
        for i in range(size):
            for j in range(0, width, LANES):
                store(values, i * width + j, load(inputs, rows[i] * width + j))
        for at in range(depth):
            n_in, n_out, layer, out = sizes[at], sizes[at + 1], weights[at], values[at + 1]
            _multiply(values[at], n_in, one, layer, out, size, n_in, n_out)
            bias = layer[n_in * n_out : (n_in + 1) * n_out]
            _activate(out, slopes[at + 1], bias, size, first_bent <= at < depth - 1)
        seen = _to_residuals(values[depth], real, rows, labels, row_weights, prior, noise)
        noise += 0.3 * ((seen if seen > _LEAST_NOISE else _LEAST_NOISE) - noise)
        # Going back, each layer's residuals overwrite its values.
        for back in range(depth):
            at = depth - 1 - back
            n_in, n_out, layer, gradient = sizes[at], sizes[at + 1], weights[at], gradients[at]
            given, residuals, count = values[at], values[at + 1], (n_in + 1) * n_out
            _chain(residuals, slopes[at + 1], gradient[n_in * n_out : count], size)
            _multiply(given, one, n_in, residuals, gradient, n_in, size, n_out)
            if at:
                for i in range(n_in):
                    for j in range(n_out):
                        turned[j * n_in + i] = layer[i * n_out + j]
                _multiply(residuals, n_out, one, turned, given, size, n_out, n_in)
            else:
                _penalise(layer, gradient, n_in, n_out, strength * on_inputs, strength * on_units)
            decay = 2 * strength * on_squares if at else 0.0
            _adam(layer, gradient, means[at], squares[at], count, rates[step], decay)
    return noise
