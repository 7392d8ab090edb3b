"""Random changes to real and generated images alike, so that a small set is not learnt by heart.

Gradients pass through them to the generator, which therefore does not learn to draw them. Zhao,
Liu, Lin, Zhu and Han, "Differentiable augmentation for data-efficient GAN training".
"""

import torch
from torch import Tensor

DICE = 10  # uniform numbers needed for each image
_FARTHEST_SHIFT = 1 / 14  # of a side
_HOLE = 1 / 2  # of a side


def _recolour(images: Tensor, amounts: Tensor) -> Tensor:
    saturation, contrast, brightness = amounts.split(1, dim=1)
    images = images + saturation * (images - images.mean(1, keepdim=True))
    return images + (contrast * (images - images.mean((1, 2, 3), keepdim=True)) + brightness) / 2


def _shift_and_cut(side: int, shift: Tensor, hole: Tensor) -> tuple[Tensor, Tensor]:
    """Return matrices (n, 1, side, side) that shift one axis, and where a hole spans it."""
    places = torch.arange(side, device=shift.device)
    offset = (shift * (2 * round(side * _FARTHEST_SHIFT) + 1)).round()
    return places[:, None] - places == offset, (places - hole * side).abs() <= side * _HOLE / 2


def augment(images: Tensor, dice: Tensor, chance: float) -> Tensor:
    """Recolour, shift and cut a hole in images (n, c, h, w), as uniform `dice` (n, DICE) say.

    Each of the three has the given `chance`. Whatever is uncovered or cut out is mid-grey.
    """
    chances, colour, shift, hole = dice[..., None, None].split([3, 3, 2, 2], dim=1)
    recoloured, shifted, cut = (chances < chance).split(1, dim=1)
    shift = (shift - 0.5) * shifted
    down, rows = _shift_and_cut(images.shape[2], shift[:, :1], hole[:, :1])
    across, columns = _shift_and_cut(images.shape[3], shift[:, 1:], hole[:, 1:])
    changed = _recolour(images, (colour - 0.5) * recoloured)
    changed = down.to(changed) @ changed @ across.to(changed)
    changed = changed.masked_fill(cut & rows.mT & columns, 0)
    return changed.to(images.dtype, memory_format=torch.channels_last)
