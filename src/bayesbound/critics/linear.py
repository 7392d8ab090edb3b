"""Ridge regression, logistic for classes: on the dense columns, and on very many or sparse ones."""

import numpy as np
from scipy import sparse

from bayesbound.critics.forms import Columns, Layers
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.screening import bands, indicators
from bayesbound.critics.solving import minimise, usual_curvature
from bayesbound.critics.warping import warped
from bayesbound.targets.losses import SquaredLoss

_MOST_WEIGHTS = 2_000_000
_MOST_ROWS = 100_000
_PATH_ROWS = 5_000
_MOST_SCORES = 2_000_000


def _fit_dense(task: Task) -> Layers:
    task = task.latest(min(_MOST_ROWS, _MOST_SCORES // task.loss.n_outputs))
    dense = task.design.dense
    mean = task.weights @ dense / len(task)
    centred = dense - mean
    if isinstance(task.loss, SquaredLoss):
        weights, offset = _least_squares(centred, task), task.start()
    else:
        # In the principal axes a diagonal preconditioner is nearly exact.
        axes = np.linalg.eigh(centred.T @ centred)[1]
        weights, offset = _ridge_path(centred @ axes, task, 100.0 / 5.0 ** np.arange(5), _PATH_ROWS)
        weights = axes @ weights
    return Layers(Columns(np.arange(len(mean))), (weights,), (offset - mean @ weights,))


def _least_squares(centred: np.ndarray, task: Task) -> np.ndarray:
    """Choose the penalty in closed form.

    Golub, Heath and Wahba, "Generalized cross-validation as a method for choosing a good ridge
    parameter".
    """
    root = np.sqrt(task.weights, dtype=np.float64)
    inputs, labels = centred * root[:, None], (task.labels - task.start()) * root
    strengths, axes = np.linalg.eigh(inputs.T @ inputs)
    strengths, moments = np.maximum(strengths, 0), labels @ inputs @ axes
    inverses = 1 / (strengths + len(task) * np.logspace(-7, 2, 28)[:, None])
    squares = labels @ labels - (inverses * (2 - strengths * inverses)) @ moments**2
    freedom = np.maximum(len(task) - 1 - 1.2 * inverses @ strengths, 1e-9)
    best = np.argmin(np.maximum(squares, 1e-9) / freedom**2)
    return (axes @ (inverses[best] * moments))[:, None].astype(np.float32)


def _fit_wide(task: Task) -> Layers:
    wide = task.design.dense if task.design.wide is None else task.design.wide
    most = _MOST_WEIGHTS // task.loss.n_outputs
    if isinstance(wide, np.ndarray):
        columns = np.arange(min(wide.shape[1], most))
        scale = np.full(len(columns), len(columns) ** -0.5, dtype=np.float32)
    else:
        uses = np.bincount(wide.indices, minlength=wide.shape[1])
        columns = np.sort(np.argsort(-uses, kind="stable")[:most])
        scale = _contrast(wide[:, columns], bands(task.labels, task.loss))
    strongest = 25.0 if isinstance(task.loss, SquaredLoss) else 1.0
    penalties = strongest / 5.0 ** np.arange(5 if strongest > 1 else 4)
    weights, offset = _ridge_path(wide[:, columns] * scale, task, penalties, len(task))
    inputs = Columns(columns, wide=task.design.wide is not None)
    return Layers(inputs, (scale[:, None] * weights,), (offset,))


def _contrast(counts: sparse.csr_array, groups: np.ndarray) -> np.ndarray:
    """Weigh each column by how unevenly the groups use it.

    After Wang and Manning, "Baselines and bigrams: simple, good sentiment and topic
    classification".
    """
    uses = (counts != 0).T @ indicators(groups)
    rates = np.log((uses + 1) / (uses + 1).sum(axis=0))
    return (0.25 + np.ptp(rates, axis=1)).astype(np.float32)


def _ridge_path(
    inputs: np.ndarray | sparse.csr_array, task: Task, penalties: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Loosen the penalty while held-out rows among the first `most` gain, then refit on all."""
    if not isinstance(inputs, np.ndarray):
        inputs = sparse.csr_array(inputs)
    offset = task.start()
    squares = np.append((inputs * inputs).sum(axis=0), len(task))[:, None]
    penalised = np.append(np.ones(inputs.shape[1]), 0)[:, None]

    def fit(first: Task, penalty: float, start: np.ndarray) -> np.ndarray:
        rows = inputs[: len(first)]
        curvature = squares * usual_curvature(task) * len(first) / len(task)
        unit = ((curvature + penalty) ** -0.5).astype(np.float32)
        shrink = (penalty * penalised * unit**2).astype(np.float32)
        return unit * minimise(
            first,
            lambda w: rows @ (unit[:-1] * w[:-1]) + unit[-1] * w[-1],
            lambda gradient: unit * np.vstack([rows.T @ gradient, gradient.sum(axis=0)]),
            lambda w: shrink * w,
            offset,
            start / unit,
            iterations=30,
        )

    def search(start: np.ndarray) -> tuple[float, np.ndarray]:
        train, held = task.rows(slice(most)).split()
        checked = inputs[:most][-len(held) :]
        best = np.inf, penalties[0], start
        for penalty in penalties:
            weights = fit(train, penalty, best[2])
            loss = held.total_loss(checked @ weights[:-1] + weights[-1] + offset)
            if loss >= best[0]:
                break
            best = loss, float(penalty), weights
        return best[1:]

    zeros = np.zeros((len(squares), len(offset)), dtype=np.float32)
    penalty, start = (task.advice["penalty"], zeros) if "penalty" in task.advice else search(zeros)
    task.choices["penalty"] = penalty
    weights = fit(task, penalty, start)
    return weights[:-1], weights[-1] + offset


LINEAR = Critic("linear", _fit_dense, cheap=True, description="linear model")
WARPED = Critic(
    "warped",
    warped(_fit_dense),
    cheap=True,
    fits=(SquaredLoss,),
    description="linear model of the label on a scale such as the log",
)
WIDE = Critic("wide", warped(_fit_wide), description="linear model on n-grams or very many columns")
