import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.datasets import load_digits
from sklearn.utils.estimator_checks import check_estimator
from torch import nn

from bayesbound import InputError, NeuralBoundClassifier
from bayesbound.nn.hardware import seeded

GRID = np.linspace(-2, 4, 601)[:, None]


def gaussians(n, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    return rng.normal(2.0 * y)[:, None], np.array(["no", "yes"])[y]


def threshold(model):
    return GRID[model.predict(GRID) == "yes"].min()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_follows_scikit_learns_conventions():
    check_estimator(NeuralBoundClassifier(epochs=20))


@pytest.mark.parametrize("form", ["simplex", "paper"])
def test_held_out_bound_approaches_the_bayes_error(form):
    X, y = gaussians(8000)
    fresh = gaussians(40_000, seed=1)
    model = NeuralBoundClassifier(form=form, epochs=6, learning_rate=0.05).fit(X, y, fresh)
    assert model.bound_ == pytest.approx(ndtr(-1), abs=4 * 0.37 / 200)
    assert model.history_["held_out_error"][-1] == pytest.approx(1 - model.score(*fresh), abs=1e-3)
    assert [len(curve) for curve in model.history_.values()] == [6, 6, 6]


def test_only_the_training_bound_falls_on_noise():
    rng = np.random.default_rng(0)
    model = NeuralBoundClassifier(validation_fraction=0.5)
    model.fit(rng.normal(size=(600, 40)), rng.integers(2, size=600))
    assert model.history_["training_bound"][-1] < 0.25
    assert model.bound_ == pytest.approx(0.5, abs=0.1)
    assert model.predict_proba(rng.normal(size=(50, 40))) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    ("options", "share", "best"),
    [
        ({"costs": {"yes": {"no": 5}, "no": {"yes": 1}}}, 0.5, 1 - np.log(5) / 2),
        ({"priors": "balanced"}, 0.1, 1.0),
        ({}, 0.1, 1 + np.log(9) / 2),
    ],
)
def test_costs_and_priors_move_the_threshold_to_the_bayes_rule(options, share, best):
    model = NeuralBoundClassifier(epochs=5, **options).fit(*gaussians(8000, share))
    assert threshold(model) == pytest.approx(best, abs=0.3)


def test_trains_a_copy_of_any_module():
    with seeded(0):
        module = nn.Sequential(nn.Embedding(6, 4), nn.Flatten(), nn.Dropout(0.1), nn.Linear(8, 2))
    before = module[0].weight.clone()
    X = np.random.default_rng(0).integers(6, size=(400, 2))
    first, again = (NeuralBoundClassifier(module).fit(X, X[:, 0] % 2) for _ in range(2))
    assert first.score(X, X[:, 0] % 2) == 1
    assert first.history_ == again.history_
    assert module[0].weight.equal(before)


def test_images_get_the_papers_network():
    digits = load_digits(n_class=3)
    model = NeuralBoundClassifier(epochs=12, batch_size=64).fit(digits.images, digits.target)
    assert type(model.module_[1]).__name__ == "PaperCNN"
    assert model.history_["held_out_error"][-1] < 0.05


def test_a_module_of_the_wrong_width_is_refused():
    with pytest.raises(InputError, match="2 classes in the paper form need 1"):
        NeuralBoundClassifier(nn.Linear(1, 2), form="paper").fit(*gaussians(50))
