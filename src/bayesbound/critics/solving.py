"""Minimising a loss over scores that are linear in the weights."""

from collections import deque
from collections.abc import Callable

import numpy as np

from bayesbound.critics.protocol import Task
from bayesbound.targets.losses import SquaredLoss

Operator = Callable[[np.ndarray], np.ndarray]

_MEMORY = 6
_MOST_RETREATS = 8
_LEAST_GAIN = 2e-5  # of the objective, for another step to be tried


def dispersion(task: Task, scores: np.ndarray) -> float:
    """Return what the loss must be divided by to be a negative log likelihood."""
    if isinstance(task.loss, SquaredLoss):
        return 2 * task.total_loss(scores) / len(task) + 1e-6
    return 1.0


def usual_curvature(task: Task) -> float:
    """Return about how sharply a row's loss curves in each output, once it is fitted."""
    return 1.0 if isinstance(task.loss, SquaredLoss) else 0.5 / task.loss.n_outputs


def useful_outputs(table: np.ndarray) -> np.ndarray:
    """Drop the second of two classes' columns, which only mirrors the first."""
    return table[:, :1] if table.shape[1] == 2 else table


def minimise(
    task: Task,
    forward: Operator,
    backward: Operator,
    shrink: Operator,
    offset: np.ndarray,
    start: np.ndarray,
    iterations: int,
) -> np.ndarray:
    """Minimise the task's total loss at the scores `offset + forward(W)`, plus W . shrink(W) / 2.

    All three are linear, and `backward` is the transpose of `forward`. Callers precondition
    through them.
    """
    # Two classes' weights mirror each other, so one column stands for both, at half the cost.
    mirrored = start.shape[1] == 2
    signs = (
        np.float32(2**0.5) * (2 * task.labels[:, None] - 1).astype(np.float32) if mirrored else 0
    )
    margins = signs * np.float32((offset[-1] - offset[0]) * 0.5**0.5)

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        if mirrored:
            odds = np.exp(np.minimum(-margins - signs * forward(weights), np.float32(40)))
            losses, gradient = (
                np.log1p(odds[:, 0]),
                -signs * (odds / (1 + odds) + np.float32(1e-12)),
            )
        else:
            losses, gradient = task.loss.losses_and_gradient(offset + forward(weights), task.labels)
        pull = shrink(weights)
        value = np.vdot(weights, pull) / 2 + (losses * task.weights).sum(dtype=np.float64)
        return float(value), backward(gradient * task.weights[:, None]) + pull

    mirror = np.array([[-1, 1]], np.float32) * np.float32(0.5**0.5)
    start = (start @ mirror.T if mirrored else start).astype(np.float32)
    best = _descend(objective, start, iterations)
    return best @ mirror if mirrored else best


def _descend(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]], point: np.ndarray, iterations: int
) -> np.ndarray:
    """Liu and Nocedal, "On the limited memory BFGS method for large scale optimization".

    The objective is convex, with a curvature of about 1, so a full step nearly always serves.
    """
    value, slopes = objective(point)
    past: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    scale = 0.5
    for _ in range(iterations):
        step, shares = -slopes, []
        for moved, bent, curvature in reversed(past):
            shares.append(float(np.vdot(moved, step)) / curvature)
            step -= shares[-1] * bent
        step *= scale
        for moved, bent, curvature in past:
            step += (shares.pop() - float(np.vdot(bent, step)) / curvature) * moved
        for _ in range(_MOST_RETREATS):
            new_value, new_slopes = objective(point + step)
            if new_value <= value + 1e-4 * float(np.vdot(step, slopes)):
                break
            step *= 0.3
        else:
            break
        bent, gain = new_slopes - slopes, value - new_value
        point, value, slopes = point + step, new_value, new_slopes
        if gain <= _LEAST_GAIN * max(value, 1):
            break
        if (curvature := float(np.vdot(step, bent))) > 0:
            past.append((step, bent, curvature))
            scale = curvature / float(np.vdot(bent, bent))
    return point
