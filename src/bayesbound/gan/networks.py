"""The generator and the discriminator.

Both treat each 4x4 patch of pixels as the channels of one cell. Their convolutions then run on
small grids with many channels, which a CPU multiplies several times faster than the reverse.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from bayesbound.gan.pixels import PixelFormat
from bayesbound.gan.texture import PATCH, GatedPainter, Painter, Roughness

_GROUP = 4  # images whose variety the discriminator sees
_VARIETY_GAIN = 4.0  # differences between images are smaller than the features themselves


def _cells(pixels: PixelFormat) -> tuple[int, int]:
    return math.ceil(pixels.height / PATCH), math.ceil(pixels.width / PATCH)


def _prepare(network: nn.Module) -> None:
    """Start as in Radford et al., "Unsupervised representation learning with deep convolutional
    generative adversarial networks"."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.normal_(layer.weight, std=0.02)
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class Generator(nn.Module):
    """Map standard normal noise (n, latent) to images (n, c, h, w) in [-1, 1]."""

    def __init__(
        self, pixels: PixelFormat, width: int, *, smooth: bool = False, design: int = 2
    ) -> None:
        super().__init__()
        self.pixels = pixels
        self.latent = width
        down, across = _cells(pixels)
        doubles = max(down, across) > 8
        if doubles:
            down, across = math.ceil(down / 2), math.ceil(across / 2)
        self.start = (down, across, width)

        def dense(inputs: int, outputs: int) -> list[nn.Module]:
            return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(True)]

        def square(inputs: int, outputs: int) -> list[nn.Module]:
            layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
            return [layer, nn.BatchNorm2d(outputs), nn.ReLU(True)]

        def double() -> list[nn.Module]:
            if smooth:
                return [nn.Upsample(scale_factor=2), *square(width, width)]
            return [*square(width, 4 * width), nn.PixelShuffle(2)]

        def paint(inputs: int) -> list[nn.Module]:
            if smooth:
                return [(Painter if design == 1 else GatedPainter)(inputs, pixels.channels)]
            layer = nn.Conv2d(inputs, pixels.channels * PATCH**2, 3, padding=1)
            return [layer, nn.PixelShuffle(PATCH)]

        self.stem = nn.Sequential(
            *dense(self.latent, 8 * width),
            *dense(8 * width, 8 * width),
            nn.Linear(8 * width, math.prod(self.start), bias=False),
        )
        self.body = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.ReLU(True),
            *(double() if doubles else []),
            *square(width, 2 * width),
            *paint(2 * width),
        )
        _prepare(self)
        if not smooth:
            # All pixels of a patch start alike, or a checkerboard lingers. Aitken et al.,
            # "Checkerboard artifact free sub-pixel convolution".
            kernels = self.body[-2].get_parameter("weight").detach()
            kernels.copy_(kernels[:: PATCH**2].repeat_interleave(PATCH**2, dim=0))

    @torch.no_grad()
    def start_from(self, colour: Tensor) -> None:
        """Begin near a mean colour (c,), as racing there from grey saturates the tanh."""
        *_, bias = (w for name, w in self.named_parameters() if name.endswith("bias"))
        bias.view(len(colour), -1).copy_(colour.clamp(-0.9, 0.9).atanh()[:, None])

    def forward(self, noise: Tensor) -> Tensor:
        cells = self.stem(noise).unflatten(1, self.start).permute(0, 3, 1, 2)
        return self.body(cells)[..., : self.pixels.height, : self.pixels.width].tanh()


class Discriminator(nn.Module):
    """Map images (n, c, h, w) in [-1, 1] to logits (n,), each image on its own."""

    def __init__(self, pixels: PixelFormat, width: int, *, roughness: bool = False) -> None:
        super().__init__()
        down, across = _cells(pixels)
        self.padding = (0, -pixels.width % PATCH, 0, -pixels.height % PATCH)
        layers: list[nn.Module] = [
            Roughness(pixels.channels) if roughness else nn.PixelUnshuffle(PATCH),
            nn.Conv2d(pixels.channels * (PATCH**2 + roughness), 2 * width, 3, padding=1),
            nn.LeakyReLU(0.2, True),
        ]
        for channels in [2 * width, 4 * width] if max(down, across) > 8 else [2 * width]:
            layers += [nn.Conv2d(2 * width, channels, 3, 2, 1), nn.LeakyReLU(0.2, True)]
            down, across = math.ceil(down / 2), math.ceil(across / 2)
        self.body = nn.Sequential(*layers)
        self.hidden = nn.Linear(channels * down * across, 4 * width)
        self.head = nn.Linear(4 * width, 1)
        _prepare(self)

    def summarise(self, cells: Tensor) -> Tensor:
        """Map cells (n, h, w, channels) to the hidden layer."""
        return self.hidden(cells.flatten(1))

    def forward(self, images: Tensor) -> Tensor:
        if any(self.padding):
            images = functional.pad(images, self.padding)
        hidden = self.summarise(self.body(images).permute(0, 2, 3, 1))
        return self.head(functional.leaky_relu(hidden, 0.2))[:, 0]


class GroupDiscriminator(Discriminator):
    """A discriminator with batch norms, which also sees how much each few images differ.

    The plain one stays near chance while the samples are still poor, and so teaches little.
    Images come in whole batches of `batch_size`, each all real or all generated. In evaluation
    mode the norms use the statistics of the latest training pass. The variety is after Karras et
    al., "Progressive growing of GANs for improved quality, stability, and variation".
    """

    def __init__(
        self, pixels: PixelFormat, width: int, batch_size: int, *, roughness: bool = False
    ) -> None:
        super().__init__(pixels, width, roughness=roughness)
        for place, layer in reversed(list(enumerate(self.body))[2:]):
            if isinstance(layer, nn.Conv2d):
                self.body.insert(place + 1, nn.BatchNorm2d(layer.out_channels, momentum=1))
                layer.bias = None
        # A norm cancels a bias, whose gradient is then only rounding, which Adam would magnify.
        self.hidden.register_parameter("bias", None)
        self.variety = nn.Linear(len(self.body[-2].get_parameter("weight")), 4 * width, bias=False)
        self.norm = nn.BatchNorm1d(4 * width, momentum=1)
        _prepare(self.variety)
        self.batch_size = batch_size

    def summarise(self, cells: Tensor) -> Tensor:
        # A batch that ends on a short group fills it up with its own first images.
        places = torch.arange(self.batch_size + -self.batch_size % _GROUP, device=cells.device)
        batches = cells.flatten(1, 2).unflatten(0, (-1, self.batch_size))
        groups = batches.index_select(1, places % self.batch_size).unflatten(1, (-1, _GROUP))
        apart = (groups - groups.mean(2, keepdim=True)).abs().mean((2, 3))
        variety = apart.repeat_interleave(_GROUP, dim=1)[:, : self.batch_size].flatten(0, 1)
        return self.norm(super().summarise(cells) + _VARIETY_GAIN * self.variety(variety))
