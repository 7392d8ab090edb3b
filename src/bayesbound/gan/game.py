"""The two players, one round between them, and the state that resumes it."""

import copy
from collections.abc import Callable
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import update_bn

from bayesbound.gan.augmentation import DICE, augment
from bayesbound.gan.networks import Discriminator, Generator, GroupDiscriminator
from bayesbound.gan.objectives import OBJECTIVES
from bayesbound.gan.pixels import PixelFormat
from bayesbound.gan.replay import Replay
from bayesbound.gan.settings import Settings
from bayesbound.nn.hardware import mixed_precision, seeded
from bayesbound.nn.training import AdamW

_BETAS = (0.0, 0.99)
_DISCRIMINATOR_PACE = 2.0  # its learning rate over the generator's
_AVERAGE_SPAN = 0.1  # the share of the latest steps that the averaged generator remembers
_AVERAGE_EVERY = 4
_AUGMENT_CHANCE = {1: 0.5, 2: 0.2}  # by design; 0.2 did better on 1,000 Fashion-MNIST images
# The gap between the mean standardised logits of real and generated images is at most 2. Near that,
# the error has saturated and the game breaks down, so pixel noise is added to hold the gap here.
_WIDEST_GAP = 1.6
_NOISE_PACE = 0.5  # the change in the noise over `_SETTLING_STEPS`, for each unit of excess gap
_SETTLING_STEPS = 250  # any discriminator wins at first
_BATCHES_MOVED = 32  # to the device at once, since each move waits for it


def standardise(logits: Tensor, *, frozen: bool) -> Tensor:
    """Batch-normalise the logits of real and generated images together, with no learned scale.

    Apart, both kinds would get mean zero. The generator sees the statistics `frozen`: otherwise
    it learns to emit a few wild images, whose logits inflate the variance and flatten all others.
    """
    variance, mean = torch.var_mean(logits.detach() if frozen else logits, correction=0)
    return (logits - mean) * (variance + 1e-5).rsqrt()


class Game:
    """A generator, its average over recent steps, a discriminator and their optimisers."""

    def __init__(
        self, images: np.ndarray, pixels: PixelFormat, settings: Settings, device: torch.device
    ) -> None:
        self.images = torch.from_numpy(images)  # uint8 (n, h, w, c), in random order
        settings = settings.suited_to(len(images), pixels)
        self.pixels, self.settings, self.device = pixels, settings, device
        self.objective = OBJECTIVES[settings.objective]
        width, batch_size = settings.width, min(settings.batch_size, len(images))
        smooth, design = bool(settings.smooth), settings.design
        # On a set small enough to need augmenting, the discriminator has the upper hand already.
        roughness = smooth and not settings.augment
        with seeded(settings.seed):
            self.generator = Generator(pixels, width, smooth=smooth, design=design).to(device)
            self.discriminator = (
                Discriminator(pixels, width)
                if design == 1
                else GroupDiscriminator(pixels, width, batch_size, roughness=roughness)
            ).to(device)
        self.generator.start_from(pixels.encode(self.images[:1000]).mean((0, 2, 3)))
        self.average = copy.deepcopy(self.generator).requires_grad_(False).eval()
        self.steps = torch.zeros((), dtype=torch.int64)
        self._weights: list[Tensor] = list(self.generator.parameters())
        self._mean_weights: list[Tensor] = list(self.average.parameters())
        self._generator_adam = AdamW(self._weights, betas=_BETAS)
        self._discriminator_adam = AdamW(self.discriminator.parameters(), betas=_BETAS)
        self._precision = mixed_precision(device)
        # A step reads and writes only these and `state`, so that a GPU can replay it.
        self._chance = torch.Generator(device if device.type == "cuda" else "cpu")
        self._batch = self.images[:batch_size].to(device, copy=True)
        self._total_loss = torch.zeros((), device=device)
        self._total_gap = torch.zeros((), device=device)
        self.noise = torch.zeros((), device=device)  # its standard deviation, for pixels in [-1, 1]
        self.replay: Replay | None = None

    def record_step(self) -> None:
        """On CUDA, replay steps from now on as a graph."""
        if self.device.type == "cuda":
            self.replay = Replay(self._step, self.state().values(), self._chance)

    def _draw(self, sampler: Callable[..., Tensor], *shape: int) -> Tensor:
        return sampler(shape, generator=self._chance, device=self._chance.device).to(self.device)

    def _shown(self, images: Tensor) -> Tensor:
        if self.settings.augment:
            dice = self._draw(torch.rand, len(images), DICE)
            images = augment(images, dice, _AUGMENT_CHANCE[self.settings.design])
        # A recorded step cannot branch, and asking a GPU for the noise would wait for it.
        if self.settings.design > 1 and (self.device.type != "cpu" or self.noise > 0):
            images = images + (self.noise * self._draw(torch.randn, *images.shape)).to(images.dtype)
        return images

    def _logits(self, real: Tensor, fake: Tensor, *, for_generator: bool) -> Tensor:
        self.discriminator.train(not for_generator)  # the generator must not move the norms
        with self._precision:
            if for_generator:
                with torch.no_grad():
                    of_real = self.discriminator(real)
                raw = torch.cat([of_real, self.discriminator(fake)])
            else:
                raw = self.discriminator(torch.cat([real, fake.detach()]))
        logits = raw.float()
        return standardise(logits, frozen=for_generator) if self.settings.output_norm else logits

    @torch.enable_grad()
    def _step(self) -> None:
        """Move the discriminator, then the generator."""
        rate = self.settings.learning_rate
        with self._precision:
            fake = self.generator(self._draw(torch.randn, len(self._batch), self.generator.latent))
        real, fake = self._shown(self.pixels.encode(self._batch).to(fake.dtype)), self._shown(fake)

        logits = self._logits(real, fake, for_generator=False)
        of_real, of_fake = standardise(logits.detach(), frozen=True).chunk(2)
        self._total_gap += (of_real - of_fake).mean()
        loss = self.objective.discriminator(logits)
        loss.backward()
        self._discriminator_adam.step(_DISCRIMINATOR_PACE * rate)

        logits = self._logits(real, fake, for_generator=True)
        self.objective.generator(logits).backward(inputs=self._weights)
        self._generator_adam.step(rate)
        self._total_loss += loss.detach()

    @torch.no_grad()
    def _update_average(self, new_steps: int) -> None:
        share = new_steps / (new_steps + _AVERAGE_SPAN * int(self.steps))
        torch._foreach_lerp_(self._mean_weights, self._weights, share)

    def play_epoch(
        self, epoch: int, progress: Callable[[float], None] = lambda share: None
    ) -> float:
        """Pass once over the images. Return the discriminator's mean loss.

        All chance comes from the seed and the epoch's number, so resuming needs no random state.
        """
        seed = np.random.SeedSequence([self.settings.seed, epoch]).generate_state(1)
        self._chance.manual_seed(int(seed[0]))
        order = torch.randperm(len(self.images), generator=self._chance, device=self._chance.device)
        n_steps = len(order) // len(self._batch)
        batches = order[: n_steps * len(self._batch)].view(n_steps, -1).cpu()
        moved = (self.images[rows].to(self.device) for rows in batches.split(_BATCHES_MOVED))
        self._total_loss.zero_()
        self._total_gap.zero_()
        for done, batch in enumerate(chain.from_iterable(moved), start=1):
            self._batch.copy_(batch)
            (self.replay or self._step)()
            self.steps += 1
            if done % _AVERAGE_EVERY == 0 or done == n_steps:
                self._update_average((done - 1) % _AVERAGE_EVERY + 1)
                progress(done / n_steps)
        if self.steps >= _SETTLING_STEPS:
            pace = _NOISE_PACE * min(1, n_steps / _SETTLING_STEPS)
            self.noise.add_(pace * (self._total_gap / n_steps - _WIDEST_GAP)).clamp_(0, 1)
        return float(self._total_loss) / n_steps

    def settle_average(self) -> None:
        """Measure the averaged generator's batch statistics, which no live weights ever had."""
        with self._precision:
            update_bn(
                [self._draw(torch.randn, 256, self.average.latent) for _ in range(8)], self.average
            )

    def state(self) -> dict[str, Tensor]:
        """Name every tensor that training changes. They are live: copy into them to restore."""
        state = {"steps": self.steps} | ({"noise": self.noise} if self.settings.design > 1 else {})
        for name in ("generator", "average", "discriminator"):
            state |= getattr(self, name).state_dict(prefix=f"{name}.")
        for player, adam in enumerate([self._generator_adam, self._discriminator_adam]):
            slots = (slot for group in adam.groups.values() for _, *own in group for slot in own)
            state |= {f"adam.{player}.{index}": slot for index, slot in enumerate(slots)}
        return state
