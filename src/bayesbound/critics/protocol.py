"""What a critic is: a way to predict the label, and the rows it is given."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol

import numpy as np
from scipy import sparse

from bayesbound.targets.losses import LogLoss, Loss, SquaredLoss

Effort = Literal["quick", "default", "thorough"]
Choices = dict[Hashable, Any]


@dataclass(frozen=True)
class Design:
    """The same rows in the forms that different critics need. None holds NaN."""

    dense: np.ndarray  # (n, d) float32: standardised numbers, then indicators of categories
    bins: np.ndarray  # (n, b) uint8: quantile bins of ordered columns, then levels of categories
    unordered: np.ndarray  # (b,) bool: the columns of `bins` that are categories
    wide: sparse.csr_array | np.ndarray | None  # n-grams and columns too many for `dense`
    images: np.ndarray | None  # (n, h, w, c), uint8 or float32 on any scale
    n_numbers: int = 0  # the first columns of `dense` and `bins`, which are the user's own numbers

    def __len__(self) -> int:
        return len(self.dense)

    def rows(self, part: slice | np.ndarray) -> "Design":
        wide, images = (
            None if block is None else block[part] for block in (self.wide, self.images)
        )
        return replace(self, dense=self.dense[part], bins=self.bins[part], wide=wide, images=images)


@dataclass(frozen=True)
class Task:
    """Training rows, in random order with the rows of a group adjacent, or in time order.

    Either way, the last rows are a fair validation set for the ones before them.
    """

    design: Design
    # (n,): int64 codes in which every class occurs, though perhaps only once; or float32 numbers,
    # centred and scaled to unit variance.
    labels: np.ndarray
    weights: np.ndarray  # (n,) float32 with mean 1
    loss: Loss
    effort: Effort
    seed: int
    memo: dict[str, Any] = field(default_factory=dict)  # work that critics share
    # A fit that searches for its settings writes them in `choices`. A like fit may be handed them
    # as `advice`, and skip the search. They are a few settings, never anything fitted to the rows.
    advice: Choices = field(default_factory=dict)
    choices: Choices = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def rows(self, part: slice | np.ndarray) -> "Task":
        """Return some of the rows, among which a class may be missing."""
        labels, weights = self.labels[part], self.weights[part]
        weights = weights / weights.mean() if weights.any() else np.ones_like(weights)
        return replace(self, design=self.design.rows(part), labels=labels, weights=weights, memo={})

    def advised(self, advice: Choices | None) -> "Task":
        """Return one critic's own copy."""
        return replace(self, advice=advice or {}, choices={})

    def latest(self, most: int) -> "Task":
        return self if len(self) <= most else self.rows(slice(-most, None))

    def start(self) -> np.ndarray:
        """Return the best constant scores."""
        return self.loss.start(self.labels, self.weights)

    def total_loss(self, scores: np.ndarray) -> float:
        return float(self.loss.row_losses(scores, self.labels) @ self.weights)

    def split(self, share: float = 0.2, most: int = 5_000) -> tuple["Task", "Task"]:
        """Return the rows to fit on, and the later rows to choose settings with."""
        cut = len(self) - int(np.clip(share * len(self), 1, most))
        return self.rows(slice(max(cut, 1))), self.rows(slice(cut, None))


class Model(Protocol):
    """A fitted critic. It scores each row without regard to the others."""

    def scores(self, design: Design) -> np.ndarray:
        """Return (n, loss.n_outputs): logits, or means on the labels' scale."""
        ...


@dataclass(frozen=True)
class Critic:
    """A named way to fit a `Model`, which the task's seed makes repeatable."""

    name: str
    fit: Callable[[Task], Model]
    # Most fits run side by side in threads, on one core each, and may not touch global state.
    # An exclusive fit runs alone, with every core.
    exclusive: bool = False
    cheap: bool = False  # costs too little to be worth dropping
    late_learner: bool = False  # may find nothing on few rows, and everything on twice as many
    reads_table: bool = True  # false if it needs only `Design.images`
    local: bool = False  # learns fine detail slowly, as trees do
    spread: bool = False  # its score is the log of the noise's scale at the row, not a mean
    built_in: bool = True  # only a user's critic may fail without stopping the run
    fits: tuple[type, ...] = (LogLoss, SquaredLoss)  # the kinds of loss that it can fit
    description: str = ""  # a few words for reports
