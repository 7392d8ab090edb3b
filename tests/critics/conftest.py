import numpy as np
import pytest

from bayesbound.critics.encoding import Encoder
from bayesbound.critics.protocol import Task
from bayesbound.table.features import Features
from bayesbound.targets.losses import LogLoss, SquaredLoss


def _prepare(X, y, n_train, weights=None, effort="default", ordered=False):
    """Return a task on the first rows, and the design of the rest. Float labels are numbers."""
    if not isinstance(X, Features):
        X = Features(np.asarray(X, float), np.empty((len(X), 0), np.int32))
    labels = y[:n_train]
    loss = SquaredLoss() if y.dtype.kind == "f" else LogLoss(int(labels.max()) + 1, ordered)
    labels = labels.astype(np.float32 if y.dtype.kind == "f" else np.int64)
    weights = np.ones(n_train) if weights is None else weights[:n_train]
    weights = (weights / weights.mean()).astype(np.float32)
    encoder, design = Encoder.fit(X.take(slice(n_train)), labels, weights, loss)
    task = Task(design, labels, weights, loss, effort, seed=0)
    return task, encoder.design(X.take(slice(n_train, None)))


@pytest.fixture(scope="session")
def prepare():
    return _prepare
