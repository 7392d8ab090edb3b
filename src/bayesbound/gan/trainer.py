"""Training a GAN into a folder, epoch by epoch."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bayesbound.errors import InputError
from bayesbound.gan.coverage import RARE
from bayesbound.gan.game import Game
from bayesbound.gan.judge import Judge
from bayesbound.gan.pixels import PixelFormat, Source, load_images, save_grid
from bayesbound.gan.run import (
    CHECKPOINT,
    GRIDS,
    HISTORY,
    Epoch,
    Run,
    load_run,
    restore,
    save_run,
    write_history,
)
from bayesbound.gan.sampling import draw
from bayesbound.gan.settings import Settings, check_range
from bayesbound.nn.hardware import choose_device
from bayesbound.nn.pixels import as_bytes
from bayesbound.wording import counted, listed

_LARGEST_SIDE = 64
_GRID_SIZE = 100
_ENOUGH_STEPS = 3000
_DEFAULT_EPOCHS = (15, 300)  # the least and the most


def fingerprint(images: np.ndarray, labels: np.ndarray | None) -> str:
    """Identify uint8 images and their labels. Without labels, it is a prefix of that with them."""
    digest = hashlib.sha256(np.ascontiguousarray(images).data)
    digest.update(repr(images.shape).encode())
    if labels is None:
        return digest.hexdigest()
    return digest.hexdigest() + hashlib.sha256("\0".join(labels.astype(str)).encode()).hexdigest()


def train(
    images: Source,
    out: str | Path,
    *,
    labels: Source | None = None,
    size: int | None = None,
    epochs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    device: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
    on_epoch: Callable[[Run], None] = lambda run: None,
    **choices: Any,
) -> Run:
    """Train a GAN on `images`, keeping its checkpoint, history and sample grids in `out`.

    Args:
        images: an array, a folder of pictures, or a .npy, .npz or IDX file; up to 64 pixels a side.
        labels: one class an image. They serve only the scoring, never the GAN.
        size: resize images read from a path to this many pixels a side.
        epochs: passes over the images in all. The default is 15, or more for a small set.
        resume: continue the run in `out`, with its settings, or start one if there is none.
        overwrite: replace the run in `out`.
        progress: called with the share of the work done.
        on_epoch: called with the run so far, once each epoch is safely stored.
        choices: fields of `Settings`.
    """
    out = Path(out)
    choices = {name: value for name, value in choices.items() if value is not None}
    if "features" in choices:
        choices["features"] = str(choices["features"])
    earlier = _earlier_run(out, images, resume, overwrite)
    settings = _settings(choices, earlier)
    if epochs is not None:
        check_range("number of epochs", epochs, len(earlier.history) or 1 if earlier else 1, 10**6)
    hardware = choose_device(device)

    found, layout = load_images(images, labels, size)
    real, notes = as_bytes(found.images)
    pixels = PixelFormat.of(real, layout)
    if max(pixels.height, pixels.width) > _LARGEST_SIDE:
        raise InputError(
            f"The images are {pixels.height}x{pixels.width} and the networks take at most "
            f"{_LARGEST_SIDE} pixels a side; resize them, as with --size {_LARGEST_SIDE}."
        )
    identity = fingerprint(real, found.labels)
    if earlier and earlier.fingerprint != identity:
        raise InputError(
            f"The run in {out} trained on other images or labels; give the same ones, at the "
            "same size, or choose another folder."
        )
    judge = judge_for(real, found.labels, settings, hardware)
    if resume and not earlier:
        notes.append(f"{out} held no run to resume, so a new one was started.")

    settings = settings.suited_to(len(judge.training), pixels)
    usual = default_epochs(len(judge.training), settings)
    run = earlier or Run(
        folder=out, settings=settings, pixels=pixels, fingerprint=identity, epochs=usual
    )
    if overwrite:
        for file in _files_of_a_run(out):
            file.unlink()
    run = advance(replace(run, epochs=epochs or run.epochs), judge, progress, on_epoch)
    return replace(run, notes=(*found.notes, *notes, *_remarks(run)))


def default_epochs(n_images: int, settings: Settings) -> int:
    """Return how many passes over `n_images` training images a run makes unless told."""
    per_epoch = max(1, n_images // settings.batch_size)
    return int(np.clip(math.ceil(_ENOUGH_STEPS / per_epoch), *_DEFAULT_EPOCHS))


def judge_for(
    images: np.ndarray, labels: np.ndarray | None, settings: Settings, device: torch.device
) -> Judge:
    """Hold images out and build the features, as every run with these settings does."""
    features, samples = settings.features, settings.samples
    return Judge(images, labels, hold_out=True, features=features, samples=samples, device=device)


def advance(
    run: Run,
    judge: Judge,
    progress: Callable[[float], None] = lambda share: None,
    on_epoch: Callable[[Run], None] = lambda run: None,
) -> Run:
    """Play the epochs that `run` lacks on the judge's training images, storing each."""
    game = Game(judge.training, run.pixels, run.settings, judge.device)
    best = {name: t.clone() for name, t in game.average.state_dict(prefix="best.").items()}
    state = game.state() | best
    if run.history:
        restore(run, state)
    (run.folder / GRIDS).mkdir(parents=True, exist_ok=True)
    for half_written in run.folder.glob(f".[0-9]*.{CHECKPOINT}"):  # left by a kill
        half_written.unlink()
    save_run(run, state)
    write_history(run)

    while len(run.history) < run.epochs and not run.diverged:
        number, start = len(run.history) + 1, time.perf_counter()
        loss = game.play_epoch(number, part_of(progress, number, run.epochs))
        game.settle_average()
        seconds = time.perf_counter() - start
        if not math.isfinite(loss) or not all(t.isfinite().all() for t in state.values()):
            restore(run, state)
            run = replace(run, diverged=True)
            save_run(run, state)
            break
        generated = draw(game.average, max(_GRID_SIZE, len(judge.known)), seed=0)
        score = judge(generated[: len(judge.known)])
        epoch = Epoch(
            number=number,
            steps=int(game.steps),
            seconds=seconds,
            discriminator_loss=loss,
            score=score,
        )
        run = replace(run, history=(*run.history, epoch))
        if run.best is epoch:
            for name, tensor in game.average.state_dict(prefix="best.").items():
                best[name].copy_(tensor)
        save_grid(generated[:_GRID_SIZE], run.pixels.peak, run.grid(number))
        save_run(run, state)
        write_history(run)
        on_epoch(run)
    return run


def part_of(progress: Callable[[float], None], part: int, parts: int) -> Callable[[float], None]:
    """Return the progress function of one among equal parts, counted from 1."""
    return lambda share: progress((part - 1 + share) / parts)


def _files_of_a_run(out: Path) -> list[Path]:
    own = [*(out / GRIDS).glob("epoch-[0-9]*.png"), out / HISTORY, out / CHECKPOINT]
    return [file for file in own if file.exists()]


def _earlier_run(out: Path, images: Source, resume: bool, overwrite: bool) -> Run | None:
    """Check that `out` may be written, and return the run to continue, if any."""
    if resume and overwrite:
        raise InputError("--resume and --overwrite contradict each other; give one of them.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give a folder for the run.")
    if isinstance(images, str | Path) and out.resolve().is_relative_to(Path(images).resolve()):
        raise InputError(
            f"{out} is inside {images}, where its samples would be read as training images; "
            "choose a folder outside it."
        )
    if resume and (out / CHECKPOINT).exists():
        return load_run(out)
    if not overwrite and (taken := _files_of_a_run(out)):
        if (out / CHECKPOINT).exists():
            raise InputError(f"{out} already holds a run; add --resume or --overwrite.")
        raise InputError(f"{taken[0]} exists; choose another folder, or add --overwrite.")
    return None


def _settings(choices: dict[str, Any], earlier: Run | None) -> Settings:
    if earlier is None:
        return Settings(**choices)
    asked = replace(earlier.settings, **choices)
    for name in choices:
        if (kept := getattr(earlier.settings, name)) != getattr(asked, name):
            raise InputError(
                f"The run in {earlier.folder} has {name.replace('_', ' ')} {kept}; leave that "
                "option out to resume it, or choose another folder."
            )
    return earlier.settings


def _remarks(run: Run) -> list[str]:
    """Say what went wrong with a finished run, if anything."""
    remarks = []
    if run.collapse:
        kept = f"Its best epoch, {run.best.number}, is kept. " if run.history else ""
        fix = "a lower learning rate" if run.settings.output_norm else "it with the output norm"
        remarks.append(f"The run collapsed: {run.collapse}. {kept}Try {fix}.")
    elif (steps := run.history[-1].steps) < _ENOUGH_STEPS / 3:
        remarks.append(
            f"The run took only {counted(steps, 'step')}, and good images need about "
            f"{_ENOUGH_STEPS:,}; resume it with more epochs."
        )
    else:
        score = run.best.score
        real = score.real_class_shares
        if rare := [
            name for name, share in score.class_shares.items() if share < RARE * real[name]
        ]:
            remarks.append(f"The generator rarely or never draws {listed(rare)}.")
    return remarks
