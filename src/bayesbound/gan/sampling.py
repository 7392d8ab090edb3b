"""Drawing images from a trained generator."""

from pathlib import Path

import numpy as np
import torch

from bayesbound.gan.networks import Generator
from bayesbound.gan.run import Run, load_run, restore
from bayesbound.gan.settings import check_range, check_seed
from bayesbound.io.idx import check_size
from bayesbound.nn.hardware import choose_device, seeded

_BATCH_SIZE = 128


@torch.no_grad()
def draw(generator: Generator, count: int, seed: int) -> np.ndarray:
    """Return uint8 images (count, h, w, c). A smaller count gives the first of the same images."""
    chance = torch.Generator().manual_seed(seed)
    device, pixels = next(generator.parameters()).device, generator.pixels
    images = np.empty((count, pixels.height, pixels.width, pixels.channels), np.uint8)
    for start in range(0, count, _BATCH_SIZE):
        noise = torch.randn(_BATCH_SIZE, generator.latent, generator=chance).to(device)
        images[start : start + _BATCH_SIZE] = pixels.decode(generator(noise))[: count - start]
    return images


def draw_from(run: Run, count: int, seed: int, last: bool, device: str | None) -> np.ndarray:
    """Return uint8 images (count, h, w, c) from a run's best or last averaged generator."""
    check_range("number of images", count, 1, 10**9)
    check_seed(seed)
    check_size(count * run.pixels.height * run.pixels.width * run.pixels.channels, run.folder)
    epoch = run.best.number  # refuses a run that has finished no epoch
    prefix = "average." if last or epoch == len(run.history) else "best."
    with seeded(0):  # building layers draws from the caller's global generator
        smooth, design = bool(run.settings.smooth), run.settings.design
        generator = Generator(run.pixels, run.settings.width, smooth=smooth, design=design)
    restore(run, generator.state_dict(prefix=prefix))
    return draw(generator.eval().to(choose_device(device)), count, seed)


def sample(
    folder: str | Path, n: int = 64, *, seed: int = 0, last: bool = False, device: str | None = None
) -> np.ndarray:
    """Return `n` new uint8 images, shaped like the ones that the run in `folder` trained on.

    They come from the epoch with the least Frechet distance, or from the `last` one.
    """
    run = load_run(folder)
    return run.pixels.arrange(draw_from(run, n, seed, last, device))
