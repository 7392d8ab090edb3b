import json
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayesbound as bb
from bayesbound.engine import budget, fitting
from bayesbound.engine.settings import Settings
from bayesbound.plans.dealing import deal
from bayesbound.table.dataset import build_dataset


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    y = np.arange(30_000) >= 15_000
    return rng.normal(size=(30_000, 2)) + 2 * y[:, None] * [1, 0], y


def test_a_sample_is_uniform_and_keeps_groups_whole(data):
    groups = np.arange(30_000) // 10
    result = bb.estimate(*data, groups=groups, max_rows=5_000, critics="lda")
    used = ~np.isnan(result.posterior[:, 0])

    assert (result.n_rows, result.n_groups, used.sum()) == (5_000, 500, 5_000)
    assert set(np.bincount(groups, used)) == {0, 10}
    assert data[1][used].mean() == pytest.approx(0.5, abs=0.07)


def test_a_sample_of_parquet_files_keeps_the_row_numbers(cli, data, tmp_path):
    frame = pd.DataFrame(data[0], columns=["a", "b"]).assign(id=np.arange(30_000) + 1, y=data[1])
    (tmp_path / "parts").mkdir()
    for k in range(3):
        part = frame[10_000 * k : 10_000 * (k + 1)]
        part.to_parquet(tmp_path / "parts" / f"{k}.parquet", row_group_size=1_000, index=False)
    options = ("-t", "y", "--max-rows", 2_000, "--critics", "lda", "--rows", tmp_path / "rows.csv")
    result = json.loads(cli("estimate", tmp_path / "parts", "--json", *options).out)
    rows = pd.read_csv(tmp_path / "rows.csv")

    assert result["n_rows_read"] == 2_000
    assert result["baseline"] == pytest.approx(0.5, abs=0.03)
    np.testing.assert_array_equal(rows["row"], rows["id"])


def test_a_job_too_large_for_memory_is_told_what_would_fit(data, monkeypatch):
    monkeypatch.setattr(budget.psutil, "virtual_memory", lambda: SimpleNamespace(available=2e6))
    with pytest.raises(bb.InputError, match="would fit") as refusal:
        bb.estimate(*data, critics="lda")
    rows = int(re.search(r"max_rows=(\d+)", str(refusal.value))[1])
    assert bb.estimate(*data, critics="lda", max_rows=rows).n_rows == rows


def test_a_containers_limit_counts_as_the_memory_there_is(data, monkeypatch, tmp_path):
    (tmp_path / "unlimited").write_text("max\n")
    (tmp_path / "limited").write_text("1000000\n")
    monkeypatch.setattr(budget, "_CONTAINER_LIMITS", [tmp_path / "unlimited", tmp_path / "none"])
    assert budget.free_memory() > 1e7
    monkeypatch.setattr(budget, "_CONTAINER_LIMITS", [tmp_path / "limited"])
    with pytest.raises(bb.InputError, match=r"0\.0 GB is free"):
        bb.estimate(*data, critics="lda")


@pytest.mark.parametrize("seconds", [12, 60])
def test_a_time_limit_sizes_the_sample_from_rows_that_are_never_scored(data, seconds, monkeypatch):
    """The clock is simulated: a run takes a second for each 1,000 rows."""
    tried = []
    monkeypatch.setattr(budget.Run, "fit", lambda trial, _: tried.extend(trial.rows))
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: len(tried) / 1_000))
    dataset = build_dataset(*data)
    sample = budget.within_time(dataset, Settings(critics="lda"), seconds, by_class=False)
    blocks = deal(sample, 0, by_class=False)

    assert min(seconds, 30) / 2 < (len(tried) + len(sample.rows)) / 1_000 <= seconds
    assert (sample is dataset) == (seconds == 60)
    assert not set(tried) & set(blocks.rows[blocks.span(1, 4)])


def test_a_time_limit_allows_for_the_audits_refit(data, monkeypatch):
    tried = []
    monkeypatch.setattr(budget.Run, "fit", lambda trial, _: tried.extend(trial.rows))
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: len(tried) / 1_000))
    dataset = build_dataset(np.column_stack([np.arange(len(data[1])), data[0]]), data[1])
    sample = budget.within_time(dataset, Settings(critics="lda"), 12, by_class=False)

    assert len(sample.doubts) == 1
    assert 6 < (len(tried) + 2 * len(sample.rows)) / 1_000 <= 12


def test_encoding_in_parts_changes_nothing(monkeypatch):
    X, y = bb.problems.get("mixed-table").sample(400)
    whole = bb.estimate(X, y, critics="lda,stumps")
    monkeypatch.setattr(fitting, "_ROWS_AT_ONCE", 33)
    np.testing.assert_allclose(
        bb.estimate(X, y, critics="lda,stumps").posterior, whole.posterior, atol=1e-3
    )


def test_folds_are_not_refitted_once_the_chain_has_all_the_rows_a_fit_takes(data, monkeypatch):
    taught, fit = [], fitting.Fitter.fit

    def record(self, splits, *rest):
        taught.extend(splits)
        return fit(self, splits, *rest)

    monkeypatch.setattr(fitting.Fitter, "fit", record)
    monkeypatch.setitem(fitting.MOST_TRAINING_ROWS, "default", 12_000)
    result = bb.estimate(*data, critics="lda")

    assert len(taught) == 5
    assert not any(set(split.train) & set(split.test) for split in taught)
    assert result.achieved == pytest.approx(0.159, abs=0.01)
