"""What a critic is: a way to fit P(class | row), and the rows it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

import numpy as np
from scipy import sparse

Effort = Literal["quick", "default", "thorough"]


@dataclass(frozen=True)
class Design:
    """The same rows in the forms that different critics need. None holds NaN."""

    dense: np.ndarray  # (n, d) float32: standardised numbers, then indicators of categories
    bins: np.ndarray  # (n, b) uint8: quantile bins of numbers, levels of categories
    unordered: np.ndarray  # (b,) bool: the columns of `bins` that are categories
    wide: sparse.csr_array | np.ndarray | None  # n-grams and columns too many for `dense`
    images: np.ndarray | None  # (n, h, w, c), uint8 or float32 on any scale
    n_numbers: int = 0  # the first columns of `dense` and `bins`, which are the user's own numbers

    def rows(self, part: slice) -> "Design":
        wide, images = (
            None if block is None else block[part] for block in (self.wide, self.images)
        )
        return replace(self, dense=self.dense[part], bins=self.bins[part], wide=wide, images=images)


@dataclass(frozen=True)
class Task:
    """Training rows, in random order with the rows of a group adjacent.

    A contiguous slice is therefore a fair validation set. Every one of at least two classes
    occurs, though perhaps only once.
    """

    design: Design
    labels: np.ndarray  # (n,) int64 in [0, n_classes)
    n_classes: int
    effort: Effort
    seed: int
    memo: dict[str, np.ndarray] = field(default_factory=dict)  # work that critics share


class Model(Protocol):
    """A fitted critic. It must pickle, and score each row without regard to the others."""

    def scores(self, design: Design) -> np.ndarray:
        """Return (n, n_classes) logits. Pooling calibrates their scale and offsets."""
        ...


@dataclass(frozen=True)
class Critic:
    """A named way to fit a `Model`, which the task's seed makes repeatable."""

    name: str
    fit: Callable[[Task], Model]
    # Most fits run side by side in threads, on one core each, and may not touch global state.
    # An exclusive fit runs alone, with every core.
    exclusive: bool = False
