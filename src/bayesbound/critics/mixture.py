"""A Gaussian mixture for each class.

After Hastie and Tibshirani, "Discriminant analysis by Gaussian mixtures". Components share one
covariance, or each has its own, drawn towards the shared one.
"""

import numpy as np

from bayesbound.critics.forms import Gaussians, Mixture
from bayesbound.critics.gaussian import gaussians, shrunk_covariance
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.screening import indicators, telling_columns
from bayesbound.targets.losses import LogLoss
from bayesbound.targets.softmax import softmax

_MOST_ROWS = 12_000
_MOST_COLUMNS = 32
_MOST_COMPONENTS = 128
_ROWS_A_COMPONENT = 15
_FEW_COLUMNS = 12


def _fit(task: Task) -> Mixture:
    columns = np.arange(max(task.design.n_numbers, 1))  # indicators are nothing like Gaussians
    if len(columns) > _FEW_COLUMNS:
        telling = telling_columns(task, _MOST_COLUMNS)
        columns = telling[telling < len(columns)] if telling[0] < len(columns) else telling
    task, rng = task.latest(_MOST_ROWS), np.random.default_rng(task.seed)
    if "components" in task.advice:
        size, tied = task.advice["components"]
        parts, owners = _started(task, columns, size, rng)
    else:
        size, tied, parts, owners = _search(task, columns, rng)
    task.choices["components"] = size, tied
    return Mixture(_refine(parts, owners, task, tied, steps=6), owners)


def _search(
    task: Task, columns: np.ndarray, rng: np.random.Generator
) -> tuple[int, bool, Gaussians, np.ndarray]:
    """Choose how many components a class has, and whether they share a covariance."""
    train, held = task.split()
    blind = held.total_loss(np.tile(task.start(), (len(held), 1)))
    most = min(_MOST_COMPONENTS, len(train) / _ROWS_A_COMPONENT) / task.loss.n_outputs
    tried: list[tuple[float, int, bool, Gaussians, np.ndarray]] = []
    for size in (size for size in (2, 4, 8, 16, 32) if size <= max(most, 2)):
        shared, owners = _started(train, columns, size, rng)
        for tied, parts in ((True, shared), (False, _refine(shared, owners, train, False, 3))):
            loss = held.total_loss(Mixture(parts, owners).scores(held.design))
            tried.append((loss, size, tied, parts, owners))
        # Fine structure shows only past some size, so go on while nothing has been gained.
        loss, best_size, *_ = min(tried, key=lambda trial: trial[0])
        if best_size < size and (loss < 0.9 * blind or len(columns) > 4):
            break
    return min(tried, key=lambda trial: trial[0])[1:]


def _started(
    task: Task, columns: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[Gaussians, np.ndarray]:
    """Return components that share a covariance, and the class that owns each."""
    values = task.design.dense[:, columns]
    shares, owners = _clusters(values, task.labels, task.loss.n_outputs, size, rng)
    return _refine(_maximise(task, shares, columns, True), owners, task, True, steps=6), owners


def _clusters(
    values: np.ndarray, labels: np.ndarray, n_classes: int, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split each class around far-apart rows (Arthur and Vassilvitskii, "k-means++")."""
    assigned = np.zeros(len(labels), dtype=np.int64)
    owners: list[int] = []
    for k in np.unique(labels):
        members = np.flatnonzero(labels == k)
        own, nearest = values[members], np.full(len(members), 1e30)
        for _ in range(int(np.clip(len(members) // _ROWS_A_COMPONENT, 1, size))):
            drawn = np.searchsorted(np.cumsum(nearest), rng.random(3) * nearest.sum() * 0.999999)
            distances = ((own - own[drawn, None]) ** 2).sum(axis=2)
            distance = distances[np.minimum(distances, nearest).sum(axis=1).argmin()]
            assigned[members[distance < nearest]] = len(owners)
            nearest = np.minimum(nearest, distance)
            owners.append(k)
    return indicators(assigned, len(owners)), indicators(np.array(owners), n_classes)


def _refine(parts: Gaussians, owners: np.ndarray, task: Task, tied: bool, steps: int) -> Gaussians:
    """Take steps of expectation-maximisation, in which rows join only their own class's parts."""
    barred = (owners.T[task.labels] - 1) * np.float32(1e6)
    for _ in range(steps):
        parts = _maximise(task, softmax(parts.scores(task.design) + barred), parts.columns, tied)
    return parts


def _maximise(task: Task, shares: np.ndarray, columns: np.ndarray, tied: bool) -> Gaussians:
    values, shares = task.design.dense.take(columns, axis=1), shares * task.weights[:, None]
    sizes = shares.sum(axis=0) + 1e-3
    means = shares.T @ values / sizes[:, None]
    scatter = (values.T * task.weights) @ values - (means.T * sizes) @ means
    covariances = shrunk_covariance(scatter, len(values))[None]
    if not tied:
        own = np.empty((len(sizes), len(columns), len(columns)), np.float32)
        for scatter, share in zip(own, np.ascontiguousarray(shares.T), strict=True):
            members = (share > 1e-4).nonzero()[0]
            rows = values.take(members, axis=0)
            np.matmul(rows.T * share.take(members), rows, out=scatter)
        own -= sizes[:, None, None] * means[:, :, None] * means[:, None, :]
        borrowed = 2.0 * len(columns)
        covariances = (own + borrowed * covariances) / (sizes + borrowed)[:, None, None]
    return gaussians(columns, means, covariances, np.log(sizes))


MIXTURE = Critic("mixture", _fit, fits=(LogLoss,), description="Gaussian mixtures")
