"""The checks for subjects, near-copies and order, before any fit."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import traps
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.spatial import KDTree

import bayesbound as bb
from bayesbound.table.dataset import build_dataset
from bayesbound.table.sampling import sampled

KINDS = {
    "identifier": (traps.saved_index, traps.rising_column, traps.telling_row_names),
    "order": (traps.sensors, traps.sliding_windows),
    "near_copies": (traps.smote, traps.jitter, traps.shifted_images, traps.reposted_texts),
    "copies": (traps.oversampled_answers, traps.pasted),
    "subjects": (traps.patients, traps.unnamed_subjects, traps.subject_in_row_name),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def acted_on(dataset):
    return {doubt.kind for doubt in dataset.doubts if doubt.acted}


@pytest.mark.parametrize(
    ("kind", "make"), [(kind, make) for kind, makers in KINDS.items() for make in makers]
)
def test_each_kind_is_found_in_many_shapes(kind, make):
    for seed in range(5):
        trap = make(np.random.default_rng(seed))
        assert kind in acted_on(build_dataset(trap.X, trap.y)), seed


@pytest.mark.parametrize("name", bb.problems.names("tune"))
def test_independent_rows_raise_no_doubt_however_they_are_sorted(name):
    X, y = bb.problems.get(name).sample(500, 0)[:2]
    X, y = pd.DataFrame(X), np.asarray(y)
    plain = build_dataset(X, y)
    for order in (np.argsort(y), X.sort_values(X.columns[0]).index.to_numpy()):
        dataset = build_dataset(X.iloc[order], y[order])
        assert (plain.doubts, dataset.doubts) == ((), ())
        np.testing.assert_array_equal(dataset.labels, plain.labels)


@pytest.mark.parametrize("make", [traps.sensors, traps.smote, traps.jitter, traps.patients])
def test_the_users_word_skips_the_checks(rng, make):
    trap = make(rng)
    dataset = build_dataset(trap.X, trap.y, independent=True)
    assert (dataset.n_units, dataset.times, acted_on(dataset)) == (len(trap.y), None, set())


def test_a_dropped_subject_still_groups_the_rows(rng):
    subject = np.arange(50).repeat(6)
    table = {"x": rng.normal(size=300), "patient": subject}
    assert build_dataset(table, subject % 2, drop="patient").n_units == 50


def test_a_pasted_table_keeps_its_subjects(rng):
    subject = np.tile(np.arange(50).repeat(6), 2)
    table = {"x": np.tile(rng.normal(size=300), 2), "patient": subject}
    assert np.bincount(build_dataset(table, subject % 2).units).tolist() == [12] * 50


def test_invented_rows_are_found_in_a_class_too_big_to_search_whole(rng):
    X, y = rng.normal(size=(4_000, 5)), 1 * (np.arange(4_000) < 600)
    pick = rng.integers(600, size=2_000)
    partner = KDTree(X[:600]).query(X[pick], 6)[1][np.arange(2_000), rng.integers(1, 6, 2_000)]
    made = X[pick] + rng.random((2_000, 1)) * (X[partner] - X[pick])
    order = rng.permutation(6_000)
    dataset = build_dataset(np.r_[X, made][order], np.r_[y, np.ones(2_000, int)][order])
    kept = order[dataset.rows]
    assert (kept < 4_000).sum() > 3_950
    assert (kept >= 4_000).sum() < 100


def test_near_copies_are_linked_in_a_table_too_big_to_search_whole(rng):
    X, y = np.tile(rng.normal(size=(3_000, 6)), (3, 1)), np.tile(rng.integers(2, size=3_000), 3)
    dataset = build_dataset(X + rng.normal(0, 0.01, X.shape), y)
    assert dataset.n_units == pytest.approx(3_000, abs=30)


def test_one_tight_cluster_a_class_is_no_family_of_copies(rng):
    y = rng.integers(40, size=600)
    X = rng.normal(size=(40, 5))[y] + rng.normal(0, 0.02, (600, 5))
    assert build_dataset(X, y).n_units == 600


def test_a_rule_that_flips_halfway_is_doubted(rng):
    X = rng.normal(size=(1_500, 3))
    y = (X[:, 0] > 0) ^ (np.arange(1_500) > 750)
    assert [doubt.kind for doubt in build_dataset(X, y).doubts] == ["order"]


def test_the_gap_is_about_as_long_as_the_labels_memory(rng):
    y = rng.integers(2, size=200).repeat(20)
    times = rng.permutation(4_000)
    dataset = build_dataset({"x": rng.normal(size=4_000), "t": times}, y[times], time="t")
    assert 12 <= dataset.gap <= 60
    assert (dataset.time_name, [c.name for c in dataset.columns]) == ("t", ["x"])
    assert sampled(dataset, 1_000, 0, "as asked").gap == pytest.approx(dataset.gap / 4, abs=1)


def test_a_date_that_orders_the_rows_gives_only_its_calendar(rng):
    table = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=200, freq="7h")})
    table = table.assign(x=rng.normal(size=200))
    table.loc[:4, "at"] = pd.NaT
    dataset = build_dataset(table, rng.integers(2, size=200), time="at")
    assert np.nanmax(dataset.features.numbers) < 100
    assert len(dataset.rows) == 195
    assert "Left out 5 rows without a time." in dataset.notes


def test_time_and_subjects_combine(rng):
    table = {"x": rng.normal(size=200), "user": np.arange(200) % 40, "year": np.arange(200) // 40}
    dataset = build_dataset(table, rng.integers(2, size=200), time="year")
    assert (dataset.n_units, dataset.time_name) == (40, "year")


def test_time_false_never_orders(rng):
    X = lfilter([1], [1, -0.99], rng.normal(size=(600, 3)), axis=0)
    y = (np.arange(600) // 30) % 2
    assert build_dataset(X, y).times is not None
    assert build_dataset(X, y, time=False).times is None


def test_the_other_reading_of_a_sample_has_the_same_rows(rng):
    trap = traps.saved_index(rng)
    sample = sampled(build_dataset(trap.X, trap.y), 100, 0, "as asked")
    other = sample.doubts[0].other(sample)
    assert (sorted(other.rows), len(other.columns)) == (sorted(sample.rows), 2)


def test_rows_of_no_weight_do_not_count(rng):
    table = {"x": rng.normal(size=90), "w": np.arange(90) % 3}
    dataset = build_dataset(table, rng.integers(2, size=90), weights="w")
    assert (len(dataset.rows), len(dataset.columns)) == (60, 1)
    assert dataset.weights[dataset.rows].min() == 1


@pytest.mark.parametrize(
    ("weight", "cause"),
    [(-1.0, "negative"), (np.inf, "no finite weight"), (np.nan, "no finite"), (0.0, "Every")],
)
def test_bad_weights_are_refused(rng, weight, cause):
    with pytest.raises(bb.InputError, match=cause):
        build_dataset(rng.normal(size=(30, 2)), np.arange(30) % 2, weights=np.full(30, weight))


def test_the_audit_does_not_load_scikit_learn():
    code = (
        "import sys, numpy as np; from bayesbound.table.dataset import build_dataset; "
        "rng = np.random.default_rng(0); "
        "build_dataset(rng.normal(size=(300, 3)), rng.integers(2, size=300)); "
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@settings(max_examples=150)
@given(st.integers(0, 2**32 - 1))
def test_any_table_is_audited_or_refused_in_words(seed):
    rng = np.random.default_rng(seed)
    n = rng.choice([4, 12, 45, 130])
    makers = [
        lambda: rng.normal(size=n),
        lambda: np.sort(rng.integers(rng.choice([1, 3, 30]), size=n)),
        lambda: np.where(rng.random(n) < rng.choice([0.3, 1]), np.nan, np.arange(n)),
        lambda: np.arange(n) // rng.choice([1, 2, 3]),
        lambda: [f"S{k // 3}_{k % 3}" if rng.random() < 0.95 else None for k in range(n)],
        lambda: pd.date_range("2024-01-01", periods=n),
        lambda: np.cumsum(rng.normal(size=n)) * 1e200,
    ]
    names = rng.choice(["id", "patient", "t", "x", "year", "dose"], rng.integers(1, 5), False)
    frame = pd.DataFrame({str(name): makers[rng.integers(len(makers))]() for name in names})
    y = rng.permuted(np.arange(n) % rng.choice([2, 3]))
    y = [y, np.sort(y), np.arange(n) // 2 % 2][rng.integers(3)]
    rows = [np.arange(n), np.tile(np.arange(n), 3), rng.integers(n, size=2 * n)][rng.integers(3)]
    try:
        dataset = build_dataset(frame.iloc[rows], y[rows], task=rng.choice(["classes", "numbers"]))
    except bb.InputError:
        return
    for reading in (dataset, *(doubt.other(dataset) for doubt in dataset.doubts)):
        assert len(reading.columns)
        np.testing.assert_array_equal(reading.stand_ins[reading.rows], np.arange(len(reading.rows)))
        assert len(np.unique(reading.units)) == reading.n_units
