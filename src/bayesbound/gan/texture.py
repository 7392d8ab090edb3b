"""Layers that keep flat areas flat, although the networks work on 4x4 patches of pixels."""

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH = 4
_SPREAD = 0.7  # in cells; wide enough to wash out a checkerboard of cells
_COLOUR_DETAIL = 1 / 3  # beside detail in brightness
_FAINTEST = 0.03  # about four levels in 255
_NEARLY_PURE = 0.9  # a generator's tanh never reaches pure white or black, which would give it away


def _waves(length: int) -> Tensor:
    """Return cosines as orthonormal columns, from flat to fine.

    Across a colour's channels, the first is its brightness and the others are its tints.
    """
    places = torch.arange(float(length))
    waves = torch.cos((places[:, None] + 0.5) * places * torch.pi / length)
    return waves / waves.norm(dim=0)


def _spreading(cells: int, like: Tensor) -> Tensor:
    """Return the matrix (pixels, cells) that spreads values along one axis with a Gaussian."""
    centres = (torch.arange(cells * PATCH, device=like.device) + 0.5) / PATCH - 0.5
    apart = (centres[:, None] - torch.arange(cells, device=like.device)) / _SPREAD
    return (-apart.square() / 2).softmax(1).to(like.dtype)


class Painter(nn.Module):
    """Map cells (n, inputs, h, w) to pixels (n, channels, 4h, 4w), without drawing a grid.

    A plain convolution has its own weights for each place in a patch. Their errors repeat in every
    patch, as a 4-pixel texture. Here each cell spreads one colour smoothly, and the weights for a
    place sum to zero over the 3x3 cells, so they add detail only where neighbouring cells differ.
    """

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.04 * torch.randn(channels, inputs))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.detail = nn.Parameter(0.005 * torch.randn(channels * PATCH**2, inputs, 9))

    def patches(self, cells: Tensor, kernels: Tensor) -> Tensor:
        return functional.conv2d(cells, kernels.unflatten(2, (3, 3)), padding=1)

    def forward(self, cells: Tensor) -> Tensor:
        colours = functional.linear(cells.movedim(1, 3), self.weight, self.bias).movedim(3, 1)
        down, across = (_spreading(side, colours) for side in cells.shape[2:])
        detail = self.patches(cells, self.detail - self.detail.mean(2, keepdim=True))
        return functional.pixel_shuffle(detail, PATCH) + down @ colours @ across.T


class GatedPainter(Painter):
    """A painter that can turn each cell's detail off, and that learns coarse grey detail soonest.

    Adam moves all weights about as far, so weights for single pixels would sprinkle coloured noise.
    These are for waves, which are weaker the finer they are, as in photographs.
    """

    waves: Tensor

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__(inputs, channels)
        self.gate = nn.Parameter(0.02 * torch.randn(1, inputs, 1, 1))
        fineness = torch.cartesian_prod(*[torch.arange(float(PATCH))] * 2).norm(dim=1)
        in_space = torch.kron(_waves(PATCH), _waves(PATCH)) * 2.5 / (1 + fineness)
        in_colour = _waves(channels) * channels**0.5
        in_colour[:, 1:] *= _COLOUR_DETAIL
        self.register_buffer("waves", torch.kron(in_colour, in_space), persistent=False)

    def patches(self, cells: Tensor, kernels: Tensor) -> Tensor:
        detail = super().patches(cells, (self.waves @ kernels.flatten(1)).view_as(kernels))
        return detail * (2 * torch.sigmoid(4 * functional.conv2d(cells, self.gate) - 1))


class Roughness(nn.Module):
    """Map images (n, c, 4h, 4w) to cells (n, 17c, h, w): each patch's pixels, then its roughness.

    That is the log of the mean step between neighbours, in brightness and in each tint. From the
    pixels alone, a discriminator is slow to notice faint noise where an image should be flat.
    """

    steps: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        pixels = torch.eye(PATCH**2).unflatten(1, (PATCH, PATCH))
        steps = torch.cat([pixels.diff(dim=axis).flatten(1) for axis in (1, 2)], dim=1)
        self.register_buffer("steps", torch.kron(_waves(channels), steps), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        cells = functional.pixel_unshuffle(images, PATCH).movedim(1, 3).contiguous()
        steps = cells.clamp(-_NEARLY_PURE, _NEARLY_PURE) @ self.steps.to(cells.dtype)
        sizes = steps.abs().unflatten(3, (images.shape[1], -1)).mean(4)
        roughness = (sizes + _FAINTEST).log() + 3  # about 0 for a usual patch
        return torch.cat([cells, roughness.to(cells.dtype)], dim=3).movedim(3, 1)
