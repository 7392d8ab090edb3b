"""Kernel regression whose metric is learned from its own gradients.

Radhakrishnan, Beaglehole, Pandit and Belkin, "Mechanism for feature learning in neural networks
and backpropagation-free machine learning models" (recursive feature machines). A subset of the rows
serves as centres, which keeps the cost linear in the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack

from bayesbound.critics.forms import Kernel
from bayesbound.critics.forms.densities import similarity
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.screening import bands, telling_columns, telling_directions
from bayesbound.critics.solving import minimise, useful_outputs, usual_curvature
from bayesbound.critics.warping import warped
from bayesbound.targets.losses import SquaredLoss

_RIDGES = (30.0, 6.0, 1.2, 0.25, 0.05, 0.01)
_USEFUL, _NOISY = 0.97, 0.55  # shares of the loss of a constant answer
_MANY_CLASSES = 12  # these need most directions, so no metric is learned
_FEW_COLUMNS = 12
_WEAK = 0.007
_SEARCH_CENTRES = 128
_SEARCH_ROWS = 2_500
_PROBES, _OUTPUTS = 1_500, 6
_MOST_TURNED = 200
_MOST_ROWS = 30_000
_ROUNDS = {"quick": 2, "default": 4, "thorough": 8}
_CENTRES = {"quick": 400, "default": 1_000, "thorough": 3_000}


@dataclass(frozen=True)
class _Step:
    """One move on the way to a metric, and the kernel that was then best with it."""

    move: str  # a key of _STARTS, "sharpened" or "turned"
    sharpness: float = 1.0  # how far apart two rows usually are
    smooth: bool = False
    ridge: float = 0.0


@dataclass(frozen=True)
class _Recipe:
    steps: tuple[_Step, ...]
    noisy: bool
    penalty: float


def _directions(task: Task) -> np.ndarray:
    train = task.latest(_SEARCH_ROWS).split()[0]
    found = telling_directions(train.design.dense, bands(train.labels, task.loss))
    return found if found.size else _columns(task)


def _columns(task: Task, rate: float | None = None) -> np.ndarray:
    every = np.eye(task.design.dense.shape[1], dtype=np.float32)
    return every if rate is None else every[:, telling_columns(task, 64, rate)]


_STARTS: dict[str, Callable[[Task], np.ndarray]] = {
    "plain": _columns,
    "likely columns": partial(_columns, rate=0.1),
    "sure columns": partial(_columns, rate=0.001),
    "directions": _directions,
}


def _fit(task: Task) -> Kernel:
    recipe: _Recipe | None = task.advice.get("kernel")
    if recipe is None:
        best = _search(task)
        metric, steps, noisy = best.metric, best.steps, best.loss > _NOISY * best.blind_loss
    else:
        metric, steps, noisy = _retraced(task, recipe.steps), recipe.steps, recipe.noisy
    task, last, numbers = task.latest(_MOST_ROWS), steps[-1], isinstance(task.loss, SquaredLoss)
    # A small ridge means little noise, and then more centres pay.
    most = _CENTRES[task.effort] * min(1.0, (len(task) / 4_000) ** 0.5) * (0.4 if noisy else 1)
    wanted = len(task) / (2 - numbers + 4 * last.ridge)
    n_centres = int(np.clip(wanted, _SEARCH_CENTRES, max(most, 600 if numbers else 300)))
    if recipe is None:
        penalty = 1.5 * last.ridge * usual_curvature(task)
        if numbers:  # noise can be far less here, so choose again
            ridges = tuple(last.ridge * 0.25 ** np.arange(-1, 5))
            penalty = _Trial(task.latest(4 * n_centres), metric, steps, n_centres, ridges).ridge
        recipe = _Recipe(steps, noisy, penalty)
    task.choices["kernel"] = recipe
    return _solve(task, metric, last.smooth, n_centres, recipe.penalty)


def _solve(task: Task, metric: np.ndarray, smooth: bool, n_centres: int, penalty: float) -> Kernel:
    points, curvature = task.design.dense @ metric, usual_curvature(task)
    centres = _centres(points, n_centres)
    near = np.empty((len(task), len(centres)), dtype=np.float32)
    for start in range(0, len(task), 256):
        near[start : start + 256] = similarity(points[start : start + 256], centres, smooth)[0]
    mean = np.full(len(task), 1 / len(task), np.float32) @ near
    near -= mean

    # Precondition by a sample of the rows. Rudi, Carratino and Rosasco, "FALKON: an optimal large
    # scale kernel method".
    norm = np.float32(penalty) * _norm(centres, smooth)
    sample = np.ascontiguousarray(near[:: max(1, len(task) // (2 * len(centres)))])
    root = _inverse_root(
        np.float32(curvature * len(task) / len(sample)) * (sample.T @ sample) + norm
    )
    unit, offset = np.float32((curvature * len(task)) ** -0.5), task.start()
    weights = minimise(
        task,
        lambda w: near @ (root @ w[:-1]) + unit * w[-1],
        lambda gradient: np.vstack([root.T @ (near.T @ gradient), unit * gradient.sum(axis=0)]),
        lambda w: np.vstack([root.T @ (norm @ (root @ w[:-1])), 0 * w[-1]]),
        offset,
        np.zeros((len(centres) + 1, len(offset)), dtype=np.float32),
        iterations=20,
    )
    slopes = root @ weights[:-1]
    return Kernel(metric, centres, smooth, slopes, offset + unit * weights[-1] - mean @ slopes)


def _retraced(task: Task, steps: tuple[_Step, ...]) -> np.ndarray:
    """Return the metric that these steps lead to on this task's rows."""
    sample, metric = task.latest(_SEARCH_ROWS), _STARTS[steps[0].move](task)
    for step, following in pairwise(steps):
        scaled = _scaled(sample, metric, step.sharpness)
        trial = _Trial(sample, scaled, (step,), _SEARCH_CENTRES, (step.ridge,))
        metric = trial.sharpened() if following.move == "sharpened" else trial.turned()
    return _scaled(sample, metric, steps[-1].sharpness)


def _search(task: Task) -> "_Trial":
    """Choose the metric, then the kernel's shape and width, by least squares."""
    sample, every = task.latest(_SEARCH_ROWS), _columns(task)
    plain = _attempt(sample, every, (_Step("plain"),))
    learned = _learned(task, sample, plain) if task.loss.n_outputs <= _MANY_CLASSES else plain
    useful = _USEFUL * plain.blind_loss
    # A learned metric loses a pattern that is spread thinly over many columns, as in most real
    # tables of classes, so it must win clearly. Plain distances need more centres.
    classes = not isinstance(task.loss, SquaredLoss)
    if classes and plain.loss < useful and learned.loss > 0.97 * plain.loss:
        if len(every) > _FEW_COLUMNS:
            return _attempt(sample, every, (_Step("plain", 1.6, True),), 2 * _SEARCH_CENTRES)
        learned = plain
    trials, worse, (*earlier, last) = [learned], np.inf, learned.steps
    for sharpness in (0.7, 1.6, 3.6, 8.0):
        steps = (*earlier, _Step(last.move, sharpness, smooth=True))
        trials.append(_attempt(sample, learned.metric, steps))
        if worse < min(trials[-1].loss, useful):
            break
        worse = 1.01 * trials[-1].loss
    return min(trials, key=_loss)


def _learned(task: Task, sample: Task, plain: "_Trial") -> "_Trial":
    """Start from the best of a few metrics, and follow the gradients of the fit."""
    width, trials, seen = len(plain.metric), [plain], set()
    for move in ["likely columns", "sure columns", *["directions"] * (width <= _MOST_TURNED // 2)]:
        metric = _STARTS[move](task)
        if metric.shape[1] <= 0.7 * width and metric.tobytes() not in seen:
            seen.add(metric.tobytes())
            trials.append(_attempt(sample, metric, (_Step(move),)))
    useful, latest = _USEFUL * plain.blind_loss, min(trials, key=_loss)
    # Gradients never leave the directions they start in, so a narrow start must have earned it.
    latest = latest if latest.loss < useful else plain
    for _ in range(_ROUNDS[task.effort]):
        previous = latest
        latest = _attempt(sample, previous.sharpened(), (*previous.steps, _Step("sharpened")))
        trials.append(latest)
        if latest.loss > (0.99 if latest.loss < useful else 0.998) * previous.loss:
            break
    for _ in range(_ROUNDS[task.effort]):
        previous = min(trials, key=_loss)
        narrow = previous.metric.shape[1] < width and previous.metric.size <= _MOST_TURNED
        if not narrow or previous.loss > 0.99 * plain.loss:
            break
        trials.append(_attempt(sample, previous.turned(), (*previous.steps, _Step("turned"))))
        if trials[-1].loss > 0.99 * previous.loss:
            break
    return min(trials, key=_loss)


def _scaled(task: Task, metric: np.ndarray, sharpness: float) -> np.ndarray:
    spread = max(np.sqrt(2 * (metric.T @ task.design.dense.T).var(axis=1).sum()), 1e-6)
    return (metric * sharpness / spread).astype(np.float32)


def _attempt(
    task: Task, metric: np.ndarray, steps: tuple[_Step, ...], n_centres: int = _SEARCH_CENTRES
) -> "_Trial":
    return _Trial(task, _scaled(task, metric, steps[-1].sharpness), steps, n_centres)


def _loss(trial: "_Trial") -> float:
    return trial.loss


class _Trial:
    """Ridge regression with one kernel, at the strength that is best on the last rows."""

    def __init__(
        self,
        task: Task,
        metric: np.ndarray,
        steps: tuple[_Step, ...],
        n_centres: int,
        ridges: tuple[float, ...] = _RIDGES,
    ) -> None:
        self.metric, self.values, smooth = metric, task.design.dense, steps[-1].smooth
        self.cut = cut = len(task) - max(len(task) // 5, 1)
        targets = useful_outputs(task.loss.responses(task.labels))
        self.targets = targets = targets - targets[:cut].mean(axis=0)
        self.points = self.values @ metric
        self.centres = _centres(self.points[:cut], n_centres)
        self.near, self.distance = similarity(self.points, self.centres, smooth)
        self.features = features = self.near - np.full(cut, 1 / cut, "f") @ self.near[:cut]
        gram, moments = features[:cut].T @ features[:cut], features[:cut].T @ targets[:cut]
        norm = _norm(self.centres, smooth)

        self.blind_loss, self.loss = float(np.mean(targets[cut:] ** 2)), np.inf
        for ridge in ridges:
            solution = lapack.spotrs(_factor(gram + np.float32(ridge) * norm), moments)[0]
            loss = float(np.mean((features[cut:] @ solution - targets[cut:]) ** 2))
            if loss > self.loss * 1.01:
                break
            if loss < self.loss:
                self.loss, self.ridge, self.weights = loss, float(ridge), solution
        self.steps = (*steps[:-1], replace(steps[-1], ridge=self.ridge))

    def _gradients(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the fit's gradients, (outputs, rows, directions), the rows and their residuals."""
        probes = slice(max(self.cut - _PROBES, 0), self.cut)
        distance, weights = self.distance[probes], self.weights
        slopes = self.near[probes] / distance * (distance > 0.011)  # there is none at a centre
        residuals = self.targets[probes] - self.features[probes] @ weights
        if weights.shape[1] > _OUTPUTS:
            mixes = np.linalg.svd(weights, full_matrices=False)[2][:_OUTPUTS].T
            weights, residuals = weights @ mixes, residuals @ mixes
        points = self.points[probes]
        gradients = [
            slopes @ (w[:, None] * self.centres) - (slopes @ w)[:, None] * points for w in weights.T
        ]
        return np.stack(gradients), self.values[probes], residuals

    def sharpened(self) -> np.ndarray:
        """Return the root of the mean outer product of the gradients, as the next metric."""
        flat = self._gradients()[0].reshape(-1, self.metric.shape[1]).astype(np.float64)
        strengths, axes = np.linalg.eigh(self.metric @ (flat.T @ flat) @ self.metric.T)
        strengths /= max(strengths.max(), 1e-30)
        # Weak directions are mostly noise, and in numbers they would blur the distances.
        strong = strengths >= min(_WEAK, strengths.max())
        return axes[:, strong] * np.sqrt(np.maximum(strengths[strong] - _WEAK, 1e-9))

    def turned(self) -> np.ndarray:
        """Take a Gauss-Newton step on a metric of few directions.

        After Xia, Tong, Li and Zhu, "An adaptive estimation of dimension reduction space".
        """
        if self.metric.size > 4 * _MOST_TURNED:  # on other rows, the same steps can leave more
            return self.metric
        gradients, values, residuals = self._gradients()
        jacobian = values[None, :, :, None] * gradients[:, :, None, :]
        jacobian = jacobian.reshape(-1, self.metric.size).astype(np.float64)
        normal = jacobian.T @ jacobian
        normal[np.diag_indices_from(normal)] += 0.05 * normal.diagonal().mean() + 1e-9
        step = np.linalg.solve(normal, jacobian.T @ residuals.T.ravel())
        return self.metric + step.reshape(self.metric.shape)


def _centres(points: np.ndarray, count: int) -> np.ndarray:
    """Return distinct rows from all over the table."""
    order, direction = _scattered(*points.shape)
    points = points.take(order[: 4 * count], axis=0)
    return points[np.sort(np.unique((points @ direction).round(6), return_index=True)[1])[:count]]


@lru_cache(8)
def _scattered(n_rows: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    return rng.permutation(n_rows), rng.random(width)


def _norm(centres: np.ndarray, smooth: bool) -> np.ndarray:
    """Return the matrix that gives the kernel's norm of the weights."""
    # Exact distances, as the rounded tip of `similarity` could make a norm negative.
    products = (precise := centres.astype(np.float64)) @ (-2 * precise.T)
    halves = products.diagonal() / 2
    products -= halves
    products -= halves[:, None]
    squares = np.clip(products.astype(np.float32), 0, 20 if smooth else 400)
    gram = np.exp(-(squares if smooth else np.sqrt(squares)))
    np.fill_diagonal(gram, 1.003)
    return gram


def _factor(matrix: np.ndarray) -> np.ndarray:
    """Return the upper Cholesky factor, raising the diagonal if rounding has made that needful."""
    for lift in (1e-5, 1e-4, 1e-3, 1e-2):
        factor, failed = lapack.spotrf(matrix.T)
        if not failed:
            return factor
        matrix[np.diag_indices_from(matrix)] += lift * matrix.diagonal().max()
    raise np.linalg.LinAlgError("The kernel's matrix is not positive definite.")


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    """Return R with R' M R = I, for a positive definite M."""
    inverse = lapack.strtri(_factor(matrix), overwrite_c=True)[0]
    return np.where(np.abs(inverse) < 1e-12, 0, inverse)


KERNEL = Critic("kernel", warped(_fit), late_learner=True, description="kernel machine")
