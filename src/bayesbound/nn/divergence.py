"""Variational lower bounds on f-divergences (eq. 2 of the paper).

The bound is from "Estimating divergence functionals and the likelihood ratio by convex risk
minimization" (Nguyen, Wainwright and Jordan), and output activations are from "f-GAN: Training
generative neural samplers using variational divergence minimization" (Nowozin, Cseke and Tomioka).
"""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from bayesbound.errors import InputError
from bayesbound.nn.hardware import seeded
from bayesbound.nn.networks import Standardise, dense_net
from bayesbound.nn.training import predict, train

Elementwise = Callable[[Tensor], Tensor]

_LOG_2 = math.log(2)
# Each is (activation, conjugate). The smooth ones are tight when the network gives log(p/q).
_BUILT_IN: dict[str, tuple[Elementwise, Elementwise]] = {
    "hinge": (lambda v: -(-v).sigmoid() / 2, lambda t: t),
    "total-variation": (lambda v: v.sigmoid() - 0.5, lambda t: t),
    "kl": (lambda v: 1 + v, lambda t: (t - 1).exp()),
    "reverse-kl": (lambda v: -(-v).exp(), lambda t: -1 - (-t).log()),
    "jensen-shannon": (
        lambda v: (_LOG_2 + logsigmoid(v)) / 2,
        lambda t: -(2 - (2 * t).exp()).log() / 2,
    ),
    "hellinger": (lambda v: -(-v / 2).expm1(), lambda t: t / (1 - t)),
    "chi-squared": (lambda v: 2 * v.expm1(), lambda t: t * t / 4 + t),
}
# conjugate(activation(v)), simplified where computing it in two steps would round to infinity.
_COMPOSED: dict[str, Elementwise] = {
    "reverse-kl": lambda v: v - 1,
    "jensen-shannon": lambda v: -(_LOG_2 + logsigmoid(-v)) / 2,
    "hellinger": lambda v: (v / 2).expm1(),
}
# Terms that grow like exp(rate |v|). A sample of n rows cannot speak for terms beyond n.
_GROWTH_RATES = {"kl": 1.0, "reverse-kl": 1.0, "hellinger": 0.5, "chi-squared": 2.0}
_LEAST_ROWS = 10
_CHECKED_SHARE = 0.2  # of the rows not held out: they choose among the epochs


@dataclass(frozen=True)
class DivergenceEstimate:
    """A held-out mean whose expectation is at most the divergence, and its standard error."""

    value: float
    standard_error: float


class _BestEpoch:
    """Keeps the state that scores best on rows set aside."""

    def __init__(self, critic: nn.Module, score: Callable[[], DivergenceEstimate]) -> None:
        self.critic, self.score = critic, score
        self.value, self.state = -math.inf, copy.deepcopy(critic.state_dict())

    def check(self, epoch: int) -> None:
        # The cautious end, so that a few lucky rows do not choose the epoch.
        found = self.score()
        if (value := found.value - found.standard_error) > self.value:
            self.value, self.state = value, copy.deepcopy(self.critic.state_dict())


class FDivergence(nn.Module):
    """The bound E_P[T] - E_Q[f*(T)] <= D_f(P || Q), with T = activation(network output).

    Give the name of a built-in divergence, or your own Fenchel `conjugate` f* and an `activation`
    from the real line into its domain. Maximise the result.

    | name            | f(u)                                       |
    |-----------------|--------------------------------------------|
    | hinge           | max(1 - u, 0) / 2                          |
    | total-variation | abs(u - 1) / 2                             |
    | kl              | u log u                                    |
    | reverse-kl      | -log u                                     |
    | jensen-shannon  | (u log u - (u + 1) log((u + 1) / 2)) / 2   |
    | hellinger       | (sqrt(u) - 1)^2                            |
    | chi-squared     | (u - 1)^2                                  |

    >>> FDivergence("total-variation")(torch.tensor([20.0]), torch.tensor([-20.0]))
    tensor(1.)
    """

    NAMES = tuple(_BUILT_IN)

    def __init__(
        self,
        name: str | None = None,
        *,
        conjugate: Elementwise | None = None,
        activation: Elementwise | None = None,
    ) -> None:
        super().__init__()
        if name is not None:
            name = name.lower().replace("_", "-").replace(" ", "-")
        if (name is None) == (conjugate is None) or (name is None) == (activation is None):
            raise InputError("Give either a divergence's name, or a conjugate and an activation.")
        if name is not None and name not in _BUILT_IN:
            raise InputError(f"Unknown divergence {name!r}; choose from {', '.join(self.NAMES)}.")
        self.name = name
        self._own = activation, conjugate

    def activation(self, outputs: Tensor) -> Tensor:
        """Map network outputs to T."""
        return self._parts()[0](outputs)

    def conjugate(self, t: Tensor) -> Tensor:
        """Return f*(t), for t in its domain."""
        return self._parts()[1](t)

    def forward(self, p_outputs: Tensor, q_outputs: Tensor) -> Tensor:
        """Return the bound from one raw output for each row of P, and of Q."""
        return self.activation(p_outputs).mean() - self._q_terms(q_outputs).mean()

    def estimate(
        self,
        p: ArrayLike,
        q: ArrayLike,
        *,
        module: nn.Module | None = None,
        held_out: float = 0.5,
        steps: int = 500,
        learning_rate: float = 1e-2,
        seed: int = 0,
        device: str | None = "auto",
    ) -> DivergenceEstimate:
        """Train a critic on part of two samples, and return the bound on the `held_out` share.

        `module` maps rows to one output each, and is copied. The default is a small dense network
        on flattened, standardised rows. The result runs low by the critic's shortfall, and
        n held-out rows can show a KL divergence of at most about 1 + log n.
        """
        generator = torch.Generator().manual_seed(seed)
        p_parts, q_parts = (_split(rows, held_out, generator) for rows in _samples(p, q, module))
        fitting, checking, scoring = zip(p_parts, q_parts, strict=True)
        inputs = torch.cat(fitting)
        from_p = torch.arange(len(inputs)) < len(fitting[0])
        with seeded(seed):
            critic = _default_critic(inputs) if module is None else copy.deepcopy(module)
            if self.name in _GROWTH_RATES:
                limit = math.log(min(map(len, scoring))) / _GROWTH_RATES[self.name]
                critic = nn.Sequential(critic, nn.Hardtanh(-limit, limit))
            for stage in self._stages():
                best = _BestEpoch(critic, partial(stage._score, critic, checking))
                train(
                    critic,
                    stage._loss(share_of_p=len(fitting[0]) / len(inputs)),
                    inputs,
                    from_p,
                    steps=steps,
                    batch_size=min(512, max(32, len(inputs) // 8)),
                    learning_rate=learning_rate,
                    weight_decay=0.1,
                    seed=seed,
                    device=device,
                    average=0.3,
                    on_epoch=best.check,
                )
                critic.load_state_dict(best.state)
        return self._score(critic, scoring)

    def _stages(self) -> list["FDivergence"]:
        """Return the bounds to train on, in turn.

        The smooth built-in bounds share one best critic, log(p/q). Jensen-Shannon learns it most
        stably, as the others are unbounded on a sample. The piecewise-linear two then sharpen it.
        """
        if self.name is None:
            return [self]
        logistic = FDivergence("jensen-shannon")
        return [logistic, self] if self.name in ("hinge", "total-variation") else [logistic]

    def _parts(self) -> tuple[Elementwise, ...]:
        return _BUILT_IN[self.name] if self.name else tuple(filter(None, self._own))

    def _q_terms(self, outputs: Tensor) -> Tensor:
        if self.name in _COMPOSED:
            return _COMPOSED[self.name](outputs)
        return self.conjugate(self.activation(outputs))

    def _loss(self, share_of_p: float) -> Callable[[Tensor, Tensor], Tensor]:
        """Minus the bound, on batches that mix both samples and may lack one of them."""

        def loss(outputs: Tensor, from_p: Tensor) -> Tensor:
            if outputs.numel() != len(from_p):
                raise InputError("The module must give one output a row; change its last layer.")
            gain = self.activation(outputs[from_p]).sum() / share_of_p
            return (self._q_terms(outputs[~from_p]).sum() / (1 - share_of_p) - gain) / len(from_p)

        return loss

    def _score(self, critic: nn.Module, samples: tuple[Tensor, Tensor]) -> DivergenceEstimate:
        p, q = (predict(critic, rows, batch_size=4096).double() for rows in samples)
        p, q = self.activation(p), self._q_terms(q)
        variance = p.var() / len(p) + q.var() / len(q)
        return DivergenceEstimate(float(p.mean() - q.mean()), float(variance.sqrt()))


def _samples(p: ArrayLike, q: ArrayLike, module: nn.Module | None) -> list[Tensor]:
    arrays = [np.atleast_1d(np.asarray(sample, dtype=np.float64)) for sample in (p, q)]
    arrays = [rows[:, None] if rows.ndim == 1 else rows for rows in arrays]
    if arrays[0].shape[1:] != arrays[1].shape[1:]:
        shapes = " and ".join(str(rows.shape) for rows in arrays)
        raise InputError(f"The samples are shaped {shapes}; give them the same columns.")
    if not all(len(rows) >= _LEAST_ROWS and np.isfinite(rows).all() for rows in arrays):
        raise InputError(f"Each sample needs at least {_LEAST_ROWS} rows, without NaN or infinity.")
    return [torch.tensor(rows, dtype=torch.float32) for rows in arrays]


def _split(rows: Tensor, held_out: float, generator: torch.Generator) -> tuple[Tensor, ...]:
    """Shuffle, and cut into rows to fit on, to choose the epoch with, and to score."""
    n_scored = round(held_out * len(rows))
    n_checked = max(2, round(_CHECKED_SHARE * (len(rows) - n_scored)))
    sizes = [len(rows) - n_checked - n_scored, n_checked, n_scored]
    if min(sizes) < 2:
        raise InputError(f"held_out={held_out} leaves too few rows on one side; move it to 0.5.")
    return rows[torch.randperm(len(rows), generator=generator)].split(sizes)


def _default_critic(inputs: Tensor) -> nn.Module:
    rows = inputs.flatten(1)
    return nn.Sequential(nn.Flatten(), Standardise(rows), dense_net(rows.shape[1], 1, normed=False))
