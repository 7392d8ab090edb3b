"""Small SiLU networks with a group penalty on their inputs, trained side by side in one product."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, silu

from bayesbound.critics.protocol import Critic, Design, Task
from bayesbound.critics.softmax import held_out, log_shares
from bayesbound.nn.training import predict, train

_STEPS = {"quick": 0.5, "default": 1.0, "thorough": 3.0}


class _Replicas(nn.Module):
    """Independent two-layer networks, mapping (n, d) to (n, classes, replicas)."""

    def __init__(self, sizes: list[int], replicas: int, offset: np.ndarray, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.layers = []
        for fan_in, fan_out in pairwise(sizes):
            weight = torch.randn(replicas, fan_in, fan_out, generator=generator) / fan_in**0.5
            bias = 0.3 * torch.randn(replicas, 1, fan_out, generator=generator)
            self.layers.append((nn.Parameter(weight), nn.Parameter(bias)))
        self.registered = nn.ParameterList(part for layer in self.layers for part in layer)
        with torch.no_grad():
            self.layers[-1][0].mul_(0.3)
            self.layers[-1][1].copy_(torch.from_numpy(offset))

    def forward(self, rows: Tensor) -> Tensor:
        hidden = rows.expand(len(self.layers[0][0]), -1, -1)
        for weight, bias in self.layers[:-1]:
            hidden = silu(torch.baddbmm(bias, hidden, weight))
        weight, bias = self.layers[-1]
        return torch.baddbmm(bias, hidden, weight).permute(1, 2, 0)

    def size(self) -> Tensor:
        """Return each replica's penalty, which sends whole inputs to zero.

        Yuan and Lin, "Model selection and estimation in regression with grouped variables".
        """
        inputs = torch.linalg.vector_norm(self.layers[0][0], dim=2).sum(dim=1)
        return inputs + 0.1 * sum(weight.square().sum(dim=(1, 2)) for weight, _ in self.layers[1:])


@dataclass(frozen=True)
class _Committee:
    network: _Replicas
    votes: Tensor

    def scores(self, design: Design) -> np.ndarray:
        logits = predict(self.network, torch.from_numpy(design.dense), batch_size=2048)
        return (logits @ self.votes).numpy()


def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the mean log loss of each replica."""
    truth = labels[:, None].expand(-1, logits.shape[2])
    return cross_entropy(logits, truth, reduction="none").mean(dim=0)


def _fit(task: Task) -> _Committee:
    n_rows, width = task.design.dense.shape
    inputs, labels = torch.from_numpy(task.design.dense), torch.from_numpy(task.labels)
    cut = held_out(n_rows, 0.1)
    small = n_rows < 5_000
    hidden = int(np.clip(max(4 * task.n_classes, 0.35 * n_rows**0.5), 32, 128))
    strengths = torch.tensor([0.02, 0.25, 0.6] if small else [0.02, 0.5]) / n_rows**0.5
    sizes = [width, hidden, hidden, task.n_classes]
    network = _Replicas(sizes, len(strengths), log_shares(task.labels, task.n_classes), task.seed)
    steps = int(_STEPS[task.effort] * np.clip((6 if small else 9) * n_rows**0.5, 100, 5_000))
    # The penalty starts at zero, or it would silence inputs before their interactions are found.
    ramp = iter(np.minimum(np.arange(steps) / (0.6 * steps), 1).tolist())

    train(
        network,
        lambda logits, truth: _losses(logits, truth).sum(),
        inputs[:cut],
        labels[:cut],
        steps=steps,
        batch_size=128 if small else 256,
        learning_rate=0.05 * 32 / hidden,
        betas=(0.9, 0.99),
        seed=task.seed,
        penalty=lambda: next(ramp) * strengths @ network.size(),
    )
    held = _losses(predict(network, inputs[cut:]), labels[cut:])
    return _Committee(network, torch.softmax(-0.3 * (n_rows - cut) * held, dim=0))


NETWORK = Critic("network", _fit)
