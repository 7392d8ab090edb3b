"""The certified bounds miss the truth no more often than they say, where they are tightest."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom

import bayesbound as bb
from bayesbound.confidence import binomial_upper
from bayesbound.engine.chain import fit_chain
from bayesbound.engine.fitting import Fitter
from bayesbound.engine.panel import Panel
from bayesbound.engine.run import Run, fit_seeds, panel_for, target_of
from bayesbound.engine.settings import Settings
from bayesbound.metrics.objective import Objective
from bayesbound.plans.dealing import deal
from bayesbound.studies.ceiling import figures_of
from bayesbound.table.dataset import build_dataset

RUNS = 1_000
# A bound that misses 5% of the time exceeds this in under 1% of such experiments.
MOST_MISSES = 67
assert binom.sf(MOST_MISSES, RUNS, 0.05) < 0.01

# P(value, class). Any critic learns this at once, so neither bound has slack to hide in.
JOINT = np.array([[0.50, 0.03], [0.18, 0.04], [0.05, 0.20]])
COSTS = np.array([[-0.5, 1.0], [6.0, 0.5]])
PRIORS = np.array([0.6, 0.4])


def run_on(X, y, critic, costs=None, priors=None, task="classes", folds=False, **options):
    """Do what `bb.estimate` does, without its slower extras. The seed is the default."""
    dataset = build_dataset(X, y, task=task, independent=True, **options)
    settings, by_class = Settings(critics=critic, jobs=1), priors is not None
    if folds:
        record = Run.fit(dataset, settings, by_class=by_class).record
    else:  # the bounds need only the chain
        plan = deal(dataset, settings.seed, by_class=by_class)
        fitter = Fitter(dataset.features, target_of(dataset), settings.effort, jobs=1)
        panel = Panel(fitter, plan, panel_for(dataset, plan, settings))
        chain = fit_chain(panel, fit_seeds(settings), prune=True).pooled().predictions
        record = SimpleNamespace(plan=plan, chain=chain)
    if task == "numbers":
        return record, Objective.for_numbers()
    return record, Objective.for_classes(dataset.classes, dataset.labels, costs, priors)


def bounds(record, metric):
    upper, floor = metric.upper(record.plan, record.chain, 0.95), metric.floor(record.plan, 0.95)
    return SimpleNamespace(upper=upper**metric.power, floor=floor**metric.power)


def usual_bounds(*arguments):
    record, objective = run_on(*arguments)
    return bounds(record, objective.metric())


def noise(run):
    rng = np.random.default_rng(run)
    return rng.normal(size=(300, 2)), rng.integers(2, size=300)


def draw(rng, n_rows, joint=JOINT):
    return np.divmod(rng.choice(joint.size, size=n_rows, p=joint.ravel()), joint.shape[1])


def misses(results, truth):
    return sum(r.upper < truth for r in results), sum(r.floor > truth for r in results)


def least_losses(joint):
    """Return what the true posterior loses in each metric, in closed form."""
    mass, (others, own) = joint.sum(axis=1), joint.T
    chance = own / mass
    assert (np.diff(chance) > 0).all()
    found, called = np.cumsum(own[::-1]), np.cumsum(mass[::-1])
    return {
        "accuracy": joint.min(axis=1).sum(),
        "balanced_accuracy": (joint / joint.sum(axis=0)).min(axis=1).sum() / 2,
        "auc": 1 - own @ (np.cumsum(others) - others / 2) / own.sum() / others.sum(),
        "f1": 1 - (2 * found / (called + own.sum())).max(),
        "log_loss": -(joint * np.log(joint / mass[:, None])).sum(),
        "brier": mass @ (chance * (1 - chance)),
    }


def check_bounds(runs, truths, widest):
    """Each bound must cover. One that said nothing would cover too, so it must also be near."""
    for name, truth in truths.items():
        results = [bounds(record, objective.metric(name)) for record, objective in runs]
        print(name, "misses", misses(results, truth))
        assert max(misses(results, truth)) <= MOST_MISSES, name
        assert np.mean([r.upper for r in results]) < widest * truth, name


def test_these_bounds_are_the_ones_users_get():
    X, y = noise(0)
    assert vars(usual_bounds(X, y, "lda")).items() <= vars(bb.estimate(X, y, critics="lda")).items()


def test_upper_covers_pure_noise():
    upper_misses, _ = misses([usual_bounds(*noise(run), "lda") for run in range(RUNS)], 0.5)
    print("noise misses", upper_misses)
    assert 15 <= upper_misses <= MOST_MISSES


def test_pooled_cross_validation_fails_the_same_test():
    def pooled_upper(X, y):
        fold, errors = np.arange(len(y)) % 5, 0
        for held in (fold == k for k in range(5)):
            means = np.stack([X[~held & (y == k)].mean(axis=0) for k in (0, 1)])
            nearest = ((X[held, None] - means) ** 2).sum(axis=2).argmin(axis=1)
            errors += (nearest != y[held]).sum()
        return binomial_upper(errors, len(y), 0.95)

    assert sum(pooled_upper(*noise(run)) < 0.5 for run in range(RUNS)) > MOST_MISSES


@pytest.mark.parametrize("priors", [None, PRIORS], ids=["as they come", "priors"])
def test_both_bounds_cover_discrete_features_in_every_metric(priors):
    joint = JOINT if priors is None else JOINT / JOINT.sum(axis=0) * priors
    samples = (draw(np.random.default_rng(run), 500) for run in range(RUNS))
    runs = [run_on(x, y, "lookup", None, priors) for x, y in samples]
    check_bounds(runs, least_losses(joint), widest=1.8)

    for costs in [None, COSTS] if priors is None else [None]:
        truth = bb.decision.bayes_error(joint, costs)
        cost = Objective.for_classes((0, 1), np.arange(2), costs, priors).metric()
        results = [bounds(record, cost) for record, _ in runs]
        print("costs", costs is not None, "misses", misses(results, truth))
        assert max(misses(results, truth)) <= MOST_MISSES
        spread = 1 if costs is None else np.ptp(costs)
        assert np.mean([r.upper - r.floor for r in results]) < 0.16 * spread
        assert np.mean([r.floor - cost.least for r in results]) > 0.4 * (truth - cost.least)


def grouped_sample(run):
    rng = np.random.default_rng(run)
    x, y = draw(rng, 300)
    # Easy subjects bring many rows, so a mean over rows would be far too low.
    sizes = np.where((x == 2) == y, rng.integers(1, 12, size=len(y)), 1)
    groups = np.repeat(np.arange(len(y)), sizes)
    fresh = rng.random(len(groups)) < 0.1
    x_fresh, y_fresh = draw(rng, len(groups))
    return np.where(fresh, x_fresh, x[groups]), np.where(fresh, y_fresh, y[groups]), groups


@pytest.mark.parametrize(
    ("costs", "priors"), [(None, None), (COSTS, PRIORS)], ids=["alone", "with costs and priors"]
)
def test_both_bounds_cover_groups_of_unequal_size(costs, priors):
    joint = JOINT if priors is None else JOINT / JOINT.sum(axis=0) * priors
    truth = bb.decision.bayes_error(joint, costs)
    n_estimates = 200  # these need the slower folds too
    runs = [
        run_on(x, y, "lookup", costs, priors, folds=run < n_estimates, groups=groups)
        for run, (x, y, groups) in enumerate(map(grouped_sample, range(RUNS)))
    ]
    results = [bounds(record, objective.metric()) for record, objective in runs]
    figures = [figures_of(record, objective.metric()) for record, objective in runs[:n_estimates]]

    mean = np.mean([f.estimate for f in figures])
    print("groups misses", misses(results, truth), mean / truth)
    assert max(misses(results, truth)) <= MOST_MISSES
    assert 0.9 * truth < mean < 1.05 * truth
    assert np.mean([f.floor > f.least_cost for f in figures]) > 0.9
    if costs is None:
        check_bounds(runs, least_losses(JOINT), widest=2.2)


def test_both_bounds_cover_weights_that_stress_the_hard_rows():
    weights = np.array([[1, 3], [1, 2], [3, 1]])
    samples = (draw(np.random.default_rng(run), 500) for run in range(RUNS))
    runs = [run_on(x, y, "lookup", weights=weights[x, y]) for x, y in samples]
    check_bounds(runs, least_losses(JOINT * weights / (JOINT * weights).sum()), widest=1.8)


def test_both_bounds_cover_numbers():
    """Most of the mass is at the ends of the range, where a bet on a bounded loss is tightest."""
    joint, values = np.array([[0.32, 0.03, 0.15], [0.12, 0.03, 0.35]]), np.array([10.0, 14, 20])
    gaps = np.abs(values[:, None] - values)
    means = joint @ values / joint.sum(axis=1)
    truths = {
        "rmse": np.sqrt((joint * (values - means[:, None]) ** 2).sum()),
        "mae": (joint @ gaps).min(axis=1).sum(),
        "within@1": 1 - joint.max(axis=1).sum(),
    }
    samples = (draw(np.random.default_rng(run), 500, joint) for run in range(RUNS))
    runs = [run_on(x, values[y], "lookup", task="numbers") for x, y in samples]
    check_bounds(runs, truths, widest=1.4)


def test_compare_rejects_unequal_halves_of_one_sample_no_more_than_it_should():
    def p_value(run):
        X = np.random.default_rng(run).normal(size=(400, 2))
        cut = (200, 60)[run % 2]
        return bb.compare(X[:cut], X[cut:], critics="lda", jobs=1).p_value

    p_values = np.array([p_value(run) for run in range(600)]).reshape(-1, 2)
    for level in (0.05, 0.3):
        assert ((p_values <= level).mean(axis=0) <= level).all()
    assert (p_values <= 0.3).any()
