import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from bayesbound import InputError
from bayesbound.nn import PaperCNN
from bayesbound.nn.hardware import seeded
from bayesbound.nn.pixels import Pixels, jitter
from bayesbound.nn.pooled_convolution import pooled_convolution


def test_layers_are_those_of_section_4_2():
    layers = [layer for layer in PaperCNN(9).modules() if not list(layer.children())]
    kinds = [type(layer).__name__ for layer in layers if not isinstance(layer, nn.ReLU)]
    assert kinds == ["Conv2d", "Conv2d", "Dropout", "Linear", "Linear", "BatchNorm1d"]
    assert [tuple(layer.weight.shape) for layer in layers[:2]] == [(10, 1, 5, 5), (20, 10, 5, 5)]


@given(st.integers(6, 13), st.integers(6, 13), st.integers(1, 3), st.sampled_from([0, 2]))
def test_pooled_convolution_matches_pytorch_in_value_and_gradient(height, width, channels, padding):
    with seeded(height):
        layer = nn.Conv2d(channels, 4, 5, padding=padding).double()
        images = torch.randn(3, channels, height, width, dtype=torch.float64, requires_grad=True)
        expected = nn.functional.max_pool2d(layer(images), 2)
        pull = torch.randn_like(expected)
    found = pooled_convolution(images.permute(1, 2, 3, 0), layer).permute(3, 0, 1, 2)
    torch.testing.assert_close(found, expected)
    gradients = [
        torch.autograd.grad(y, [images, *layer.parameters()], pull) for y in (found, expected)
    ]
    torch.testing.assert_close(*gradients)


def test_ties_on_a_blank_background_share_one_gradient():
    layer = nn.Conv2d(1, 1, 5)
    layer.weight.data.fill_(1)
    pooled_convolution(torch.ones(1, 6, 6, 1), layer).sum().backward()
    assert layer.weight.grad.eq(1).all()


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 9, 15), (2, 25, 31)])
def test_reduced_precision_computes_the_same_network(shape):
    with seeded(0):
        network, images = PaperCNN(5, shape).eval(), 3 * torch.randn(6, *shape)
    with torch.autocast("cpu", torch.bfloat16):
        reduced = network(images)
    torch.testing.assert_close(reduced.float(), network(images), atol=0.02, rtol=0.02)


def test_images_may_come_with_channels_last_or_none():
    colour, grey = PaperCNN(2, (3, 8, 9)).eval(), PaperCNN(2, (1, 8, 9)).eval()
    images = torch.arange(432.0).view(2, 3, 8, 9).sin()
    torch.testing.assert_close(colour(images.movedim(1, 3)), colour(images))
    torch.testing.assert_close(grey(images[:, 0]), grey(images[:, :1]))


def test_wrong_image_shape_is_refused():
    with pytest.raises(InputError, match="shape="):
        PaperCNN()(torch.zeros(2, 3, 32, 32))


def test_pixels_ignore_the_scale_and_survive_a_constant_channel():
    images = np.random.default_rng(0).integers(256, size=(5, 100, 4, 2), dtype=np.uint8)
    images[..., 1] = 7
    floats = images.astype(np.float32) / 100 - 3
    found, same = (Pixels(x, max_side=32)(torch.tensor(x)) for x in (images, floats))
    assert found.shape == (5, 2, 32, 8)
    torch.testing.assert_close(found, same, atol=1e-4, rtol=0)


def test_jitter_moves_most_images_a_little():
    images = torch.zeros(8, 1, 20, 30)
    images[:, :, 3:9, 18:26] = 1
    generator = torch.Generator().manual_seed(0)
    torch.testing.assert_close(jitter(images, generator, strength=0), images)
    moved = jitter(images, generator)
    assert [not a.equal(b) for a, b in zip(moved, images, strict=True)] == [True] * 6 + [False] * 2
    assert ((moved * images).sum((1, 2, 3)) > 12).all()
