"""Any scikit-learn classifier as a critic."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from bayesbound.critics.protocol import Design, Task
from bayesbound.critics.screening import indicators


def probability_logits(probabilities: np.ndarray) -> np.ndarray:
    """Take logs, without letting a rash zero veto a class."""
    return np.log(probabilities + 1e-3 / probabilities.shape[1])


def raw_scores(estimator: Any, X: Any) -> np.ndarray:
    """Return uncalibrated logits, one column a class, from whatever a classifier offers."""
    if hasattr(estimator, "predict_proba"):
        return probability_logits(np.asarray(estimator.predict_proba(X), dtype=np.float64))
    if hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(X))
        return np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
    answers = np.searchsorted(estimator.classes_, estimator.predict(X))
    return indicators(answers, len(estimator.classes_))


@dataclass(frozen=True)
class External:
    """Fits clones of `estimator` on the standardised columns, or on the sparse ones."""

    estimator: Any

    def __call__(self, task: Task) -> "External":
        from sklearn.base import clone

        estimator = clone(self.estimator)
        settings = estimator.get_params()
        unseeded = [k for k, v in settings.items() if k.endswith("random_state") and v is None]
        estimator.set_params(**dict.fromkeys(unseeded, task.seed))
        return External(estimator.fit(_inputs(task.design), task.labels))

    def scores(self, design: Design) -> np.ndarray:
        return raw_scores(self.estimator, _inputs(design))


def _inputs(design: Design) -> np.ndarray | sparse.csr_matrix:
    if sparse.issparse(design.wide):
        return sparse.csr_matrix(sparse.hstack([design.wide, sparse.csr_array(design.dense)]))
    return (design.dense if design.wide is None else design.wide).copy()
