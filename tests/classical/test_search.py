import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from bayesbound import classical
from bayesbound.classical import search, spanning
from bayesbound.classical.sample import read_sample

N = 700


def blobs(rng, d, gap, count=7):
    return rng.normal(size=(N, d)) + gap * rng.normal(size=(count, d))[rng.integers(count, size=N)]


SHAPES = {
    "plain": lambda rng, d: rng.normal(size=(N, d)),
    "far from zero": lambda rng, d: rng.normal(size=(N, d)) + 1e9,
    "grid": lambda rng, d: rng.integers(3, size=(N, d)).astype(float),
    "copies": lambda rng, d: rng.normal(size=(90, d))[rng.integers(90, size=N)],
    "sorted": lambda rng, d: np.sort(rng.normal(size=(N, d)), axis=0),
    "clusters": lambda rng, d: blobs(rng, d, 20, count=25),
    "clusters past float32": lambda rng, d: blobs(rng, d, 1e6),
    "an outlier": lambda rng, d: np.vstack([rng.normal(size=(N - 1, d)), np.full(d, 1e30)]),
    "mixed scales": lambda rng, d: rng.normal(size=(N, d)) * np.geomspace(1e-4, 1e4, d),
}


def brute_knn(X, y, k):
    distances = cdist(X, X, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    radius = np.sort(distances, axis=1)[:, [k - 1]]
    classes = y[:, None] == np.unique(y)
    inside, rim = (distances < radius) @ (1 * classes), (distances == radius) @ (1 * classes)
    votes = inside * rim.sum(1)[:, None] + rim * (k - inside.sum(1))[:, None]
    leaders = votes == votes.max(1)[:, None]
    return 1 - ((leaders & classes).sum(1) / leaders.sum(1)).mean()


@pytest.fixture(params=[1, 3], ids=["one thread", "three threads"])
def threads(request, monkeypatch):
    monkeypatch.setattr(search, "cpu_count", lambda: request.param)
    monkeypatch.setattr(search, "_POINTS_PER_THREAD", 1)


@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_knn_equals_brute_force(shape, d, threads):
    rng = np.random.default_rng(d)
    X, y = SHAPES[shape](rng, d), rng.integers(3, size=N)
    for k in (1, 4, 41):
        assert classical.knn(X, y, k).upper == pytest.approx(brute_knn(X, y, k), abs=1e-12)


@pytest.mark.parametrize("pairwise_parts", [2, 700])
@pytest.mark.parametrize("d", [1, 2, 9])
@pytest.mark.parametrize("shape", SHAPES)
def test_tree_equals_brute_force(shape, d, pairwise_parts, threads, monkeypatch):
    monkeypatch.setattr(search, "_PAIRWISE_PARTS", pairwise_parts)
    points = read_sample(SHAPES[shape](np.random.default_rng(d), d), np.arange(N) % 2).points
    distances = cdist(points, points, "sqeuclidean")
    # With ties settled by position the tree is unique.
    a, b = np.triu_indices(len(points), 1)
    ranks = np.zeros_like(distances)
    ranks[a, b] = 1 + np.argsort(np.argsort(distances[a, b], kind="stable"))
    expected = sorted(zip(*minimum_spanning_tree(ranks).nonzero(), strict=True))
    assert sorted(zip(*spanning.spanning_tree(points), strict=True)) == expected


def test_wide_float32_rows_and_long_lists():
    rng = np.random.default_rng(0)
    X, y = rng.normal(50, size=(900, 200)).astype(np.float32), rng.integers(2, size=900)
    for k in (3, 400, 899):
        assert classical.knn(X, y, k).upper == pytest.approx(brute_knn(X, y, k), abs=1e-12)


@given(st.integers(0, 10**6), st.integers(2, 40), st.sampled_from([1, 3, 7]), st.integers(1, 39))
def test_small_tied_samples(seed, n, d, k):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(2, size=(n, d)), np.append([0, 1], rng.integers(3, size=n - 2))
    k = min(k, n - 1)
    assert classical.knn(X, y, k).upper == pytest.approx(brute_knn(X, y, k), abs=1e-12)
    order = rng.permutation(n)
    assert classical.mst(X[order], -y[order]).upper == pytest.approx(classical.mst(X, y).upper)


def test_every_point_ties_with_every_other():
    y = np.arange(150) < 50
    assert classical.knn(np.eye(150), y, 1).upper == pytest.approx(1 / 3)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 7)), rng.integers(2, size=200)
    for method in (classical.knn, classical.mst):
        assert method(X * scale, y).upper == method(X, y).upper


def test_memory_is_linear_in_rows():
    def peak(n):
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(n, 14)), rng.integers(2, size=n)
        tracemalloc.start()
        classical.knn(X, y, 5), classical.mst(X, y)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak(100)  # loads the compiled code
    assert peak(8_000) < 5 * peak(2_000)
