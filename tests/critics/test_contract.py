"""What every built-in critic promises: odd data, row weights, and plain stored forms."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bayesbound.critics import forms
from bayesbound.critics.panel import _HOMES, built_in
from bayesbound.table.features import Features
from bayesbound.targets.softmax import softmax

TABLE_CRITICS = [name for name, home in _HOMES.items() if home != "neural"]


def fitting(task):
    return [c for c in map(built_in, TABLE_CRITICS) if isinstance(task.loss, c.fits)]


def mixed(n, seed=0):
    rng = np.random.default_rng(seed)
    numbers = np.column_stack([rng.normal(size=(n, 3)), rng.lognormal(0, 2, n), rng.poisson(2, n)])
    numbers[rng.random(n) < 0.1, 2] = np.nan
    categories = rng.integers(-1, [2, 8, 90], size=(n, 3)).astype(np.int32)
    counts = sparse.csr_array(rng.poisson(0.2, size=(n, 30)).astype(np.float32))
    signal = numbers[:, 0] * (1 + numbers[:, 1]) + categories[:, 0] + 0.3 * rng.normal(size=n)
    return Features(numbers, categories, counts), signal


def labels_of(signal, kind):
    if kind == "numbers":
        return (np.exp(signal / 2) - np.exp(signal / 2).mean()) / np.exp(signal / 2).std()
    return np.searchsorted(np.quantile(signal, [0.3, 0.7]), signal)


def table(numbers, categories=0):
    return Features(numbers, np.zeros((len(numbers), categories), np.int32))


NOISE = np.random.default_rng(0).normal(size=(43, 300))
ODD = {
    "two rows": (mixed(5)[0], [0, 1]),
    "three classes of one row": (mixed(6)[0], [0, 1, 2]),
    "a last class of one row": (mixed(43)[0], [0, 1] * 19 + [0, 2]),
    "a first class of one row": (mixed(43)[0], [0] + [1] * 39),
    "nothing varies": (table(np.ones((43, 2)), 1), [0, 1] * 20),
    "no columns": (table(np.ones((43, 0))), [0, 1] * 20),
    "all missing": (table(np.full((43, 2), np.nan)), [0, 1] * 20),
    "no words": (Features.of(counts=sparse.csr_array((43, 9), dtype="f")), [0, 1] * 20),
    "more columns than rows": (table(NOISE), [0, 1] * 5),
    "huge copies of the label": (table(1e300 * np.tile([[0.0], [1]], (22, 2))), [0, 1] * 20),
    "a class for each row": (table(NOISE[:, :2]), list(range(40))),
}


@pytest.mark.parametrize("kind", ["classes", "numbers", "no spread", "zero weights"])
@pytest.mark.parametrize("case", ODD)
def test_odd_data_gets_finite_scores(prepare, case, kind):
    features, y = ODD[case][0], np.array(ODD[case][1])
    labels = {"numbers": (y - y.mean()) / y.std(), "no spread": 0.0 * y}.get(kind, y)
    weights = 1.0 * (np.arange(len(y)) % 3 == 0) if kind == "zero weights" else None
    task, test = prepare(features, labels, len(y), weights, effort="quick")
    for critic in fitting(task):
        scores = critic.fit(task).scores(test)
        assert scores.shape == (len(test), task.loss.n_outputs), critic.name
        assert np.isfinite(scores).all(), critic.name


@settings(max_examples=15, deadline=None)
@given(st.integers(2, 150), st.integers(1, 20), st.integers(1, 19), st.integers(0, 99))
def test_any_shape_gets_finite_scores_on_advice_from_another(prepare, n, width, n_classes, seed):
    """A fold can have other classes and columns than the fit that advises it."""
    rng = np.random.default_rng(seed)

    def task_of(n, width, n_classes):
        X = rng.normal(size=(n + 7, width)).round(rng.integers(3))
        y = X[:, 0] if n_classes == 1 else np.argsort(X[:n, 0]).argsort() * min(n_classes, n) // n
        return prepare(X, y, n, effort="quick")

    adviser = task_of(200, 6, min(n_classes, 3))[0]
    task, test = task_of(n, width, n_classes)
    for critic in fitting(task):
        critic.fit(earlier := adviser.advised(None))
        for advice in (None, earlier.choices):
            assert np.isfinite(critic.fit(task.advised(advice)).scores(test)).all(), critic.name


def test_advice_skips_the_search_and_loses_little(prepare):
    features, signal = mixed(4_000)
    y = labels_of(signal, "classes")
    task, test = prepare(features, y, 1_000)
    losses = {}
    for critic in fitting(task):
        searched = critic.fit(earlier := task.advised(None))
        if earlier.choices:
            models = searched, critic.fit(task.advised(earlier.choices))
            chances = [softmax(m.scores(test))[np.arange(3_000), y[1_000:]] for m in models]
            losses[critic.name] = -np.log(chances).mean(axis=1)
    assert {"trees", "network", "kernel", "linear", "mixture"} <= set(losses)
    for name, (searched, advised) in losses.items():
        assert advised < 1.1 * searched, name


def assert_plain(value):
    if dataclasses.is_dataclass(value):
        assert getattr(forms, type(value).__name__) is type(value)
        assert value.__dataclass_params__.frozen
        value = tuple(vars(value).values())
    if isinstance(value, tuple):
        for part in value:
            assert_plain(part)
    elif isinstance(value, np.ndarray):
        assert value.dtype.kind in "biuf"
    else:
        assert type(value) in (int, float, bool, str, type(None))


@pytest.mark.parametrize("kind", ["classes", "numbers"])
def test_models_are_plain_repeatable_and_score_a_row_alike_in_any_batch(prepare, kind):
    features, signal = mixed(700)
    task, test = prepare(features, labels_of(signal, kind), 400, effort="quick")
    for critic in fitting(task):
        model = critic.fit(task)
        assert_plain(model)
        scores = model.scores(test)
        np.testing.assert_array_equal(critic.fit(task).scores(test), scores, critic.name)
        for rows in (slice(0, 1), slice(299, 300), slice(7, 140)):
            alone = model.scores(test.rows(rows))
            np.testing.assert_allclose(alone, scores[rows], atol=1e-5, err_msg=critic.name)


@pytest.mark.parametrize("dtype", [int, float])
def test_weights_move_the_answer(prepare, dtype):
    """With weights of 3 to 1, labels that are equally common have a weighted mean of 0.75."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=4_100)
    X = rng.integers(2, size=(len(y), 2))
    y = np.where(X[:, 0], 1 - y, y)
    weights = np.where(y == X[:, 0], 3.0, 1.0)
    task, test = prepare(X, y.astype(dtype), 4_000, weights, effort="quick")
    for critic in fitting(task):
        if not critic.spread:
            scores = critic.fit(task).scores(test)
            means = scores[:, 0] if dtype is float else softmax(scores)[:, 1]
            gap = means[X[4_000:, 0] == 1].mean() - means[X[4_000:, 0] == 0].mean()
            assert gap == pytest.approx(0.5, abs=0.15), critic.name


@pytest.mark.parametrize(
    "odd",
    [
        {"values": np.zeros((1, 2, 1), np.float32)},
        {"roots": np.array([np.nan])},
        {"nodes": np.array([[0, 1, 0, 0, 0]], np.int64)},
    ],
)
def test_trees_from_a_file_must_have_the_usual_arrays(odd):
    nodes, values = np.array([[0, 1, 0, 0, 0]], np.int32), np.zeros((1, 2), np.float32)
    with pytest.raises(ValueError, match="wrong kind"):
        dataclasses.replace(forms.Trees(nodes, np.zeros(1, np.int32), values), **odd)


def test_advice_from_far_more_rows_still_grows_a_tree(prepare):
    task = prepare(NOISE[:, :3], np.arange(43) % 2, 40)[0]
    trees = built_in("trees").fit
    assert len(trees(task.advised({trees: (6, 100_000)})).parts[0].roots) > 0


def test_trees_from_a_file_cannot_point_outside_their_arrays():
    nodes = np.array([[0, 0, 3, 1, 0], [0, 1, 0, 1, 0]], np.int32)
    with pytest.raises(ValueError, match="outside"):
        forms.Trees(nodes, np.zeros(1, np.int32), np.zeros((1, 1), np.float32))
