"""The losses that critics minimise. Labels are (n,), and scores are (n, n_outputs).

Each is the negative log likelihood of an exponential family in its natural parameter. So its
gradient is the expected response less the observed one, and the same code can fit either.
"""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

import numpy as np

from bayesbound.targets.softmax import log_shares, log_softmax, softmax


@dataclass(frozen=True)
class LogLoss:
    """For classes: labels are int64 codes, and scores are logits."""

    n_classes: int
    ordered: bool = False  # whether neighbouring codes are neighbouring classes, as in a rating

    @property
    def n_outputs(self) -> int:
        return self.n_classes

    def start(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the best constant scores."""
        return log_shares(labels, self.n_classes, weights)

    def responses(self, labels: np.ndarray) -> np.ndarray:
        """Return a float32 table with a 1 at each row's class."""
        return np.eye(self.n_classes, dtype=np.float32)[labels]

    def expected(self, scores: np.ndarray) -> np.ndarray:
        """Return the mean responses that the scores stand for."""
        return softmax(scores)

    def row_losses(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return -log_softmax(scores)[np.arange(len(labels)), labels]

    def gradient(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self.losses_and_gradient(scores, labels)[1]

    def losses_and_gradient(
        self, scores: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return both for the cost of one."""
        gradient, own = softmax(scores), (np.arange(len(labels)), labels)
        shares = gradient[own]
        gradient[own] = shares - 1
        return -np.log(shares), gradient

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        """Return the diagonal of each row's Hessian."""
        shares = softmax(scores)
        return shares * (1 - shares)


@dataclass(frozen=True)
class SquaredLoss:
    """For numbers: labels are float32, scores are means, and the loss is half the squared gap."""

    n_outputs: ClassVar[int] = 1

    def start(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        mean = labels.mean() if weights is None else (labels * weights).sum() / weights.sum()
        return np.array([mean], dtype=np.float32)

    def responses(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None].astype(np.float32)

    def expected(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def row_losses(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return (scores[:, 0] - labels) ** 2 / 2

    def gradient(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return scores - labels[:, None]

    def losses_and_gradient(
        self, scores: np.ndarray, labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self.row_losses(scores, labels), self.gradient(scores, labels)

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)


Loss: TypeAlias = LogLoss | SquaredLoss
