"""A convolution and the 2x2 maximum after it, as one matrix product.

With 10 or 20 channels, PyTorch's CPU kernels leave most vector lanes idle. Here the batch is the
last axis instead, so every copy and comparison runs along it.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional


class _Patches(torch.autograd.Function):
    """Copy out every second square patch: (c, h, w, n) to (c, side, side, rows, columns, n)."""

    @staticmethod
    def forward(context: Any, images: Tensor, side: int) -> Tensor:
        context.shape = images.shape
        return images.unfold(1, side, 2).unfold(2, side, 2).permute(0, 4, 5, 1, 2, 3).contiguous()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        _, side, _, rows, columns, _ = gradient.shape
        total = gradient.new_zeros(context.shape)
        for i, j in product(range(side), repeat=2):
            total[:, i : i + 2 * rows : 2, j : j + 2 * columns : 2].add_(gradient[:, i, j])
        return total, None


class _LargestOfFour(torch.autograd.Function):
    """`amax(0)` of four slices, without the slow conversions from booleans in its gradient."""

    @staticmethod
    def forward(context: Any, four: Tensor) -> Tensor:
        largest = four[0].maximum(four[1]).maximum(four[2].maximum(four[3]))
        context.save_for_backward(four, largest)
        return largest

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> Tensor:
        four, largest = context.saved_tensors
        wins = (four - largest).sign_().add_(1)
        return wins.mul_(gradient / (wins[0] + wins[1] + wins[2] + wins[3]))


def pooled_convolution(images: Tensor, layer: nn.Conv2d) -> Tensor:
    """Return `max_pool2d(layer(images), 2)`, with images laid out (c, h, w, n) on both sides.

    The layer has a square kernel, a bias, stride 1 and equal padding all round. The four outputs
    under one maximum read the same patch, one pixel wider than the kernel, through four shifted
    copies of that kernel.
    """
    assert layer.bias is not None
    if padding := int(layer.padding[0]):
        images = functional.pad(images, (0, 0, *[padding] * 4))
    weight = layer.weight.to(images.dtype)
    shifts = product((0, 1), repeat=2)
    kernels = torch.cat([functional.pad(weight, (j, 1 - j, i, 1 - i)) for i, j in shifts])
    patches = _Patches.apply(images, kernels.shape[-1])
    four = kernels.flatten(1) @ patches.flatten(0, 2).flatten(1)
    largest = _LargestOfFour.apply(four.view(4, len(weight), *patches.shape[3:]))
    return largest + layer.bias.to(images.dtype)[:, None, None, None]
