from dataclasses import replace

import numpy as np
import pytest

import bayesbound as bb
from bayesbound.critics.panel import built_in
from bayesbound.critics.protocol import Critic
from bayesbound.engine import pruning
from bayesbound.engine.run import Run
from bayesbound.engine.settings import Settings
from bayesbound.errors import NumericalWarning
from bayesbound.io.files import read_table
from bayesbound.plans.dealing import deal
from bayesbound.plans.plan import N_BLOCKS
from bayesbound.table.dataset import build_dataset
from bayesbound.targets.classes import Classes
from bayesbound.targets.numbers import MEDIAN, Numbers
from bayesbound.targets.protocol import Labelled

TWO_CLASSES = Classes((0, 1))


@pytest.fixture
def chain_of(monkeypatch):
    """Deal a table into blocks, and give the chain's predictions as a function of its labels."""
    monkeypatch.setitem(pruning._FEWEST_ROWS_EARLY, "default", 10)

    def prepare(by_class=False, critics=None, task="classes", gap=0, **options):
        X, y = bb.problems.get("mixed-table").sample(400)
        X = np.column_stack([X, np.random.default_rng(0).integers(150, size=400).astype(str)])
        X[:, -1] = "level " + X[:, -1]
        y = y if task == "classes" else y + np.random.default_rng(0).normal(size=400)
        dataset = replace(build_dataset(X, y, task=task, independent=True, **options), gap=gap)
        blocks = deal(dataset, 0, by_class=by_class)
        settings = Settings(critics=critics or "default,lookup", jobs=1)

        def chain(labels):
            run = Run._fit(dataset, settings, replace(blocks, labels=labels))
            assert not run.notes
            return run.record.chain.values

        return blocks, chain

    return prepare


def first_row_moved(blocks, chain, first_changed):
    """Flip every label from one row on, and return the first row whose prediction changes."""
    changed = blocks.labels.copy()
    changed[first_changed:] = 1 - changed[first_changed:]
    moved = np.flatnonzero((chain(blocks.labels) != chain(changed)).any(axis=1))
    return blocks.edges[1] + moved[0] if len(moved) else len(changed)


@pytest.mark.parametrize(
    ("first_changed", "next_refit"), [(160, 168), (167, 168), (168, 180), (239, 240), (240, 248)]
)
def test_a_label_reaches_the_chain_only_after_its_row_is_scored(
    chain_of, first_changed, next_refit
):
    assert first_row_moved(*chain_of(), first_changed) == next_refit


def test_the_labels_of_the_last_stretch_never_reach_the_chain(chain_of):
    assert first_row_moved(*chain_of(), 360) == 400


@pytest.mark.parametrize("block", [2, 3, 4])
def test_a_block_dealt_by_class_is_scored_without_any_of_its_labels(chain_of, block):
    blocks, chain = chain_of(by_class=True)
    assert first_row_moved(blocks, chain, blocks.edges[block]) == blocks.edges[block + 1]


def test_a_resting_critic_speaks_from_rows_before_its_block(chain_of, monkeypatch):
    monkeypatch.setattr("bayesbound.engine.chain._drop_idle", lambda *_: ["trees"])
    blocks, chain = chain_of(critics="trees", by_class=True)
    flipped = np.where(np.arange(400) < blocks.edges[3], blocks.labels, 1 - blocks.labels)
    third = slice(*(blocks.edges[3:5] - blocks.edges[1]))
    said = chain(blocks.labels)[third]

    np.testing.assert_array_equal(chain(flipped)[third], said)
    assert (said.argmax(axis=1) == blocks.labels[blocks.span(3)]).mean() > 0.6


def test_no_label_reaches_another_row_of_its_group(chain_of):
    blocks, chain = chain_of(groups=np.random.default_rng(0).integers(60, size=400))
    moved = first_row_moved(blocks, chain, blocks.edges[2])

    assert blocks.edges[2] < moved < blocks.edges[3]
    assert blocks.units[moved] > blocks.units[moved - 1]


@pytest.mark.parametrize("by_class", [False, True])
def test_blocks_are_even_and_keep_groups_whole(by_class):
    rng = np.random.default_rng(0)
    groups = rng.integers(100, size=1_000)
    dataset = build_dataset(rng.normal(size=(1_000, 2)), groups < 20, groups=groups)
    blocks = deal(dataset, 0, by_class=by_class)

    members = [set(groups[blocks.rows[blocks.span(b)]]) for b in range(N_BLOCKS)]
    assert [len(m) for m in members] == [20] * N_BLOCKS
    assert len(set.union(*members)) == 100
    assert blocks.weights.sum() == pytest.approx(100)
    if by_class:
        assert [sum(g < 20 for g in m) for m in members] == [4] * N_BLOCKS


def test_a_number_reaches_the_chain_only_after_its_row_is_scored(chain_of):
    assert first_row_moved(*chain_of(task="numbers"), 167) == 168


@pytest.mark.parametrize(("first_changed", "first_moved"), [(229, 240), (230, 320)])
def test_in_time_order_no_label_crosses_the_gap(chain_of, first_changed, first_moved):
    blocks, chain = chain_of(critics="linear", time=np.arange(400.0), gap=10)
    assert first_row_moved(blocks, chain, first_changed) == first_moved


def test_in_a_panel_rows_are_predicted_from_earlier_rows_of_other_groups():
    rng = np.random.default_rng(0)
    groups, times = np.arange(1_000) % 50, np.arange(1_000) // 50
    X, y = rng.normal(size=(1_000, 2)), rng.integers(2, size=1_000)
    plan = deal(build_dataset(X, y, groups=groups, time=times), 0)
    pairings = plan.pairings(np.arange(plan.edges[3]), plan.block(3))

    assert sorted(np.concatenate([tested for _, tested in pairings])) == plan.block(3).tolist()
    for teachers, tested in ((plan.rows[a], plan.rows[b]) for a, b in pairings):
        assert len(teachers) > 300
        assert times[teachers].max() < times[tested].min()
        assert not set(groups[teachers]) & set(groups[tested])


def test_a_refit_keeps_the_plan_and_a_light_one_gives_up_the_proof():
    X, y = bb.problems.get("fukunaga-i-i").sample(400)
    run = Run.fit(build_dataset(X, y), Settings(critics="lda"))
    full, light = run.refit(without=["1"]), run.refit(light=True)

    np.testing.assert_array_equal(full.plan.rows, run.plan.rows)
    misfits = [TWO_CLASSES.misfit(r.record.crossed.values, run.plan[:]) for r in (run, full)]
    assert misfits[0] < 0.35 < 0.65 < misfits[1]
    assert (full.record.provable, light.record.provable) == (True, False)


def test_a_bug_in_a_built_in_critic_is_not_a_note(monkeypatch):
    def broken(task):
        raise ZeroDivisionError

    monkeypatch.setattr("bayesbound.engine.run.panel_for", lambda *_: [Critic("ours", broken)])
    with pytest.raises(ZeroDivisionError):
        bb.estimate(*bb.problems.get("xor").sample(100))


def test_a_numerical_breakdown_warns_and_the_run_goes_on(monkeypatch):
    critics = [built_in("lda"), Critic("ours", lambda task: np.linalg.cholesky([[-1.0]]))]
    monkeypatch.setattr("bayesbound.engine.run.panel_for", lambda *_: critics)
    with pytest.warns(NumericalWarning, match="ours"):
        result = bb.estimate(*bb.problems.get("twonorm").sample(300))
    assert result.achieved < 0.06
    assert '"ours" was dropped' in result.notes[-1]


def test_the_kernel_survives_texts_that_are_nearly_alike(data_dir):
    result = bb.estimate(read_table(data_dir / "text/sms-spam.tsv"), "first", critics="kernel")
    assert result.achieved < 0.03


def test_pool_of_numbers_recovers_the_weight_the_spread_and_the_median():
    rng = np.random.default_rng(0)
    means, log_spreads, other = rng.normal(size=(3, 40_000)) * [[3], [0.5], [1]]
    labels = means + np.exp(log_spreads) * (rng.standard_exponential(40_000) - 1)
    unsaid = np.full(40_000, np.nan)
    evidence = {
        "timid": np.column_stack([means / 2, unsaid]),
        "wrong": np.column_stack([other, unsaid]),
        "spread": np.column_stack([unsaid, log_spreads]),
    }
    rows = Labelled(labels, np.ones(40_000))
    pool = Numbers().fit_pool(evidence, rows, rows)
    medians = pool.predict(evidence, 40_000).values[:, MEDIAN]

    assert pool.weights == pytest.approx({"timid": 2, "wrong": 0}, abs=0.03)
    assert pool.spread_weights["spread"] == pytest.approx(1, abs=0.15)
    assert np.abs(medians - means - np.exp(log_spreads) * (np.log(2) - 1)).mean() < 0.05


def test_pool_recovers_the_weight_and_the_label_noise():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(scale=5, size=40_000)
    chance = 0.8 / (1 + np.exp(-log_odds)) + 0.1
    labels = (rng.random(len(chance)) < chance).astype(int)

    def evidence(values):
        return np.column_stack([0 * values, values]).astype(np.float32)

    critics = {"timid": evidence(log_odds / 2), "wrong": evidence(rng.normal(size=len(labels)))}
    rows = Labelled(labels, np.ones(len(labels)))
    pool = TWO_CLASSES.fit_pool(critics, rows, rows)

    assert pool.weights["timid"] == pytest.approx(2, abs=0.15)
    assert 0 <= pool.weights["wrong"] < 0.05
    assert pool.noise == pytest.approx(0.2, abs=0.02)


def test_pruning_keeps_what_the_pool_needs_and_drops_the_rest():
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(3, 3_000))
    labels = (rng.random(3_000) < 1 / (1 + np.exp(-parts[0] - parts[1]))).astype(int)
    names = ("network", "kernel", "forest")
    evidence = {
        n: np.column_stack([0 * p, p]).astype("f4") for n, p in zip(names, parts, strict=True)
    }

    critics, rows = [Critic(name, None) for name in names], Labelled(labels, np.ones(3_000))
    idle = pruning.idle_critics(critics, TWO_CLASSES, evidence, rows, final=True, effort="default")

    assert [critic.name for critic in idle] == ["forest"]
