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


def _places(kernels: Tensor) -> tuple[Tensor, ...]:
    """Return the corner that the layer's kernel fills in each of (4, out, c, side, side)."""
    corners = product((slice(None, -1), slice(1, None)), repeat=2)
    return tuple(kernels[k, :, :, rows, columns] for k, (rows, columns) in enumerate(corners))


def _add_up(patches: Tensor, shape: torch.Size) -> Tensor:
    """Sum patches (c, side, side, rows, columns, n), two pixels apart, into (c, h, w, n)."""
    _, side, _, rows, columns, _ = patches.shape
    total = patches.new_zeros(shape)
    for i, j in product(range(0, side, 2), repeat=2):
        cells = total[:, i : i + 2 * rows, j : j + 2 * columns].unfold(1, 2, 2).unfold(2, 2, 2)
        cells.add_(patches[:, i : i + 2, j : j + 2].permute(0, 3, 4, 5, 1, 2))
    return total


class _LargestResponse(torch.autograd.Function):
    """The four outputs under one maximum read the same patch, a pixel wider than the kernel.

    So they are the responses, at stride 2, to four shifted copies of that kernel.
    """

    @staticmethod
    def forward(context: Any, images: Tensor, weight: Tensor) -> Tensor:
        side = weight.shape[-1] + 1
        kernels = images.new_zeros(4, *weight.shape[:2], side, side)
        for place in _places(kernels):
            place.copy_(weight)
        patches = images.unfold(1, side, 2).unfold(2, side, 2)
        patches = patches.permute(0, 4, 5, 1, 2, 3).contiguous()
        matrix = kernels.flatten(0, 1).flatten(1)
        four = (matrix @ patches.flatten(0, 2).flatten(1)).view(4, -1, *patches.shape[3:])
        largest = four[0].maximum(four[1]).maximum(four[2].maximum(four[3]))
        if any(context.needs_input_grad):
            # 0 for the largest and -1 for the others: booleans would be slow to convert.
            context.save_for_backward(matrix, patches, four.sub_(largest).sign_())
            context.shapes = images.shape, kernels.shape
        return largest

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        matrix, patches, lost = context.saved_tensors
        image_shape, kernel_shape = context.shapes
        share = gradient / (lost[0] + lost[1]).add_(lost[2]).add_(lost[3]).add_(4)  # ties split it
        four = share.addcmul(lost, share).reshape(len(matrix), -1)
        a, b, c, d = _places((four @ patches.flatten(0, 2).flatten(1).T).view(kernel_shape))
        to_weight = a + b + c + d
        if not context.needs_input_grad[0]:
            return None, to_weight
        to_patches = (matrix.T.contiguous() @ four).view(patches.shape)
        return _add_up(to_patches, image_shape), to_weight


def pooled_convolution(images: Tensor, layer: nn.Conv2d) -> Tensor:
    """Return `max_pool2d(layer(images), 2)`, with images laid out (c, h, w, n) on both sides.

    The layer has an odd square kernel, a bias, stride 1 and equal padding all round.
    """
    assert layer.bias is not None
    if padding := int(layer.padding[0]):
        images = functional.pad(images, (0, 0, *[padding] * 4))
    largest = _LargestResponse.apply(images, layer.weight.to(images.dtype))
    return largest + layer.bias.to(images.dtype)[:, None, None, None]
