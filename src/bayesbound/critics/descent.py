"""Minibatch training of one small network, compiled.

At these sizes a step is some tens of microseconds of arithmetic, and a general framework would
spend several times that on bookkeeping.
"""

from typing import NamedTuple

import numpy as np

from bayesbound.critics.compiling import ZERO, compiled

_HALF, _ONE, _BEND = np.float32(0.5), np.float32(1), np.float32(3)
_MOMENTUM, _MEMORY = np.float32(0.9), np.float32(0.99)
_TINY = np.float32(1e-12)
_LEAST_NOISE = 1e-4
_STEPS_AT_ONCE = 1_000  # Ctrl-C is heard only between compiled calls


class Network(NamedTuple):
    """Layer after layer in one vector, each an (inputs + 1, outputs) matrix with the bias last."""

    sizes: np.ndarray  # (layers + 1,) int64
    projects: bool  # whether the first layer is linear
    weights: np.ndarray
    noise: np.ndarray  # (1,): the share of labels that are taken to be drawn at random


class Penalty(NamedTuple):
    """Group norms send whole rows or columns of the first layer to zero.

    Yuan and Lin, "Model selection and estimation in regression with grouped variables".
    """

    inputs: float
    units: float
    squares: float


@compiled
def _layer(sizes: np.ndarray, vector: np.ndarray, layer: int) -> np.ndarray:
    start = 0
    for at in range(layer):
        start += (sizes[at] + 1) * sizes[at + 1]
    rows, columns = sizes[layer] + 1, sizes[layer + 1]
    return vector[start : start + rows * columns].reshape(rows, columns)


@compiled
def _table(space: np.ndarray, layer: int, rows: int, columns: int) -> np.ndarray:
    return space[layer, : rows * columns].reshape(rows, columns)


@compiled
def forward(network: Network, values: np.ndarray, slopes: np.ndarray, n_rows: int) -> np.ndarray:
    """From the rows in `values[0]`, fill in each layer's values and slopes. Return the logits."""
    sizes, last = network.sizes, len(network.sizes) - 2
    for layer in range(last + 1):
        matrix = _layer(sizes, network.weights, layer)
        sums = _table(values, layer + 1, n_rows, sizes[layer + 1])
        np.dot(_table(values, layer, n_rows, sizes[layer]), matrix[:-1], sums)
        bias = matrix[-1]
        for i in range(n_rows):
            for j in range(len(bias)):
                sums[i, j] += bias[j]
        if layer < last and not (layer == 0 and network.projects):
            value, slope = values[layer + 1], slopes[layer + 1]
            # Shaped like SiLU, but a square root vectorises where an exponential does not.
            for at in range(sums.size):
                z = value[at]
                inverse = _ONE / np.sqrt(z * z + _BEND)
                gate = _HALF + _HALF * z * inverse
                value[at] = z * gate
                slope[at] = gate + _HALF * _BEND * z * inverse * inverse * inverse
    return sums


@compiled
def _to_residuals(logits: np.ndarray, labels: np.ndarray, prior: np.ndarray, noise: float) -> float:
    """Turn logits into the mean loss's gradient. Return the share of labels that look random."""
    n_rows, n_classes = logits.shape
    random = 0.0
    for i in range(n_rows):
        top, total = logits[i, 0], np.float32(0)
        for k in range(n_classes):
            top = max(top, logits[i, k])
        for k in range(n_classes):
            logits[i, k] = np.exp(max(logits[i, k] - top, np.float32(-20)))
            total += logits[i, k]
        clean = (1 - noise) * logits[i, labels[i]] / total
        trust = clean / (clean + noise * prior[labels[i]])
        random += 1 - trust
        logits[i, labels[i]] -= total
        for k in range(n_classes):
            logits[i, k] *= np.float32(trust / (total * n_rows))
    return random / n_rows


@compiled
def _backward(
    network: Network, values: np.ndarray, slopes: np.ndarray, n_rows: int, gradient: np.ndarray
) -> None:
    """Carry residuals back through the layers, each overwriting that layer's values."""
    sizes = network.sizes
    for layer in range(len(sizes) - 2, -1, -1):
        residuals = _table(values, layer + 1, n_rows, sizes[layer + 1])
        below, into = _table(values, layer, n_rows, sizes[layer]), _layer(sizes, gradient, layer)
        np.dot(below.T, residuals, into[:-1])
        bias = into[-1]
        for j in range(len(bias)):
            bias[j] = 0
        for i in range(n_rows):
            for j in range(len(bias)):
                bias[j] += residuals[i, j]
        if layer:
            np.dot(residuals, _layer(sizes, network.weights, layer)[:-1].T, below)
            if not (layer == 1 and network.projects):
                value, slope = values[layer], slopes[layer]
                for at in range(below.size):
                    value[at] *= slope[at]


@compiled
def _penalise(network: Network, penalty: Penalty, share: float, gradient: np.ndarray) -> None:
    sizes = network.sizes
    first, into = _layer(sizes, network.weights, ZERO), _layer(sizes, gradient, ZERO)
    n_inputs, n_units = sizes[0], sizes[1]
    by_unit = np.zeros(n_units, np.float32)
    for i in range(n_inputs):
        for j in range(n_units):
            by_unit[j] += first[i, j] * first[i, j]
    for j in range(n_units):
        by_unit[j] = share * penalty.units / np.sqrt(by_unit[j] + _TINY)
    for i in range(n_inputs):
        square = _TINY
        for j in range(n_units):
            square += first[i, j] * first[i, j]
        by_input = np.float32(share * penalty.inputs / np.sqrt(square))
        for j in range(n_units):
            into[i, j] += (by_input + by_unit[j]) * first[i, j]
    later, into_later = network.weights[first.size :], gradient[first.size :]
    pull = np.float32(2 * share * penalty.squares)
    for at in range(len(later)):
        into_later[at] += pull * later[at]


@compiled
def _adam(weights: np.ndarray, moments: np.ndarray, gradient: np.ndarray, rate: float) -> None:
    """Kingma and Ba, "Adam: a method for stochastic optimization"."""
    mean, square = moments[0], moments[1]
    size = np.float32(rate)
    for at in range(len(weights)):
        mean[at] += (_ONE - _MOMENTUM) * (gradient[at] - mean[at])
        square[at] += (_ONE - _MEMORY) * (gradient[at] * gradient[at] + _TINY - square[at])
        moved = weights[at] - size * mean[at] / np.sqrt(square[at])
        weights[at] = moved if abs(moved) > _TINY else _TINY  # subnormal floats are very slow


def descend(
    network: Network,
    penalty: Penalty,
    inputs: np.ndarray,
    labels: np.ndarray,
    prior: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    strengths: np.ndarray,
) -> None:
    """Take a step on each row of `batches`, with that step's rate and strength of the penalty."""
    moments = np.zeros((2, len(network.weights)), np.float32)
    # Adam's means start at zero, and the rates make up for that.
    taken = np.arange(1.0, len(rates) + 1)
    rates = rates * np.sqrt(1 - _MEMORY**taken) / (1 - _MOMENTUM**taken)
    for start in range(0, len(batches), _STEPS_AT_ONCE):
        steps = (part[start : start + _STEPS_AT_ONCE] for part in (batches, rates, strengths))
        _take_steps(network, moments, penalty, inputs, labels, prior, *steps)


@compiled
def _take_steps(
    network: Network,
    moments: np.ndarray,
    penalty: Penalty,
    inputs: np.ndarray,
    labels: np.ndarray,
    prior: np.ndarray,
    batches: np.ndarray,
    rates: np.ndarray,
    strengths: np.ndarray,
) -> None:
    sizes, n_rows = network.sizes, batches.shape[1]
    values = np.empty((len(sizes), n_rows * sizes.max()), np.float32)
    slopes, gradient = np.empty_like(values), np.empty_like(network.weights)
    batch, truth = _table(values, ZERO, n_rows, sizes[0]), np.empty(n_rows, np.int64)
    for step in range(len(batches)):
        for i in range(n_rows):
            row = batches[step, i]
            truth[i] = labels[row]
            for j in range(sizes[0]):
                batch[i, j] = inputs[row, j]
        logits = forward(network, values, slopes, n_rows)
        random = _to_residuals(logits, truth, prior, network.noise[0])
        network.noise[0] += 0.3 * (max(random, _LEAST_NOISE) - network.noise[0])
        _backward(network, values, slopes, n_rows, gradient)
        _penalise(network, penalty, strengths[step], gradient)
        _adam(network.weights, moments, gradient, rates[step])
