import itertools
import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

from bayesbound import InputError, gan
from bayesbound.gan.game import Game
from bayesbound.gan.pixels import PixelFormat

SMALL = {"width": 4, "batch_size": 16, "features": "random", "device": "cpu"}
CHECKPOINT = "checkpoint.safetensors"


def assert_same_run(first, second):
    a, b = (load_file(folder / CHECKPOINT) for folder in (first, second))
    assert a.keys() == b.keys()
    assert all(torch.equal(a[name], b[name]) for name in a)
    a, b = ([epoch.score for epoch in gan.load_run(f).history] for f in (first, second))
    assert a == b


@pytest.fixture(scope="module")
def unbroken(bars, tmp_path_factory):
    return gan.train(bars()[0], tmp_path_factory.mktemp("run"), epochs=3, seed=5, **SMALL)


@pytest.mark.parametrize("objective", ["bayes", "minimax", "non-saturating"])
def test_every_objective_learns(tmp_path, objective):
    """Two halves of opposite brightness: only their joint distribution tells them from noise."""
    level = np.random.default_rng(0).uniform(0.2, 0.8, (4000, 1, 1))
    images = np.concatenate([np.tile(level, (1, 4, 8)), np.tile(1 - level, (1, 4, 8))], axis=1)
    gan.train(images, tmp_path, epochs=1, objective=objective, samples=100, **SMALL | {"width": 8})
    samples = gan.sample(tmp_path, 500) / 255
    top, bottom = samples[:, :4].mean((1, 2)), samples[:, 4:].mean((1, 2))
    assert np.corrcoef(top, bottom)[0, 1] < -0.95
    assert top.mean() == pytest.approx(0.5, abs=0.08)
    assert top.std() == pytest.approx(level.std(), rel=0.25)


def test_a_run_leaves_a_grid_and_a_row_an_epoch(unbroken):
    assert gan.load_run(unbroken.folder) == replace(unbroken, notes=())
    assert len((unbroken.folder / "history.csv").read_text().splitlines()) == 4
    corner = np.asarray(Image.open(unbroken.grid(3)))[:12, :12]
    assert np.array_equal(corner, gan.sample(unbroken.folder, 1, last=True, device="cpu")[0])
    assert "only 9 steps" in unbroken.notes[-1]


@pytest.mark.parametrize("calls", [0, 1])
def test_resuming_after_ctrl_c_ends_like_an_unbroken_run(bars, unbroken, tmp_path, calls):
    counter = itertools.count()

    def interrupt(share):
        if next(counter) == calls:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gan.train(bars()[0], tmp_path, epochs=3, seed=5, progress=interrupt, **SMALL)
    assert len(gan.load_run(tmp_path).history) == calls
    gan.train(bars()[0], tmp_path, resume=True, device="cpu")
    assert_same_run(tmp_path, unbroken.folder)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_resuming_after_a_kill_while_saving(bars, unbroken, tmp_path):
    np.save(tmp_path / "bars.npy", bars()[0])
    script = f"""
import os, pathlib, signal, sys, torch
from bayesbound import gan
def die_half_way(path, content):
    with path.open("wb") as file:
        file.write(content[: len(content) // 2])
    os.kill(os.getpid(), signal.SIGKILL)
def arm(run):
    pathlib.Path.write_bytes = die_half_way
torch.set_num_threads({torch.get_num_threads()})
gan.train(sys.argv[1], sys.argv[2], epochs=3, seed=5, on_epoch=arm, **{SMALL})
"""
    paths = [tmp_path / "bars.npy", tmp_path / "run"]
    assert subprocess.run([sys.executable, "-c", script, *paths]).returncode == -signal.SIGKILL
    gan.train(*paths, resume=True, device="cpu")
    assert_same_run(paths[1], unbroken.folder)
    assert not list(paths[1].glob(".*"))


def test_augmented_smooth_runs_resume_with_their_settings(bars, tmp_path):
    options = SMALL | {"augment": True, "smooth": True}
    gan.train(bars()[0], tmp_path / "whole", epochs=2, **options)
    gan.train(bars()[0], tmp_path / "parts", epochs=1, **options)
    gan.train(bars()[0], tmp_path / "parts", epochs=2, resume=True, device="cpu")
    assert_same_run(tmp_path / "parts", tmp_path / "whole")
    gan.train(bars()[0], tmp_path / "plain", epochs=2, **options | {"augment": False})
    assert not np.array_equal(gan.sample(tmp_path / "plain"), gan.sample(tmp_path / "whole"))


def test_noise_holds_back_a_winning_discriminator_and_is_resumed(bars, tmp_path, monkeypatch):
    monkeypatch.setattr("bayesbound.gan.game._SETTLING_STEPS", 3)
    images = bars(150)[0]

    def run(folder, widest_gap, **options):
        monkeypatch.setattr("bayesbound.gan.game._WIDEST_GAP", widest_gap)
        done = gan.train(images, tmp_path / folder, **SMALL | {"epochs": 6} | options)
        return load_file(done.folder / CHECKPOINT)["noise"], done.history[-1].discriminator_loss

    (none, free_loss), (noise, held_loss) = run("free", 2.0), run("held", 0.5)
    assert none == 0
    assert 0.5 < noise <= 1
    assert held_loss > free_loss + 0.01
    run("parts", 0.5, epochs=2)
    run("parts", 0.5, resume=True)
    assert_same_run(tmp_path / "parts", tmp_path / "held")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
@pytest.mark.parametrize("extras", [False, True])
def test_a_replayed_step_is_the_step_itself(bars, extras):
    images = bars()[0][..., None]
    settings = gan.Settings(width=4, batch_size=16, augment=extras, smooth=extras)
    games = [Game(images, PixelFormat.of(images), settings, torch.device("cuda")) for _ in range(2)]
    games[0].record_step()
    replayed, launched = (game.play_epoch(1) for game in games)
    assert replayed == pytest.approx(launched, abs=0.02)
    assert games[0].state()["adam.0.2"] == 4  # Adam's count: recording left no step behind


def test_a_finished_run_can_be_extended(bars, unbroken, tmp_path):
    gan.train(bars()[0], tmp_path, epochs=1, seed=5, **SMALL)
    gan.train(bars()[0], tmp_path, epochs=3, resume=True, device="cpu")
    assert_same_run(tmp_path, unbroken.folder)


@pytest.mark.parametrize(
    ("seed", "options", "message"),
    [
        (0, {}, "already holds a run"),
        (0, {"resume": True, "overwrite": True}, "contradict"),
        (0, {"resume": True, "objective": "minimax"}, "has objective bayes"),
        (0, {"resume": True, "epochs": 2}, "epochs"),
        (1, {"resume": True}, "other images"),
        (0, {"overwrite": True, "objective": "wasserstein"}, "Unknown objective"),
        (0, {"overwrite": True, "features": "classifier"}, "give labels"),
        (0, {"overwrite": True, "learning_rate": float("nan")}, "learning rate"),
    ],
)
def test_a_refusal_leaves_the_run_alone(bars, unbroken, seed, options, message):
    before = (unbroken.folder / CHECKPOINT).read_bytes()
    with pytest.raises(InputError, match=message):
        gan.train(bars(seed=seed)[0], unbroken.folder, **options)
    assert (unbroken.folder / CHECKPOINT).read_bytes() == before


def test_overwriting_removes_only_the_runs_own_files(bars, tmp_path):
    gan.train(bars()[0], tmp_path, epochs=2, **SMALL)
    (tmp_path / "samples" / "mine.png").touch()
    gan.train(bars()[0], tmp_path, epochs=1, overwrite=True, **SMALL)
    assert {file.name for file in (tmp_path / "samples").iterdir()} == {"epoch-001.png", "mine.png"}


@pytest.mark.parametrize(
    ("damage", "message"),
    [(0.0, "variety"), (float("nan"), "NaN")],
)
def test_a_collapse_is_told_and_the_best_epoch_kept(bars, tmp_path, monkeypatch, damage, message):
    gan.train(bars()[0], tmp_path, epochs=1, **SMALL)
    sound = gan.sample(tmp_path, 5)

    def break_the_generator(game, epoch, progress):
        game.steps += 1000
        game.average.body[-2].weight.fill_(damage)
        game.average.body[-2].bias.fill_(5.0)
        return 0.5

    monkeypatch.setattr(Game, "play_epoch", break_the_generator)
    run = gan.train(bars()[0], tmp_path, epochs=2, resume=True)
    assert message in gan.load_run(tmp_path).collapse
    assert "collapsed" in run.notes[-1]
    assert np.array_equal(gan.sample(tmp_path, 5), sound)


def test_a_relapse_counts_as_a_collapse(unbroken):
    def ending_at(distance):
        scores = [
            replace(unbroken.best.score, distance=d, real_distance=0.5, spread=1.0)
            for d in (2.0, distance)
        ]
        history = tuple(replace(unbroken.best, steps=1000, score=score) for score in scores)
        return replace(unbroken, history=history)

    assert ending_at(3.0).collapse is None
    assert "rose from 2 to 30" in ending_at(30.0).collapse


@pytest.mark.parametrize("shape", [(9, 14), (9, 14, 1), (9, 14, 3), (3, 9, 14)])
def test_samples_take_the_training_images_shape(tmp_path, shape):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((10, *shape)))
    gan.train(tmp_path / "x.npy", tmp_path / "run", epochs=1, **SMALL)
    samples = gan.sample(tmp_path / "run", 3)
    assert (samples.shape, samples.dtype) == ((3, *shape), np.uint8)


def test_training_and_sampling_leave_the_global_generator_alone(bars, tmp_path):
    before = torch.get_rng_state()
    gan.train(bars()[0], tmp_path, epochs=1, **SMALL)
    assert not np.array_equal(gan.sample(tmp_path, 2, seed=1), gan.sample(tmp_path, 2, seed=2))
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.eye(12)[None].repeat(20, 0), "all the same"),
        (np.arange(3 * 144).reshape(3, 12, 12), "only 3"),
        (np.zeros((10, 70, 70)), "--size 64"),
        (np.zeros((10, 12, 12, 7)), "7 channels"),
    ],
)
def test_unusable_images_are_refused_before_anything_is_written(tmp_path, images, message):
    with pytest.raises(InputError, match=message):
        gan.train(images, tmp_path / "run")
    assert not (tmp_path / "run").exists()
