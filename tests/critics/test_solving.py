import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from bayesbound.critics.solving import minimise
from bayesbound.targets.softmax import softmax


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_minimum_is_scikit_learns(prepare, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5)).astype(np.float32)
    y = (X @ rng.normal(size=(5, n_classes)) + rng.gumbel(size=(600, n_classes))).argmax(axis=1)
    task = prepare(X, y, 600, rng.uniform(0.2, 3, 600))[0]
    zeros, unit = np.zeros((6, n_classes), np.float32), np.float32(0.1)

    weights = unit * minimise(
        task,
        lambda w: unit * X @ w,
        lambda gradient: unit * X.T @ gradient,
        lambda w: 20 * unit**2 * w,
        zeros[0],
        zeros[1:],
        iterations=50,
    )
    # With two classes, scikit-learn penalises one column, which is the difference of our two.
    theirs = LogisticRegression(C=(1 + (n_classes == 2)) / 20, fit_intercept=False, tol=1e-8)
    theirs.fit(X, y, task.weights)
    np.testing.assert_allclose(softmax(X @ weights), theirs.predict_proba(X), atol=3e-3)
