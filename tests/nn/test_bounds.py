import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from bayesbound import InputError
from bayesbound.nn import BayesBoundLoss

SEEDS = st.integers(0, 2**31)


def batch(seed, n_classes, n_outputs, n=40):
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(n_classes, (n,), generator=generator)
    labels[:n_classes] = torch.arange(n_classes)
    return 3 * torch.randn(n, n_outputs, generator=generator, dtype=torch.float64), labels


def test_theorem_1_as_written():
    outputs, labels = batch(0, 2, 1)
    t = -outputs[:, 0].sigmoid() / 2
    written = 1 / 2 - (t[labels == 0].mean() - t[labels == 1].mean())
    assert BayesBoundLoss("paper")(outputs, labels) == pytest.approx(written)
    assert BayesBoundLoss("paper")(outputs[:, 0], labels) == pytest.approx(written)


def test_theorem_2_as_written():
    outputs, labels = batch(0, 3, 2)
    t1, t2 = -outputs.sigmoid().T / 3
    gain = (t1 + t2)[labels == 0].mean() + (t2 - t1)[labels == 1].mean() - t2[labels == 2].mean()
    assert BayesBoundLoss("paper")(outputs, labels) == pytest.approx(2 / 3 - gain)


@given(SEEDS, st.integers(2, 8))
def test_theorem_3_as_written(seed, m):
    outputs, labels = batch(seed, m, m - 1)
    t = -outputs.sigmoid() / m
    gain = sum((t[:, k:].sum(1) - (t[:, k - 1] if k else 0))[labels == k].mean() for k in range(m))
    assert BayesBoundLoss("paper")(outputs, labels) == pytest.approx((m - 1) / m - gain)


@given(SEEDS, st.integers(2, 5), st.sampled_from(["simplex", "paper"]))
def test_no_critic_gets_under_the_bayes_error(seed, m, form):
    """Each of six objects appears once with each class, weighted by a random joint law."""
    joint = torch.tensor(np.random.default_rng(seed).dirichlet(np.ones(6 * m)).reshape(6, m))
    bound = BayesBoundLoss(form)
    outputs = 3 * batch(seed, m, bound.n_outputs(m), n=6)[0]
    losses = bound.per_row(outputs.repeat_interleave(m, 0), torch.arange(m).repeat(6))
    assert losses @ joint.flatten() >= 1 - joint.amax(1).sum() - 1e-12


def test_simplex_form_is_tight_at_the_bayes_rule_with_priors_and_costs():
    # Object 0 has P(x | class) = 3/4 and 1/4; object 1 has the rest.
    objects, labels = torch.tensor([0, 0, 0, 1, 0, 1, 1, 1]), torch.tensor([0] * 4 + [1] * 4)
    bound = BayesBoundLoss(priors=[0.9, 0.1], costs=[[0, 1], [10, 0]])
    rule = torch.tensor([[50.0, 0.0], [0.0, 50.0]])
    assert bound(rule[objects], labels) == pytest.approx(0.9 / 4 * 1 + 0.1 / 4 * 10)


def test_priors_matter_for_unequal_classes():
    always_first, labels = torch.tensor([[50.0, 0.0]] * 10), torch.tensor([0] * 9 + [1])
    assert BayesBoundLoss()(always_first, labels) == pytest.approx(0.1)
    assert BayesBoundLoss(priors=[1, 1])(always_first, labels) == pytest.approx(0.5)
    assert BayesBoundLoss("paper")(torch.full((10, 1), -50.0), labels) == pytest.approx(0.5)


@pytest.mark.parametrize("bound", [BayesBoundLoss("paper"), BayesBoundLoss(priors=[0.2, 0.3, 0.5])])
def test_batches_may_lack_a_class(bound):
    outputs = torch.zeros(4, bound.n_outputs(3), requires_grad=True)
    value = bound(outputs, torch.tensor([1, 1, 1, 1]))
    value.backward()
    assert value.item() == pytest.approx(1.0 if bound.form == "paper" else 2 / 3)
    assert (outputs.grad != 0).all()


def test_frequencies_make_single_row_batches_unbiased():
    outputs, labels = batch(1, 3, 3)
    priors = [0.7, 0.2, 0.1]
    weighted = BayesBoundLoss(priors=priors, frequencies=labels.bincount())
    rows = [weighted(row[None], label[None]) for row, label in zip(outputs, labels, strict=True)]
    assert np.mean(rows) == pytest.approx(BayesBoundLoss(priors=priors)(outputs, labels).item())


def test_threshold_rule_takes_the_last_class_that_crosses():
    outputs = torch.tensor([[-1.0, -2.0], [1.0, -1.0], [9.0, 0.1], [-1.0, 1.0], [0.0, 0.0]])
    assert BayesBoundLoss("paper").decide(outputs).tolist() == [0, 1, 2, 2, 0]


def test_extra_cost_columns_are_extra_actions():
    bound = BayesBoundLoss(costs=[[0, 1, 0.2], [1, 0, 0.2]])
    assert bound(torch.tensor([[0.0, 0.0, 50.0]]), torch.tensor([1])) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("options", "outputs", "labels", "cause"),
    [
        ({"form": "hinge"}, (2, 2), [0, 1], "Unknown form"),
        ({"form": "paper", "costs": [[0, 1], [1, 0]]}, (2, 1), [0, 1], "no costs"),
        ({"priors": [-1, 2]}, (2, 2), [0, 1], "non-negative"),
        ({"priors": [1, 1, 1]}, (2, 2), [0, 1], "call for 3 outputs"),
        ({}, (2, 2), [0, 2], "number the classes from 0"),
        ({"form": "paper"}, (2, 1), [-1, 1], "number the classes from 0"),
        ({}, (2, 1), [0, 1], "form='paper'"),
        ({}, (2, 2), [0.0, 1.0], "integer label"),
    ],
)
def test_misuse_is_refused(options, outputs, labels, cause):
    with pytest.raises(InputError, match=cause):
        BayesBoundLoss(**options)(torch.zeros(outputs), torch.tensor(labels))
