"""What defines a run, apart from its images and its length."""

import math
from dataclasses import dataclass, replace

from bayesbound.errors import InputError
from bayesbound.gan.objectives import OBJECTIVES
from bayesbound.gan.pixels import PixelFormat

_SMALL_SET = 2500  # augmentation helped on 1,000 Fashion-MNIST images, and hurt on 4,000


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The choices that a resumed run must keep.

    Attributes:
        objective: "bayes", "minimax" or "non-saturating".
        output_norm: batch-normalise the discriminator's logits. The Bayes objective needs it.
        learning_rate: the generator's; the discriminator's is twice this.
        width: channels in the narrowest layers. The cost grows with its square.
        features: "auto", "classifier", "random", or a Hugging Face model's name or folder.
        samples: the most generated images, and the most held-out ones, behind each distance.
        augment: show the discriminator altered images, lest it learn a small set by heart.
            None turns it on for a small set.
        smooth: use networks that keep a 4-pixel texture and noise out of flat areas. None
            turns it on for colour images.
        design: 2, or 1 for the plainer networks and heavier augmentation of older checkpoints.
    """

    objective: str = "bayes"
    output_norm: bool = True
    learning_rate: float = 5e-4
    batch_size: int = 64
    width: int = 32
    seed: int = 0
    features: str = "auto"
    samples: int = 10_000
    augment: bool | None = None
    smooth: bool | None = None
    design: int = 2

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            choices = ", ".join(OBJECTIVES)
            raise InputError(f"Unknown objective {self.objective!r}; choose one of {choices}.")
        if not 0 < self.learning_rate < math.inf:
            raise InputError(f"The learning rate must be positive, not {self.learning_rate}.")
        check_range("batch size", self.batch_size, 2, 2**16)
        check_range("width", self.width, 4, 512)
        check_range("number of samples", self.samples, 4, 10**6)
        check_range("design", self.design, 1, 2)
        check_seed(self.seed)

    def suited_to(self, n_images: int, pixels: PixelFormat) -> "Settings":
        """Make the choices that were left open, for `n_images` training images."""
        return replace(
            self,
            augment=n_images <= _SMALL_SET if self.augment is None else self.augment,
            smooth=pixels.channels >= 3 if self.smooth is None else self.smooth,
        )


def check_range(name: str, value: int, least: int, most: int) -> None:
    """Refuse anything but a whole number from `least` to `most`."""
    if not (least <= value <= most and value == int(value)):
        raise InputError(
            f"The {name} must be a whole number from {least} to {most:,}, not {value}."
        )


def check_seed(seed: int) -> None:
    check_range("seed", seed, 0, 2**32 - 1)


# What checkpoints before version 3 mean where they are silent.
FIRST_DESIGN = Settings(design=1, augment=False, smooth=False)
