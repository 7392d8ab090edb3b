import math

import pytest
import torch

from bayesbound.gan.augmentation import DICE, augment
from bayesbound.gan.game import standardise
from bayesbound.gan.networks import Discriminator, Generator, GroupDiscriminator
from bayesbound.gan.objectives import OBJECTIVES, bayes_bound
from bayesbound.gan.pixels import PixelFormat
from bayesbound.gan.settings import Settings
from bayesbound.gan.texture import GatedPainter, Painter, Roughness


def test_bayes_bound_at_the_best_discriminator_is_the_bayes_error():
    """Real is (0.75, 0.25) on two points and generated (0.25, 0.75), so the error is 0.25."""
    logits = 30 * torch.tensor([1.0, 1, 1, -1, 1, -1, -1, -1])
    assert bayes_bound(logits) == pytest.approx(0.25)
    assert OBJECTIVES["bayes"].generator(logits) == pytest.approx(-0.25)


def test_goodfellows_losses_match_their_formulas():
    logits = torch.logit(torch.tensor([0.8, 0.3]))
    value = math.log(0.8) + math.log(1 - 0.3)
    assert OBJECTIVES["minimax"].discriminator(logits) == pytest.approx(-value / 2)
    assert OBJECTIVES["minimax"].generator(logits) == pytest.approx(value / 2)
    assert OBJECTIVES["non-saturating"].discriminator(logits) == pytest.approx(-value / 2)
    assert OBJECTIVES["non-saturating"].generator(logits) == pytest.approx(-math.log(0.3))


@pytest.mark.parametrize(("frozen", "rewarded"), [(False, True), (True, False)])
def test_only_live_statistics_reward_a_wild_image(frozen, rewarded):
    logits = torch.tensor([1.0] * 16 + [-1.0] * 15 + [-12.0], requires_grad=True)
    OBJECTIVES["bayes"].generator(standardise(logits, frozen=frozen)).backward()
    assert bool(logits.grad[-1] > 0) == rewarded


@pytest.mark.parametrize("shape", [(28, 28, 1), (30, 45, 3), (33, 33, 4), (64, 64, 3)])
@pytest.mark.parametrize("smooth", [False, True])
def test_networks_fit_any_shape(shape, smooth):
    pixels = PixelFormat(*shape)
    images = Generator(pixels, 4, smooth=smooth)(torch.randn(3, 4))
    assert pixels.decode(images).shape == (3, *shape)
    assert Discriminator(pixels, 4)(images).shape == (3,)
    assert GroupDiscriminator(pixels, 4, 3, roughness=smooth)(images).shape == (3,)


@pytest.mark.parametrize(
    ("batch_size", "image", "seen"), [(8, 5, [4, 5, 6, 7]), (5, 4, [0, 1, 2, 4]), (3, 3, [3, 4, 5])]
)
def test_a_logit_depends_only_on_its_group_within_one_kind(batch_size, image, seen):
    torch.manual_seed(0)
    images = torch.randn(2 * batch_size, 1, 8, 8, requires_grad=True)
    GroupDiscriminator(PixelFormat(8, 8, 1), 4, batch_size).eval()(images)[image].backward()
    assert images.grad.flatten(1).any(1).nonzero().flatten().tolist() == seen


def test_small_sets_are_augmented_and_colour_is_smooth_unless_told():
    def choices(n_images, channels, **given):
        settings = Settings(**given).suited_to(n_images, PixelFormat(8, 8, channels))
        return settings.augment, settings.smooth

    assert choices(2000, 1) == (True, False)
    assert choices(20_000, 3) == (False, True)
    assert choices(2000, 3, augment=False, smooth=False) == (False, False)
    assert choices(20_000, 1, augment=True, smooth=True) == (True, True)


def test_roughness_tells_grey_noise_from_coloured_noise_and_ignores_the_level():
    checks = 0.1 * (-1.0) ** (torch.arange(4)[:, None] + torch.arange(4))
    grey, tinted = (
        torch.tensor(colour)[:, None, None] * checks for colour in ([1, 1, 1], [1, 0, -1])
    )
    cells = Roughness(3)(torch.stack([0 * grey, grey, tinted]) + 0.3)[..., 0, 0]

    steps = torch.tensor([[0, 0, 0], [0.2 * 3**0.5, 0, 0], [0, 0.2 * 2**0.5, 0]])
    assert torch.allclose(cells[:, 48:], (steps + 0.03).log() + 3, atol=1e-3)
    assert torch.equal(cells[2, :48], tinted.flatten() + 0.3)


@pytest.mark.parametrize("kind", [Painter, GatedPainter])
def test_like_cells_give_one_flat_colour_whatever_the_weights(kind):
    torch.manual_seed(0)
    painter = kind(8, 3)
    for weights in painter.parameters():
        torch.nn.init.normal_(weights)

    def paint(cells):
        return painter(cells)[..., 4:-4, 4:-4]

    assert paint(torch.rand(2, 8, 1, 1).expand(2, 8, 5, 5)).std((2, 3)).max() < 1e-4
    assert paint(torch.rand(2, 8, 5, 5)).std((2, 3)).min() > 0.1


def test_augmentation_changes_most_images_and_passes_gradients():
    torch.manual_seed(0)
    images, dice = torch.rand(400, 3, 14, 20).double(), torch.rand(400, DICE).double()
    untouched = (augment(images, dice, 0.5) == images).flatten(1).all(1).double().mean()
    assert 0.05 < untouched < 0.25
    few = images[:3, :, :8, :6].requires_grad_()
    assert torch.autograd.gradcheck(lambda x: augment(x, dice[:3], 1), few, fast_mode=True)


@pytest.mark.parametrize("smooth", [False, True])
def test_generator_starts_from_the_mean_colour(smooth):
    torch.manual_seed(0)
    generator = Generator(PixelFormat(16, 16, 3), 4, smooth=smooth)
    colour = torch.tensor([-0.8, 0.0, 0.5])
    generator.start_from(colour)
    assert torch.allclose(generator(torch.randn(64, 4)).mean((0, 2, 3)), colour, atol=0.1)
