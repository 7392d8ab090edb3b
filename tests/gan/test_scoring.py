from functools import partial

import numpy as np
import pytest

import bayesbound as bb
from bayesbound import InputError, gan
from bayesbound.nn.pixels import as_bytes


def test_a_set_against_itself_scores_zero(bars):
    images, _ = bars(100)
    result = gan.score(images, images)
    assert result.distance == 0
    assert result.bayes_error == 0.5
    assert result.real_sizes == (50, 50)
    assert "random convolutional network" in str(result)


def test_a_dropped_class_shows_in_every_figure(bars):
    """Half of the real images are of a kind never generated, so the Bayes error is 1/4."""
    real, labels = bars(800, (8, 8))
    fresh, fresh_labels = bars(800, (8, 8), seed=1)
    alike = gan.score(fresh[:400], real, labels=labels, samples=400)
    halved = gan.score(fresh[fresh_labels == 0], real, labels=labels, samples=400)

    standard_error = 0.5 / np.sqrt(400)
    assert alike.bayes_error == pytest.approx(0.5, abs=4 * standard_error)
    assert halved.bayes_error == pytest.approx(0.25, abs=4 * standard_error)
    assert halved.distance > 10 * max(alike.distance, halved.real_distance)
    assert halved.class_shares["1"] < 0.02
    assert "classifier" in halved.features


def test_a_dropped_mode_is_found_without_labels(bars):
    real, (fresh, labels) = bars(800)[0], bars(800, seed=1)
    alike = gan.score(fresh[:400], real, samples=400).coverage
    halved = gan.score(fresh[labels == 0], real, samples=400).coverage

    assert alike.dropped_modes == 0
    assert (alike.precision, alike.recall) == pytest.approx((alike.real_recall,) * 2, abs=0.1)
    assert halved.dropped_share == pytest.approx(0.5, abs=0.15)
    assert halved.precision == pytest.approx(alike.real_recall, abs=0.1)
    assert halved.recall == pytest.approx(alike.real_recall / 2, abs=0.1)


def test_the_certificate_bounds_a_known_bayes_error(bars, monkeypatch):
    monkeypatch.setattr(bb, "compare", partial(bb.compare, critics="paper-cnn", effort="quick"))
    real, (fresh, labels) = bars(400, (8, 8))[0], bars(400, (8, 8), seed=1)
    result = gan.score(fresh[labels == 0], real, samples=200, certify=True)
    assert 0.25 <= result.certificate.upper < 0.45
    assert result.certificate.p_value < 0.01
    assert "Certified" in str(result)


def test_a_run_is_scored_on_the_images_it_held_out(bars, tmp_path):
    images, labels = bars()
    run = gan.train(images, tmp_path, labels=labels, epochs=1, width=4)
    assert vars(run.best.score).items() <= vars(gan.score(tmp_path, images, labels=labels)).items()
    assert run.best.score.n_reference == 10
    assert gan.score(tmp_path, images).n_reference == 10
    assert gan.score(tmp_path, bars(seed=1)[0]).n_reference == 70


def test_sets_of_other_shapes_are_refused(bars):
    with pytest.raises(InputError, match="one size"):
        gan.score(bars(shape=(16, 16))[0], bars()[0])


@pytest.mark.parametrize(("black", "white"), [(0, 1), (-1, 1), (0, 255), (-0.42, 2.82), (0, 4095)])
def test_floats_in_any_usual_range_give_the_same_bytes(black, white):
    levels = np.arange(256, dtype=np.uint8).reshape(1, 16, 16, 1)
    converted, notes = as_bytes((black + levels / 255 * (white - black)).astype(np.float32))
    assert np.array_equal(converted, levels)
    assert f"{white:g} as white" in notes[0]
