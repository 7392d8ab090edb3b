"""The paper's own method as a critic: a network trained on the bound."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from bayesbound.critics.convolution import fit_paper_cnn
from bayesbound.critics.protocol import Critic, Design, Model, Task
from bayesbound.nn.bounds import BayesBoundLoss
from bayesbound.nn.networks import LEAST_STEPS, dense_net
from bayesbound.nn.pixels import as_tensor
from bayesbound.nn.training import predict, train

_STEPS_PER_ROOT_ROW = {"quick": 4, "default": 8, "thorough": 24}


@dataclass(frozen=True)
class TableModel:
    """A network from standardised columns to logits."""

    network: nn.Module

    def scores(self, design: Design) -> np.ndarray:
        return predict(self.network, as_tensor(design.dense), batch_size=4096).numpy()


def _fit(task: Task) -> Model:
    if task.design.images is not None:
        return fit_paper_cnn(task)
    n_rows, n_columns = task.design.dense.shape
    generator = torch.Generator().manual_seed(task.seed)
    network = dense_net(n_columns, task.n_classes, generator=generator)
    first_layer = next(network.parameters())
    # A penalty on each column's weights as a group switches off the columns that are noise.
    strength = 0.25 / math.sqrt(n_rows) / max(1, task.n_classes / 4)
    train(
        network,
        BayesBoundLoss(),
        as_tensor(task.design.dense),
        as_tensor(task.labels),
        steps=max(LEAST_STEPS, round(_STEPS_PER_ROOT_ROW[task.effort] * math.sqrt(n_rows))),
        batch_size=256,
        learning_rate=2e-2,
        weight_decay=0.1,
        seed=task.seed,
        penalty=lambda: strength * first_layer.norm(dim=0).sum(),
    )
    return TableModel(network)


BOUND = Critic("bound", _fit)
