"""The feature spaces in which images are compared."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bayesbound.errors import InputError
from bayesbound.gan.pixels import PixelFormat
from bayesbound.nn.hardware import seeded
from bayesbound.nn.training import predict, train
from bayesbound.pretrained import ImageEncoder

_SEED = 0
_N_FEATURES = 128
_BATCH_SIZE = 128
_LEAST_PER_CLASS = 5  # on average; rarer labels are names of images, not classes


@dataclass(frozen=True)
class FeatureSpace:
    """A named map from uint8 images (n, h, w, c) to features (n, d)."""

    name: str
    embed: Callable[[np.ndarray], np.ndarray]
    classify: Callable[[np.ndarray], np.ndarray] | None = None  # features to indices of `classes`
    classes: tuple[str, ...] = ()


class Encode(nn.Module):
    """`PixelFormat.encode` as a first layer, so that images wait in memory as bytes."""

    def __init__(self, pixels: PixelFormat) -> None:
        super().__init__()
        self.pixels = pixels

    def forward(self, images: Tensor) -> Tensor:
        return self.pixels.encode(images)


def _convolutions(pixels: PixelFormat, *, normed: bool) -> list[nn.Module]:
    """Four 3x3 convolutions, down to a 4x4 grid of 64 channels at most."""
    stride = math.ceil(max(pixels.height, pixels.width) / 16)
    shapes = [
        (pixels.channels, 16, 2 * stride + 1, stride, stride),
        (16, 32, 3, 2, 1),
        (32, 64, 3, 1, 1),
        (64, 64, 3, 2, 1),
    ]
    layers: list[nn.Module] = [Encode(pixels)]
    for shape in shapes:
        layer = nn.Conv2d(*shape, bias=False)
        nn.init.kaiming_normal_(layer.weight)
        layers += [layer, *([nn.BatchNorm2d(shape[1])] if normed else []), nn.ReLU(True)]
    return [*layers, nn.Flatten()]


def _network(pixels: PixelFormat, *, normed: bool) -> nn.Sequential:
    network = nn.Sequential(*_convolutions(pixels, normed=normed)).eval()
    blank = torch.zeros(1, pixels.height, pixels.width, pixels.channels)
    dense = nn.Linear(network(blank).shape[1], _N_FEATURES)
    nn.init.kaiming_normal_(dense.weight)
    network.extend([dense, nn.ReLU(True)])
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _embedder(network: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    return lambda images: predict(network, torch.tensor(images), batch_size=128).numpy()


def _random_space(pixels: PixelFormat, device: torch.device) -> FeatureSpace:
    with seeded(_SEED):
        network = _network(pixels, normed=False).to(device)
    return FeatureSpace("a fixed random convolutional network", _embedder(network))


def _classifier_space(
    images: np.ndarray, labels: np.ndarray, pixels: PixelFormat, device: torch.device
) -> FeatureSpace:
    classes, codes = np.unique(labels.astype(str), return_inverse=True)
    with seeded(_SEED):
        body, head = _network(pixels, normed=True), nn.Linear(_N_FEATURES, len(classes))
    train(
        nn.Sequential(body, head),
        functional.cross_entropy,
        torch.tensor(images),
        torch.from_numpy(codes),
        steps=min(1000, 20 * math.ceil(len(images) / _BATCH_SIZE)),
        batch_size=_BATCH_SIZE,
        learning_rate=3e-3,
        seed=_SEED,
        device=device,
        reduced_precision=True,
    )
    return FeatureSpace(
        f"a small classifier trained on {len(images):,} images in {len(classes):,} classes",
        _embedder(body),
        lambda features: predict(head, torch.from_numpy(features)).argmax(1).numpy(),
        tuple(classes.tolist()),
    )


def feature_space(
    choice: str | Path, images: np.ndarray, labels: np.ndarray | None, device: torch.device
) -> FeatureSpace:
    """Build the space named "auto", "classifier" or "random", or load a pretrained model.

    "auto" trains the classifier on the real uint8 `images` if their labels form classes.
    """
    if choice not in ("auto", "classifier", "random"):
        return FeatureSpace(str(choice), ImageEncoder(choice, device))
    pixels = PixelFormat.of(images)
    if choice != "random" and labels is not None:
        n_classes = len(np.unique(labels.astype(str)))
        if 2 <= n_classes <= len(labels) / _LEAST_PER_CLASS:
            return _classifier_space(images, labels, pixels, device)
    if choice == "classifier":
        raise InputError(
            f"Classifier features need two or more classes of about {_LEAST_PER_CLASS} labelled "
            "images or more; give labels, or choose the random features."
        )
    return _random_space(pixels, device)
