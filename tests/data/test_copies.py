import numpy as np
import pytest

from bayesbound.data.dataset import build_dataset
from bayesbound.data.files import read_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def counted(X, y, **options):
    return len(build_dataset(X, y, **options).rows)


@pytest.mark.parametrize("decimals", [6, 0], ids=["fine", "whole"])
def test_an_oversampled_class_counts_once(rng, decimals):
    X, y = rng.normal(scale=5, size=(1_000, 6)).round(decimals), np.arange(1_000) < 100
    rows = np.concatenate([np.arange(1_000), rng.integers(100, size=800)])
    assert counted(X[rows], y[rows]) == 1_000
    assert counted(X[rows], y[rows], copies="keep") == 1_800


def test_pasting_shows_through_natural_repeats(rng):
    X, y = rng.integers(300, size=(1_000, 1)), rng.integers(2, size=1_000)
    assert counted(X, y) == 1_000
    assert counted(np.tile(X, (3, 1)), np.tile(y, 3)) == 1_000
    assert counted(X, y, copies="group") == len(np.unique(X))


def test_copies_are_found_with_old_or_fresh_identifiers(rng):
    X, y = rng.normal(size=(300, 3)), rng.integers(2, size=300)
    for ids in (np.tile(np.arange(300), 2), np.arange(600)):
        dataset = build_dataset(np.column_stack([np.tile(X, (2, 1)), ids]), np.tile(y, 2))
        assert (len(dataset.rows), len(dataset.identifiers)) == (300, 1)


def test_a_rule_on_few_values_repeats_naturally(rng):
    X = rng.integers(2, size=(2_000, 9))
    assert counted(X, X.sum(axis=1) % 2) == 2_000


def test_rows_with_nothing_measured_repeat_naturally(rng):
    X = rng.gamma(2, size=(1_000, 4)) * (np.arange(1_000) < 700)[:, None]
    assert counted(X, X[:, 0] > 2) == 1_000


def test_one_row_pasted_many_times_counts_once(rng):
    rows = np.concatenate([np.arange(500), np.zeros(300, int)])
    assert counted(rng.normal(size=(500, 4))[rows], rng.integers(2, size=500)[rows]) == 500


def test_copies_in_other_groups_go_and_repeats_within_a_group_stay(rng):
    X, y = rng.normal(size=(100, 3)), rng.integers(2, size=100)
    rows = np.tile(np.arange(100), 3)
    assert counted(X[rows], y[rows], groups=rows) == 300
    assert counted(X[rows], y[rows], groups=np.arange(300) // 2) == 100


@pytest.mark.parametrize(
    ("name", "target", "copies"),
    [
        ("text/sms-spam.tsv", "first", range(400, 420)),
        ("tabular/winequality-white.csv", "last", [937]),
        ("tabular/mammography.csv", "last", range(10)),
        ("tabular/fars.csv.gz", "last", [0]),
    ],
)
def test_real_files(data_dir, name, target, copies):
    table = read_table(data_dir / name)
    assert table.n_rows - counted(table, target) in copies
