import numpy as np
import pytest

import bayesbound as bb
from bayesbound import problems


@pytest.mark.parametrize("name", problems.names())
def test_the_posterior_is_that_of_the_sampler(name):
    problem = problems.get(name)
    X, y = problem.sample(30_000, random_state=1)
    posterior = problem.posterior(X)
    assert posterior.sum(axis=1) == pytest.approx(1)

    # Under the true posterior, the surprise y - p is uncorrelated with any function of the row.
    surprise = np.eye(problem.n_classes)[y] - posterior
    bands = np.digitize(posterior, [0.05, 0.3, 0.5, 0.7, 0.95])
    numbers = [column.astype(float) for column in X.T[:25] if isinstance(column[0], float)]
    halves = [(column > np.nanmedian(column))[:, None] for column in numbers]
    for chosen in [bands == band for band in range(6)] + halves:
        spread = np.sqrt((chosen * posterior * (1 - posterior)).sum(axis=0))
        assert (np.abs((chosen * surprise).sum(axis=0)) <= 4.5 * spread + 1).all()

    least = 1 - posterior.max(axis=1)
    slack = 4 * least.std() / np.sqrt(len(y)) + 1e-3
    assert least.mean() == pytest.approx(problem.bayes_error, abs=slack)
    wrong = bb.decide(posterior) != y
    assert wrong.mean() == pytest.approx(least.mean(), abs=4 * wrong.std() / np.sqrt(len(y)))


@pytest.mark.parametrize(
    ("name", "published", "slack"),
    [
        ("fukunaga-i-i", 0.10, 0.001),
        ("fukunaga-i-4i", 0.09, 0.001),
        ("fukunaga-i-lambda", 0.019, 0.002),
        ("twonorm", 0.023, 0.0005),
        ("ringnorm", 0.013, 0.003),
        ("led", 0.26, 0.001),
        ("waveform", 0.14, 0.01),
    ],
)
def test_published_errors(name, published, slack):
    assert problems.get(name).bayes_error == pytest.approx(published, abs=slack)


def test_the_waveform_posterior_fits_breimans_own_file(data_dir):
    table = np.loadtxt(data_dir / "tabular/waveform.csv", delimiter=",", skiprows=1)
    decided = bb.decide(problems.get("waveform").posterior(table[:, :-1]))
    assert (decided != table[:, -1]).mean() == pytest.approx(0.129, abs=0.001)


@pytest.mark.parametrize("name", problems.names())
def test_a_seed_fixes_the_sample_and_one_row_is_enough(name):
    problem = problems.get(name)
    first, again, other = (repr(problem.sample(3, seed)) for seed in (5, 5, 6))
    assert first == again != other
    assert problem.posterior(problem.sample(1)[0]).shape == (1, problem.n_classes)


def test_the_halves_are_disjoint_and_each_has_text_and_missing_cells():
    tune, test = problems.names("tune"), problems.names("test")
    assert len(tune) == len(test) == len(set(problems.names())) / 2
    for name in ("mixed-table", "categories"):
        assert set(map(type, problems.get(name).sample(200)[0].flat)) == {float, str, type(None)}


def test_unknown_names_and_shapes_are_refused():
    with pytest.raises(bb.InputError, match="twonorm"):
        problems.get("two-norm")
    with pytest.raises(bb.InputError, match="tune"):
        problems.names("train")
    with pytest.raises(bb.InputError, match="20 columns"):
        problems.get("twonorm").posterior(np.zeros((3, 2)))
