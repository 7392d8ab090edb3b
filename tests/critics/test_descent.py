from itertools import pairwise

import numpy as np
import pytest
import torch

from bayesbound.critics.descent import Network, Penalty, Rows, descend
from bayesbound.critics.lanes import widened


@pytest.mark.parametrize("projects", [False, True])
def test_the_compiled_steps_equal_autograd_and_adam(projects):
    rng = np.random.default_rng(0)
    sizes, prior = np.array([5, 3, 8, 6, 4]), np.array([0.1, 0.2, 0.3, 0.4], np.float32)
    layers = [rng.normal(0, 0.5, (a + 1, b)).astype(np.float32) for a, b in pairwise(sizes)]
    inputs, labels = rng.normal(size=(50, 5)).astype(np.float32), rng.integers(4, size=50)
    batches, penalty = rng.integers(50, size=(10, 16)), Penalty(0.8, 0.3, 0.1)
    network = Network(layers, projects, 0.2)
    data = Rows(widened(inputs), labels.astype(np.float32), np.ones(50, np.float32), prior)
    network = descend(network, penalty, data, batches, np.full(10, 0.02), np.full(10, 0.05))

    weights, noise = [torch.tensor(layer, requires_grad=True) for layer in layers], 0.2
    adam = torch.optim.Adam(weights, lr=0.02, betas=(0.9, 0.99))
    for rows in batches:
        z = torch.tensor(inputs[rows])
        for at, matrix in enumerate(weights):
            z = z @ matrix[:-1] + matrix[-1]
            if projects <= at < len(weights) - 1:
                z = z * (1 + z / (z**2 + 3).sqrt()) / 2
        random = noise * torch.tensor(prior[labels[rows]])
        likelihood = (1 - noise) * z.softmax(dim=1)[range(16), labels[rows]] + random
        size = penalty.inputs * weights[0][:-1].norm(dim=1).sum()
        size = size + penalty.units * weights[0][:-1].norm(dim=0).sum()
        size = size + penalty.squares * sum(matrix.square().sum() for matrix in weights[1:])
        adam.zero_grad()
        (0.05 * size - likelihood.log().mean()).backward()
        adam.step()
        noise += 0.3 * ((random / likelihood).mean().item() - noise)

    expected = np.concatenate([matrix.detach() for matrix in weights], axis=None)
    np.testing.assert_allclose(np.concatenate(network.layers, axis=None), expected, atol=1e-4)
    assert network.noise == pytest.approx(noise, abs=1e-5)
