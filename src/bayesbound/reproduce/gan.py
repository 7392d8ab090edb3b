"""Table 1 and Figures 7 and 8: the Bayes GAN against Goodfellow's two objectives, on MNIST."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bayesbound.errors import InputError
from bayesbound.gan.judge import Judge
from bayesbound.gan.objectives import OBJECTIVES
from bayesbound.gan.pixels import save_grid, tile
from bayesbound.gan.run import CHECKPOINT, Run, load_run
from bayesbound.gan.sampling import draw_from
from bayesbound.gan.settings import FIRST_DESIGN, Settings
from bayesbound.gan.trainer import advance, fingerprint, judge_for
from bayesbound.io.mnist import Mnist
from bayesbound.nn.hardware import choose_device
from bayesbound.outputs import atomic_path
from bayesbound.reproduce.plotting import BLUE, GREY, RED, chart, plot_epochs
from bayesbound.reproduce.tables import over_seeds, table

SAMPLES, SIDE_BY_SIDE, CURVES = FIGURES = ("gan-samples.png", "figure-7.png", "figure-8.png")
LEARNING_RATES = (5e-4, 1e-3, 2e-3)
_TUNING_SEED = 2**31  # apart from every reported run's
_TUNING_SHARE = 0.2  # of a full run's epochs, for each candidate
_PAPER = {1: (547.35, 526.08), 2: (522.83, 568.73), 15: (457.74, 592.27)}  # Bayes, Goodfellow
_PAPER_RATIO = _PAPER[15][0] / _PAPER[15][1]


@dataclass(frozen=True)
class Results:
    """Each objective's runs.

    Attributes:
        tuning: short runs that choose a learning rate with the output norm, and one without.
        finalists: those two at full length on the first seed, as the norm's early lead may fade.
        final: the better finalist on every seed.
    """

    tuning: dict[str, list[Run]]
    finalists: dict[str, list[Run]]
    final: dict[str, list[Run]]

    def distances(self, objective: str) -> np.ndarray:
        """Return (seeds, epochs)."""
        return np.array([_curve(run) for run in self.final[objective]])


def pooled(data: Mnist) -> tuple[np.ndarray, np.ndarray]:
    """Join the published splits, whose writers differ, for the judge to split at random."""
    images = np.concatenate([data.train_images, data.test_images])
    return images, np.concatenate([data.train_labels, data.test_labels])


def _curve(run: Run) -> list[float]:
    """Return each epoch's distance, infinite from where the run diverged."""
    distances = [epoch.score.distance for epoch in run.history]
    return distances + [math.inf] * (run.epochs - len(distances))


def _kept_or_new(folder: Path, settings: Settings, epochs: int, judge: Judge, data: str) -> Run:
    norm = "norm" if settings.output_norm else "plain"
    folder /= f"{settings.objective}-{norm}-{settings.learning_rate:g}-{epochs}-{settings.seed}"
    pixels = replace(judge.pixels, layout="hw")
    new = Run(folder=folder, settings=settings, pixels=pixels, fingerprint=data, epochs=epochs)
    if not (folder / CHECKPOINT).exists():
        return new
    kept = load_run(folder)
    if replace(kept, history=(), diverged=False) != new:
        raise InputError(f"{folder} holds a run on other data or settings; choose another --runs.")
    return kept


def run(
    data: Mnist,
    folder: Path,
    seeds: Sequence[int],
    epochs: int = 15,
    device: str = "auto",
    progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Tune each objective on one budget, then train it once a seed. Runs in `folder` are reused.

    The discriminator is the plain one, which judges each image alone as the paper's does.
    """
    images, labels = pooled(data)
    judge = judge_for(images, labels, Settings(), choose_device(device))
    identity = fingerprint(images, labels)
    candidates = list(product((True, False), LEARNING_RATES))
    short = math.ceil(_TUNING_SHARE * epochs)
    total = len(OBJECTIVES) * (len(candidates) * short + (len(seeds) + 1) * epochs)
    done = count(1)

    def finish(settings: Settings, seed: int, length: int) -> Run:
        started = _kept_or_new(folder, replace(settings, seed=seed), length, judge, identity)
        for _ in started.history:
            next(done)
        return advance(started, judge, on_epoch=lambda _: progress(next(done) / total))

    results = Results({}, {}, {})
    for name in OBJECTIVES:
        results.tuning[name] = [
            finish(
                replace(FIRST_DESIGN, objective=name, output_norm=on, learning_rate=rate),
                _TUNING_SEED,
                short,
            )
            for on, rate in candidates
        ]
        results.finalists[name] = [
            finish(each.settings, seeds[0], epochs) for each in _leaders(results.tuning[name])
        ]
        winner = _closest(results.finalists[name])
        others = [finish(winner.settings, seed, epochs) for seed in seeds[1:]]
        results.final[name] = [winner, *others]
    progress(1.0)
    return results


def _closest(runs: Sequence[Run]) -> Run:
    return min(runs, key=lambda each: _curve(each)[-1])


def _leaders(tried: Sequence[Run]) -> list[Run]:
    """Return the best run with the output norm and the best without, less one that collapsed."""
    best = [
        _closest([each for each in tried if each.settings.output_norm == on])
        for on in (True, False)
    ]
    return [each for each in best if not each.collapse] or best


def fluctuation(distances: np.ndarray) -> np.ndarray:
    """Return the mean relative change from epoch to epoch over each curve's second half.

    >>> fluctuation(np.array([[90.0, 40.0, 10.0, 12.0, 6.0]]))
    array([0.35])
    """
    late = distances[:, (distances.shape[1] - 1) // 2 :]
    return (np.abs(np.diff(late)) / late[:, :-1]).mean(axis=1)


def _describe(settings: Settings) -> str:
    return f"{'norm' if settings.output_norm else 'no norm'}, {settings.learning_rate:g}"


def _tuning_table(results: Results) -> str:
    def cell(tried: Run) -> str:
        longer = [
            f", then {_curve(each)[-1]:.2f}"
            for each in results.finalists[tried.settings.objective]
            if _describe(each.settings) == _describe(tried.settings)
        ]
        return f"{_curve(tried)[-1]:.1f}{''.join(longer)}"

    short, full = results.tuning["bayes"][0].epochs, results.final["bayes"][0].epochs
    return table(
        f"Tuning: the distance at epoch {short} on a seed of its own, then at epoch {full} on the "
        "first seed.",
        ["output norm, learning rate", *OBJECTIVES],
        [
            [_describe(runs[0].settings), *map(cell, runs)]
            for runs in zip(*results.tuning.values(), strict=True)
        ],
    )


def _epoch_table(results: Results) -> str:
    curves = [results.distances(name) for name in OBJECTIVES]
    return table(
        "Table 1. Frechet distance by epoch: the mean (and range) over seeds.",
        ["epoch", *OBJECTIVES, "the paper's FID: Bayes, Goodfellow"],
        [
            [
                str(epoch + 1),
                *(over_seeds(each[:, epoch], ".2f") for each in curves),
                ", ".join(map(str, _PAPER.get(epoch + 1, ()))),
            ]
            for epoch in range(curves[0].shape[1])
        ],
    )


def _ratios(results: Results, rival: str, epochs: int = 1) -> np.ndarray:
    """Return, for each seed, our mean distance over the last `epochs` divided by the rival's."""
    ours, theirs = (results.distances(name)[:, -epochs:].mean(axis=1) for name in ("bayes", rival))
    return ours / theirs


def _final_table(results: Results) -> str:
    columns, third = [], math.ceil(results.final["bayes"][0].epochs / 3)
    for name, runs in results.final.items():
        distances = results.distances(name)
        scores = [each.history[-1].score for each in runs]
        rarest = [min(score.class_shares.values(), default=math.nan) for score in scores]
        columns.append(
            {
                "output norm, learning rate": _describe(runs[0].settings),
                "bayes over this, seed by seed": over_seeds(_ratios(results, name), ".2f"),
                "the same, last third of epochs": over_seeds(_ratios(results, name, third), ".2f"),
                "change an epoch, second half": (
                    over_seeds(fluctuation(distances), ".0%") if distances.shape[1] > 1 else ""
                ),
                "held-out Bayes error": over_seeds([s.bayes_error for s in scores], ".1%"),
                "share of the rarest digit": over_seeds(rarest, ".1%"),
                "collapsed runs": str(sum(each.collapse is not None for each in runs)),
            }
        )
    rows = [[row, *(column[row] for column in columns)] for row in columns[0]]
    return table("The last epoch: the mean (and range) over seeds.", ["", *OBJECTIVES], rows)


def verdict(ratios: np.ndarray) -> str:
    """Say whether the seeds' ratios bear the paper's out.

    >>> verdict(np.array([0.5, 0.7])), verdict(np.array([0.5, 0.9]))
    ('holds on every seed', 'holds on 1 of 2 seeds')
    """
    met = int((ratios <= _PAPER_RATIO).sum())
    if met == len(ratios):
        return "holds on every seed"
    return f"holds on {met} of {len(ratios)} seeds" if met else "holds on no seed"


def summary(results: Results) -> str:
    """Return the tuning, Table 1, the ratios and what they say of the paper's claim."""
    score = results.final["bayes"][0].best.score
    closing = [
        f"The paper's ratio of {_PAPER_RATIO:.2f} against {rival} "
        f"{verdict(_ratios(results, rival))}."
        for rival in OBJECTIVES
        if rival != "bayes"
    ]
    closing.append(
        f"Distances are from {score.n_generated:,} samples to {score.n_reference:,} held-out "
        f"images, where real images score {score.real_distance:.2f}.\nThey use {score.n_features} "
        f"features from {score.features}, so only their ratios compare with the paper's."
    )
    tables = [_tuning_table(results), _epoch_table(results), _final_table(results)]
    return "\n\n".join([*tables, "\n".join(closing)])


def _side_by_side(grids: dict[str, Image.Image]) -> Image.Image:
    margin, side = 16, grids["bayes"].width
    sheet = Image.new("L", (len(grids) * (side + margin) - margin, side + margin), "white")
    for column, (name, grid) in enumerate(grids.items()):
        sheet.paste(grid, (column * (side + margin), margin))
        ImageDraw.Draw(sheet).text((column * (side + margin), 2), name, fill="black")
    return sheet


def draw(results: Results, folder: Path) -> None:
    """Write the figures. Samples are the first seed's first 100, from its last epoch."""
    samples = {
        name: draw_from(runs[0], 100, seed=0, last=True, device="cpu")
        for name, runs in results.final.items()
    }
    save_grid(samples["bayes"], 255, folder / SAMPLES)
    with atomic_path(folder / SIDE_BY_SIDE) as scratch:
        _side_by_side({name: tile(images) for name, images in samples.items()}).save(scratch)

    title = "Figure 8. Frechet distance while training"
    with chart(folder / CURVES, title, "epoch", "Frechet distance") as axes:
        for name, colour in zip(OBJECTIVES, (BLUE, RED, "#2a9d5c"), strict=True):
            plot_epochs(axes, results.distances(name), 1, colour, name)
        real = results.final["bayes"][0].best.score.real_distance
        axes.axhline(real, color=GREY, linestyle="--", label="real images")
        axes.set_yscale("log")
