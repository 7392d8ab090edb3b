"""Section 4.1 of the paper, its divergences, and how loose Theorems 2 and 3 are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy.integrate import quad
from scipy.special import ndtr, softmax
from scipy.stats import norm, qmc

from bayesbound.nn.bounds import BOUND_BETAS, BayesBoundLoss, Form
from bayesbound.nn.divergence import FDivergence
from bayesbound.nn.hardware import seeded
from bayesbound.nn.networks import dense_net
from bayesbound.nn.training import predict, train
from bayesbound.reproduce.plotting import BLUE, GREY, RED, chart
from bayesbound.reproduce.tables import over_seeds, table

GAPS = np.linspace(0, 5, 11)
MIXTURES = {
    "means 0, 1, 2": np.array([[0.0], [1.0], [2.0]]),
    "means 0, 2, 1": np.array([[0.0], [2.0], [1.0]]),
    "ten, at 2 e_k": 2 * np.eye(10),
}
FIGURES = ("figure-1.png", "figure-2.png")
_DIVERGENCE_GAP = 1.0
_FORMS: tuple[Form, ...] = ("simplex", "paper")


@dataclass(frozen=True)
class GaussianResults:
    """Held-out bounds. Each array's last axis is the seed."""

    rows: int
    by_gap: np.ndarray
    divergences: dict[str, np.ndarray]
    mixtures: dict[tuple[str, Form], np.ndarray]


def exact_divergences(gap: float) -> dict[str, float]:
    """Return each divergence between unit Gaussians whose means lie `gap` apart."""

    def jensen_shannon(x: float) -> float:  # by symmetry, KL from one of them to their mean
        return norm.pdf(x) * (np.log(2) - np.logaddexp(0, gap * x - gap**2 / 2))

    return {
        "hinge": ndtr(gap / 2) - 0.5,
        "total-variation": 2 * ndtr(gap / 2) - 1,
        "kl": gap**2 / 2,
        "reverse-kl": gap**2 / 2,
        "jensen-shannon": quad(jensen_shannon, -12, 12)[0],
        "hellinger": 2 - 2 * np.exp(-(gap**2) / 8),
        "chi-squared": np.expm1(gap**2),
    }


def best_bound(means: np.ndarray, form: Form) -> float:
    """Return the least value of a bound over all functions, for equally likely unit Gaussians.

    The simplex form's is the Bayes error. The paper's output k is best switched on where the
    density of class k + 1 exceeds the sum of the earlier ones. Sobol' points do the integral.
    """
    n_columns = means.shape[1]
    points = qmc.Sobol(n_columns, seed=0).random_base2(round(np.log2(2**20 / n_columns)))
    noise = norm.ppf(points.clip(1e-12))
    bound, total = BayesBoundLoss(form), 0.0
    for label, mean in enumerate(means):
        density = softmax((mean + noise) @ means.T - (means**2).sum(axis=1) / 2, axis=1)
        if form == "paper":
            fires = density[:, 1:] > density.cumsum(axis=1)[:, :-1]
        else:
            fires = density == density.max(axis=1, keepdims=True)
        outputs = torch.from_numpy(np.where(fires, 100.0, -100.0))
        total += float(bound.per_row(outputs, torch.full((len(noise),), label)).mean())
    return total / len(means)


def neural_bound(means: np.ndarray, form: Form, rows: int, seed: int) -> float:
    """Train a network on the bound, and return the bound on `rows` fresh rows."""
    bound, centres = BayesBoundLoss(form), torch.tensor(means, dtype=torch.float32)
    with seeded(seed):
        labels = torch.arange(rows) % len(means)
        training, fresh = centres[labels] + torch.randn(2, rows, means.shape[1])
        network = dense_net(means.shape[1], bound.n_outputs(len(means)), hidden=32)
    steps = 500 if len(means) == 2 else 1500
    train(
        network,
        bound,
        training,
        labels,
        steps=steps,
        batch_size=512,
        learning_rate=0.05,
        betas=BOUND_BETAS,
        seed=seed,
    )
    return float(bound(predict(network, fresh, batch_size=4096), labels))


def run(
    seeds: Sequence[int], rows: int, progress: Callable[[float], None] = lambda share: None
) -> GaussianResults:
    """Run every experiment once a seed, on `rows` training and `rows` held-out rows."""
    total, done = len(GAPS) + len(FDivergence.NAMES) + len(MIXTURES) * len(_FORMS), 0

    def repeat(experiment: Callable[..., float], *settings: object) -> np.ndarray:
        nonlocal done
        figures = np.array([experiment(*settings, rows, seed) for seed in seeds])
        progress((done := done + 1) / total)
        return figures

    return GaussianResults(
        rows,
        np.array([repeat(neural_bound, np.array([[0], [gap]]), "paper") for gap in GAPS]),
        {name: repeat(_divergence, name) for name in FDivergence.NAMES},
        {
            (name, form): repeat(neural_bound, means, form)
            for name, means in MIXTURES.items()
            for form in _FORMS
        },
    )


def _divergence(name: str, rows: int, seed: int) -> float:
    p, q = np.random.default_rng(seed).normal([[_DIVERGENCE_GAP], [0.0]], size=(2, rows))
    return FDivergence(name).estimate(p, q, seed=seed, device="cpu").value


def summary(results: GaussianResults) -> str:
    """Return the results as three tables."""
    truth = ndtr(-GAPS / 2)
    misses = np.abs(results.by_gap - truth[:, None]).max(axis=1)
    gaps = [
        [f"{gap:.1f}", f"{exact:.4f}", over_seeds(ours, ".4f"), f"{miss:.4f}"]
        for gap, exact, ours, miss in zip(GAPS, truth, results.by_gap, misses, strict=True)
    ]
    exact = exact_divergences(_DIVERGENCE_GAP)
    divergences = [
        [
            name,
            f"{exact[name]:.4f}",
            over_seeds(ours, ".4f"),
            f"{max(abs(ours / exact[name] - 1)):.1%}",
        ]
        for name, ours in results.divergences.items()
    ]
    mixtures = []
    for name, means in MIXTURES.items():
        mixtures.append([name])
        for form in _FORMS:
            trained = results.mixtures[name, form].mean()
            mixtures[-1] += [f"{best_bound(means, form):.4f}", f"{trained:.4f}"]
    tables = [
        f"Every figure is on {results.rows:,} held-out rows: the mean (and range) over seeds.",
        table(
            "Theorem 1 on two unit Gaussians. The paper: it closely approximates the Bayes error.\n"
            f"Ours: at most {misses.max():.4f} away.",
            ["mean gap", "Q(|gap|/2)", "neural bound", "worst miss"],
            gaps,
        ),
        table(
            "Eq. 2 on N(1, 1) against N(0, 1). The paper gives no figures.",
            ["divergence", "exact", "neural bound", "worst miss"],
            divergences,
        ),
        table(
            "Theorems 2 and 3 on unit Gaussians. The paper: the tightest possible upper bound.\n"
            "Ours: valid, but loose, and the order of the classes matters.",
            ["classes", "Bayes error", "simplex, trained", "theorem, at best", "theorem, trained"],
            mixtures,
        ),
    ]
    return "\n\n".join(tables)


def draw(results: GaussianResults, folder: Path) -> None:
    """Write Figures 1 and 2."""
    first, second = np.random.default_rng(0).normal([[0.0], [1.0]], size=(2, 1000))
    title = "Figure 1. Samples from two unit Gaussians"
    with chart(folder / FIGURES[0], title, "sample with mean 0", "sample with mean 1") as axes:
        axes.scatter(first, second, s=6, color=BLUE, alpha=0.5, linewidths=0, label="1,000 draws")
        axes.plot(0, 1, "+", color=RED, markersize=14, markeredgewidth=2, label="the means")

    title = "Figure 2. The neural bound against the Bayes error"
    with chart(folder / FIGURES[1], title, "gap between the means", "error") as axes:
        fine = np.linspace(GAPS[0], GAPS[-1], 200)
        axes.plot(fine, ndtr(-fine / 2), color=RED, label="Bayes error, Q(|gap|/2)")
        axes.plot(GAPS, results.by_gap.mean(axis=1), "o", color=BLUE, label="held-out neural bound")
        axes.axhline(0, color=GREY, linewidth=0.5)
