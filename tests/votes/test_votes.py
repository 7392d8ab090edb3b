import dataclasses

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesbound as bb
from bayesbound.confidence import binomial_lower, binomial_upper
from bayesbound.votes.errors import held_out_errors, mean_lower, mean_upper, plug_in_errors


@given(st.lists(st.integers(0, 4), min_size=2, max_size=5).filter(any))
def test_held_out_error_scores_each_vote_against_the_rest(counts):
    counts = np.array(counts)
    credit = 0
    for k, count in enumerate(counts):
        rest = counts - (np.arange(len(counts)) == k)
        credit += count * (rest[k] == rest.max()) / (rest == rest.max()).sum()
    assert held_out_errors(counts[None])[0] == pytest.approx(1 - credit / counts.sum())


@pytest.mark.parametrize("errors", [0, 1, 17, 40])
def test_limits_are_exact_for_losses_of_zero_or_one(errors):
    losses = 1.0 * (np.arange(40) < errors)
    assert mean_upper(losses, 0.9) == pytest.approx(binomial_upper(errors, 40, 0.9))
    assert mean_lower(losses, 0.9) == pytest.approx(binomial_lower(errors, 40, 0.9))


# Each law is a few equally likely kinds of item. In the last two, one side of the bracket is tight.
LAWS = {
    "spread": [[p, 1 - p] for p in np.linspace(0.02, 0.98, 25)],
    "nearly unanimous": [[0.99, 0.01], [0.02, 0.98]],
    "three classes": [[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4]],
    "rare doubt": [[0.5, 0.5]] + [[1, 0]] * 30,
    "sure or hopeless": [[0.5, 0.5], [1, 0]],
}


@pytest.mark.parametrize("n", [30, 1_000])
@pytest.mark.parametrize("law", LAWS)
def test_interval_holds_the_truth_and_is_no_wider_than_it_must_be(law, n):
    rng, kinds, runs = np.random.default_rng(n), np.array(LAWS[law]), 300
    truth, held = 1 - kinds.max(axis=1).mean(), 0
    for _ in range(runs):
        counts = rng.multinomial(3, kinds[rng.integers(len(kinds), size=n)])
        result = bb.from_votes(counts)
        held += result.lower <= truth <= result.upper
        noise = 1.96 * (plug_in_errors(counts).std() + held_out_errors(counts).std()) / n**0.5
        # An item unlike all those seen turns up at a rate of about 3 / n.
        assert result.upper - result.lower <= result.held_out - result.plug_in + noise + 4 / n
    assert held / runs >= 0.95 - 2 * np.sqrt(0.05 * 0.95 / runs)


def test_items_count_equally_whatever_their_votes():
    result = bb.from_votes([[1, 1], [100, 0], [0, 0], [1, 0], [6, 2]])
    assert (result.estimate, result.n_rows) == (0.75 / 4, 4)
    assert result.votes_per_item == (1, 5.0, 100)
    assert len(result.notes) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.estimate = 0


@pytest.mark.parametrize(
    "shares", [[[0.9, 0.1], [0.255, 0.745]], [0.1, 0.745], [[90, 10], [25.5, 74.5]]]
)
def test_probabilities(shares):
    result = bb.from_votes(shares)
    assert result.estimate == pytest.approx(0.1775)
    assert result.held_out is None


@pytest.mark.parametrize(
    "merge",
    [
        {"pet": ["cat", "dog"], "other": "rest"},
        [["cat", "dog"], ["car", "bus"]],
        ["CAT,dog", "rest"],
    ],
)
def test_merging(merge):
    frame = pd.DataFrame([[4, 4, 1, 1], [0, 0, 5, 5]], columns=["cat", "dog", "car", "bus"])
    result = bb.from_votes(frame, merge=merge)
    assert (result.estimate, len(result.classes)) == (pytest.approx(0.1), 2)


@pytest.mark.parametrize("classes", [2, 3])
def test_calibration_undoes_overconfidence(classes):
    rng = np.random.default_rng(0)
    posterior = rng.dirichlet(np.ones(classes), size=3_000)
    labels = rng.multinomial(1, posterior).argmax(axis=1)
    sharp = posterior**3 / (posterior**3).sum(axis=1, keepdims=True)
    truth = 1 - sum(1 / k for k in range(1, classes + 1)) / classes
    result = bb.from_votes(sharp, hard_labels=labels)
    assert result.plug_in < truth - 0.1
    assert result.lower < truth < result.upper < result.lower + 0.05
    assert result.estimate == pytest.approx(truth, abs=0.025)
    assert bb.from_votes(sharp[::-1], hard_labels=labels[::-1]).estimate == result.estimate


def test_calibration_finds_no_signal_in_unrelated_labels():
    rng = np.random.default_rng(0)
    result = bb.from_votes(rng.random(1_000), hard_labels=rng.integers(2, size=1_000))
    assert result.lower > 0.42
    assert result.upper == 0.5


@pytest.mark.parametrize(
    ("votes", "options", "message"),
    [
        ([[1, -1], [2, 1]], {}, "Row 1 holds -1"),
        ([[1, 2], [np.nan, 1]], {}, "Row 2 holds nan"),
        ([[1, 0], [0, 1]], {}, "single vote"),
        ([[0, 0]], {}, "no votes"),
        ([], {}, "shape"),
        ([3, 4], {}, "single column"),
        ([[0.5, 0.2], [0.5, 0.5]], {}, "row 1 add up to 0.7"),
        ([[2.5, 3]], {}, "whole counts"),
        ([[1, 2]], {"confidence": 95}, "confidence"),
        ([[1, 2]], {"classes": ["a"]}, "one different name"),
        ([[1, 2]], {"merge": [[0, 1]]}, "only one class"),
        ([[1, 2, 3]], {"merge": [[0, 1], [1, 2]]}, "two merges"),
        ([[1, 2, 3]], {"merge": "0,7"}, 'no class "7"'),
        ([[1, 2]], {"hard_labels": [5]}, "none of the classes"),
        ([[1, 2]], {"hard_labels": [1, 0]}, "2 hard labels"),
        ([[1, 2]], {"hard_labels": [1]}, "at least 20"),
    ],
)
def test_refusals(votes, options, message):
    with pytest.raises(bb.InputError, match=message):
        bb.from_votes(votes, **options)
