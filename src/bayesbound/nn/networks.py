"""The paper's convolutional network, a stronger one, and a small dense one."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bayesbound.errors import InputError
from bayesbound.nn.pooled_convolution import pooled_convolution

Shape = tuple[int, int, int]  # channels, height, width
LEAST_STEPS = 60  # of training, for the running statistics of these networks' norms to settle


class PaperCNN(nn.Module):
    """The network of section 4.2 of the paper, from images (n, c, h, w) to logits.

    Two 5x5 convolutions of 10 and 20 channels, dropout, two dense layers and a batch norm. The
    closing sigmoid is applied by `BayesBoundLoss`. The paper leaves open the pooling (here 2x2
    maxima), the activation (ReLU), the hidden width and the dropout rate. Images may also come as
    (n, h, w) or (n, h, w, c).

    >>> PaperCNN(n_outputs=9)(torch.rand(4, 1, 28, 28)).shape
    torch.Size([4, 9])
    """

    def __init__(
        self,
        n_outputs: int = 10,
        shape: Shape = (1, 28, 28),
        *,
        hidden: int = 128,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.shape = tuple(shape)
        channels, height, width = shape
        if min(height, width) < 4:
            raise InputError(f"Images of {height}x{width} are too small; give at least 4x4 pixels.")
        # Unpadded, two 5x5 convolutions would use up a small image.
        padding = 0 if min(height, width) >= 24 else 2
        for _ in range(2):
            height, width = ((side - 4 + 2 * padding) // 2 for side in (height, width))
        self.first = nn.Conv2d(channels, 10, 5, padding=padding)
        self.second = nn.Conv2d(10, 20, 5, padding=padding)
        self.head = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(20 * height * width, hidden),
            nn.ReLU(),
            nn.Linear(hidden, n_outputs),
            nn.BatchNorm1d(n_outputs),
        )

    def forward(self, images: Tensor) -> Tensor:
        if images.ndim == 3:
            images = images[:, None]
        elif images.ndim == 4 and images.shape[1:] != self.shape == images.movedim(3, 1).shape[1:]:
            images = images.movedim(3, 1)
        if images.shape[1:] != self.shape:
            raise InputError(
                f"This network takes images shaped {self.shape}, not {tuple(images.shape[1:])}; "
                "build it with shape=(channels, height, width)."
            )
        if images.is_cpu and torch.is_autocast_enabled("cpu"):
            maps = images.to(torch.get_autocast_dtype("cpu")).permute(1, 2, 3, 0).contiguous()
            for layer in (self.first, self.second):
                maps = pooled_convolution(maps, layer).relu_()
            return self.head(maps.flatten(0, 2).T.contiguous())
        for layer in (self.first, self.second):
            images = functional.max_pool2d(layer(images), 2).relu()
        return self.head(images.flatten(1))


def _normed(convolution: nn.Conv2d, *pool: nn.Module) -> list[nn.Module]:
    return [convolution, *pool, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True)]


def conv_net(n_outputs: int, shape: Shape, width: int = 32) -> nn.Module:
    """Return five batch-normed convolutions under a global maximum, from (n, c, h, w) to logits.

    The first one strides down to at most 16x16, so the cost barely depends on the image size.
    """

    def square(inputs: int, outputs: int) -> nn.Conv2d:
        return nn.Conv2d(inputs * width, outputs * width, 3, padding=1, bias=False)

    down, across = (math.ceil(side / 16) for side in shape[1:])
    kernel = (2 * down + 1, 2 * across + 1)
    network = nn.Sequential(
        *_normed(nn.Conv2d(shape[0], width, kernel, (down, across), (down, across), bias=False)),
        *_normed(square(1, 2), nn.MaxPool2d(2, ceil_mode=True)),
        *_normed(square(2, 2)),
        *_normed(square(2, 3), nn.MaxPool2d(2, ceil_mode=True)),
        *_normed(square(3, 3)),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(3 * width, n_outputs),
    )
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class _Dense(nn.Module):
    """A linear layer drawn from a given generator, where `nn.Linear` uses the global one."""

    def __init__(self, inputs: int, outputs: int, generator: torch.Generator | None) -> None:
        super().__init__()
        draw = torch.randn(outputs, inputs, generator=generator)
        self.weight = nn.Parameter(draw / math.sqrt(max(inputs, 1)))
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return functional.linear(rows, self.weight, self.bias)


def dense_net(
    n_inputs: int,
    n_outputs: int,
    *,
    hidden: int = 64,
    normed: bool = True,
    generator: torch.Generator | None = None,
) -> nn.Module:
    """Return two hidden SiLU layers, from rows (n, n_inputs) to logits.

    If `normed`, the paper's batch norm closes the network. Without it a sigmoid can saturate on
    one answer for every row, where the bound has no gradient left.
    """
    return nn.Sequential(
        _Dense(n_inputs, hidden, generator),
        nn.SiLU(),
        _Dense(hidden, hidden, generator),
        nn.SiLU(),
        _Dense(hidden, n_outputs, generator),
        nn.BatchNorm1d(n_outputs) if normed else nn.Identity(),
    )


class Standardise(nn.Module):
    """Centre and scale columns as in `rows`."""

    mean: Tensor
    spread: Tensor

    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        spread = rows.std(0, correction=0)
        self.register_buffer("mean", rows.mean(0))
        self.register_buffer("spread", spread.where(spread > 0, 1.0))

    def forward(self, rows: Tensor) -> Tensor:
        return (rows - self.mean) / self.spread
