"""A committee of small networks, each with a penalty that favours few columns or few directions."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bayesbound.critics.descent import Network, Penalty, Rows, descend
from bayesbound.critics.forms import Curves, Layers, Sum
from bayesbound.critics.lanes import padded, widened
from bayesbound.critics.protocol import Critic, Task
from bayesbound.critics.warping import warped
from bayesbound.targets.losses import SquaredLoss
from bayesbound.targets.softmax import softmax

_STEPS = {"quick": 0.4, "default": 1.0, "thorough": 3.0}
_LEAST_VOTE = 0.1
_MOST_DIRECTIONS = 6
_MANY_CLASSES = 12
_MOST_EXTRA_INPUTS = 64
_MOST_ORDERS = 7
_MOST_CELLS = 12_000_000


@dataclass(frozen=True)
class _Recipe:
    penalty: Penalty  # times the square root of the rows
    rate: float = 0.07
    length: float = 1.0  # of the training
    ramp: float = 0.5  # the share of the steps over which the penalty rises from zero
    growth: float = 0.5  # of the penalty, as a power of the number of classes
    embedded: bool = False  # whether each number also comes as a few soft steps


_LIGHT = _Recipe(Penalty(0.15, 0.02, 0.05), growth=0.1, embedded=True, length=0.7)
_FIRM = _Recipe(Penalty(0.8, 0.0, 0.013), length=0.8)
_SPARSE = _Recipe(Penalty(1.8, 0.1, 0.002), ramp=0.8)
_PROJECTED = _Recipe(Penalty(0.2, 1.5, 0.02), rate=0.03, length=0.5, ramp=0.01)


class _Member:
    """A network in training."""

    def __init__(self, task: Task, inputs: Curves, layers: list[np.ndarray], recipe: _Recipe):
        self.task, self.inputs, self.recipe = task, inputs, recipe
        noise = 0.8 if isinstance(task.loss, SquaredLoss) else 0.05
        self.network = Network(layers, recipe == _PROJECTED, noise)
        values = widened(inputs.scores(task.design))
        prior = task.loss.expected(task.start())
        self.rows = Rows(values, task.labels.astype(np.float32), task.weights.copy(), prior)

    def train(self, recipe: _Recipe, n_rows: int, rng: np.random.Generator) -> None:
        root, n_outputs = len(self.task) ** 0.5, self.task.loss.n_outputs
        usual_steps = max(28 * root * min(1, 20 / n_outputs) ** 0.5, 300)
        steps = int(_STEPS[self.task.effort] * recipe.length * usual_steps)
        size = min(padded(n_rows), 64 if n_rows < 2_500 else 96 if n_rows < 8_000 else 160)
        batches = _batches(n_rows, steps, size, rng)
        progress = (np.arange(steps) + 0.5) / steps
        hidden = self.network.layers[self.network.projects].shape[1]
        peak = recipe.rate * 32 / hidden * min(1, 28 / root) ** 0.6
        peak *= 0.5 if n_outputs == 1 else 1
        rates = peak * np.minimum(progress / 0.1, (1 - progress) / 0.9)
        # A penalty in full from the start would silence inputs before their interactions are found.
        strengths = np.minimum(progress / recipe.ramp, 1) / root
        strengths *= max(1, n_outputs / 5) ** recipe.growth
        self.network = descend(self.network, recipe.penalty, self.rows, batches, rates, strengths)

    def form(self) -> Layers:
        # Weights that the penalty has all but removed would multiply to slow subnormal floats.
        layers = [np.where(np.abs(layer) < 1e-8, 0, layer) for layer in self.network.layers]
        shapes = ("line",) * self.network.projects + ("root-silu", "root-silu", "line")
        weights, biases = tuple(m[:-1] for m in layers), tuple(m[-1] for m in layers)
        return Layers(self.inputs, weights, biases, shapes)

    def surprise(self, held: Task) -> float:
        """Return the negative log likelihood of held-out rows, under the noise it allows for."""
        scores = self.form().scores(held.design)
        if isinstance(held.loss, SquaredLoss):
            return len(held) * float(
                np.log(np.abs(scores[:, 0] - held.labels) @ held.weights + 1e-9)
            )
        noise = float(np.clip(self.network.noise, 1e-3, 0.99))
        return held.total_loss(np.log((1 - noise) * softmax(scores) + noise * self.rows.prior))


_Recipes = tuple[_Recipe, ...]  # followed in turn, each from where the last one ended
_Members = dict[_Recipes, _Member]


def _fit(task: Task) -> Sum:
    task = task.latest(_MOST_CELLS // (task.design.dense.shape[1] + 16))
    rng = np.random.default_rng(task.seed)
    members: _Members = {}
    if "committee" in task.advice:
        votes = task.advice["committee"]
        for recipes in votes:
            _train(task, recipes, len(task), rng, members)
    else:
        votes, members = _search(task, rng)
    task.choices["committee"] = votes
    forms = tuple(members[recipes].form() for recipes in votes)
    return Sum(0 * task.start(), forms, tuple(votes.values()))


def _train(
    task: Task, recipes: _Recipes, n_rows: int, rng: np.random.Generator, members: _Members
) -> _Member:
    """Train a network on the first rows, unless it is among the `members` already."""
    if recipes not in members:
        if len(recipes) > 1:
            first = _train(task, recipes[:-1], n_rows, rng, members)
            inputs, layers = first.inputs, _through_few_directions(first.network.layers)
        else:
            inputs = _inputs(task, recipes[0].embedded)
            layers = _random_layers(len(inputs.columns), task, rng)
        members[recipes] = _Member(task, inputs, layers, recipes[-1])
        members[recipes].train(recipes[-1], n_rows, rng)
    return members[recipes]


def _search(task: Task, rng: np.random.Generator) -> tuple[dict[_Recipes, float], _Members]:
    """Try a few recipes, and let held-out rows vote on them."""
    train, held = task.split(0.12)
    members: _Members = {}
    surprises: dict[_Recipes, float] = {}

    def attempt(*recipes: _Recipe) -> float:
        surprises[recipes] = _train(task, recipes, len(train), rng, members).surprise(held)
        return surprises[recipes]

    light = attempt(_LIGHT)
    firm = _FIRM if len(task) < 5_000 else replace(_FIRM, length=0.4)
    margin = 2 if len(task) > 1_000 else 0
    # Try still firmer penalties only where firmness has paid.
    if task.loss.n_outputs <= _MANY_CLASSES and attempt(firm) < light - margin:
        if len(task) < 5_000:
            attempt(_SPARSE)
        best = min(surprises, key=surprises.__getitem__)
        layers = members[best].network.layers
        if _through_few_directions(layers)[0].shape[1] < len(layers[0]) - 1:
            attempt(*best, _PROJECTED)

    shares = softmax(-0.3 * np.array(list(surprises.values())))
    votes = {
        r: vote for r, vote in zip(surprises, shares.tolist(), strict=True) if vote >= _LEAST_VOTE
    }
    for recipes in votes:  # the held-out rows have voted, and may now be learned from
        finish = replace(recipes[-1], rate=0.3 * recipes[-1].rate, length=0.2, ramp=0.01)
        members[recipes].train(finish, len(task), rng)
    return {recipes: vote / sum(votes.values()) for recipes, vote in votes.items()}, members


def _batches(n_rows: int, steps: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Pass over the rows in fresh orders. Shuffling is slow, so after a few the orders repeat."""
    n_passes = min(steps * size // n_rows + 1, _MOST_ORDERS)
    orders = np.concatenate([rng.permutation(n_rows) for _ in range(n_passes)])
    return np.resize(orders, (steps, size))


def _inputs(task: Task, embedded: bool) -> Curves:
    """Return the dense columns and, if `embedded`, soft steps at the quantiles of the numbers.

    After Gorishniy, Rubachev and Babenko, "On embeddings for numerical features in tabular deep
    learning".
    """
    dense = task.design.dense
    listed = [(j, "line", 0.0, 1.0) for j in range(dense.shape[1])]
    n_numbers = task.design.n_numbers * embedded
    n_steps = min(_MOST_EXTRA_INPUTS // max(n_numbers, 1), int(len(task) ** 0.5 / 12), 12)
    for j in range(n_numbers if n_steps > 1 else 0):
        values = np.unique(dense[-2_000:, j])
        count = min(n_steps, len(values) // 2 - 1)
        if count > 0:
            edges = np.interp(
                np.linspace(0.02, 0.98, 2 * count + 1) * (len(values) - 1),
                np.arange(len(values)),
                values,
            )
            slopes = 2.5 / np.maximum(edges[2::2] - edges[:-2:2], 0.02)
            listed += [(j, "tanh", *step) for step in zip(edges[1::2], slopes, strict=True)]
    return Curves.of(listed)


def _random_layers(n_inputs: int, task: Task, rng: np.random.Generator) -> list[np.ndarray]:
    n_outputs = task.loss.n_outputs
    hidden = 16 * int(np.clip(max(n_outputs / 4, len(task) ** 0.5 / 40), 2, 8))
    sizes = [n_inputs, hidden, max(hidden // 2, min(2 * n_outputs, hidden)), n_outputs]
    layers = [
        np.vstack([rng.normal(0, rows**-0.5, (rows, columns)), rng.normal(0, 0.3, columns)])
        for rows, columns in pairwise(sizes)
    ]
    layers[0][:-1] *= 3  # units that start bent find fine patterns sooner
    layers[-1][:-1] *= 0.3
    layers[-1][-1] = task.start()
    return layers


def _through_few_directions(layers: list[np.ndarray]) -> list[np.ndarray]:
    """Factor the first layer through its leading singular vectors."""
    first, *later = layers
    left, strengths, right = np.linalg.svd(first[:-1], full_matrices=False)
    rank = min(int((strengths >= 0.3 * strengths[0]).sum()), _MOST_DIRECTIONS)
    projection = np.vstack([left[:, :rank], np.zeros(rank)])
    return [projection, np.vstack([strengths[:rank, None] * right[:rank], first[-1]]), *later]


NETWORK = Critic("network", warped(_fit), late_learner=True, description="neural network")
