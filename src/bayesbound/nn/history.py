"""The bound on training and held-out rows, epoch by epoch."""

import math
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from bayesbound.nn.bounds import BayesBoundLoss
from bayesbound.nn.training import predict

Rows = tuple[Tensor, Tensor]  # inputs and labels

_MOST_TRAINING_ROWS = 10_000  # scored each epoch; more would slow training and change little
_CERTAIN = 1e4  # a logit whose sigmoid is exactly 1


@dataclass
class History:
    """Pass `record` to `train` as `on_epoch`, and read the three `curves` afterwards."""

    module: nn.Module
    bound: BayesBoundLoss
    training: Rows
    held_out: Rows | None
    curves: dict[str, list[float]] = field(default_factory=dict)

    def record(self, epoch: int) -> None:
        """Score the module as it stands."""
        stride = math.ceil(len(self.training[1]) / _MOST_TRAINING_ROWS)
        inputs, labels = (part[::stride] for part in self.training)
        figures = {"training_bound": self.bound(predict(self.module, inputs), labels)}
        if self.held_out is not None:
            outputs, labels = predict(self.module, self.held_out[0]), self.held_out[1]
            figures["held_out_bound"] = self.bound(outputs, labels)
            figures["held_out_error"] = self._error(outputs, labels)
        for name, figure in figures.items():
            self.curves.setdefault(name, []).append(float(figure))

    def _error(self, outputs: Tensor, labels: Tensor) -> Tensor:
        """The bound at outputs so sure of each decision that it is the error, or the cost."""
        scores = self.bound.scores(outputs)
        sure = torch.full_like(scores, -_CERTAIN).scatter_(1, scores.argmax(1, True), _CERTAIN)
        return self.bound(sure[:, 1:] if self.bound.form == "paper" else sure, labels)
