"""Classes. Evidence is the log of posterior over prior, and a prediction is a posterior."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesbound.targets.losses import LogLoss
from bayesbound.targets.protocol import Evidence, Labelled, Predictions
from bayesbound.targets.softmax import log_shares, softmax
from bayesbound.targets.weighing import best_pool

# No critic may claim that a class is rarer than e^-12, so one rash critic cannot veto the rest.
_LEAST_PROBABILITY = np.float32(np.exp(-12))
_MOST_CELLS = 400_000  # rows times classes that a pool's few weights are fitted on


@dataclass(frozen=True)
class ClassCoding:
    n_classes: int
    present: np.ndarray  # the classes among the training rows
    log_prior: np.ndarray  # of those classes
    ordered: bool

    @property
    def loss(self) -> LogLoss:
        return LogLoss(len(self.present), self.ordered)

    def evidence(self, scores: np.ndarray, spread: bool) -> np.ndarray:
        known = np.log(softmax(scores) + _LEAST_PROBABILITY) - self.log_prior
        if len(self.present) == self.n_classes:
            return known
        evidence = np.repeat(known.min(axis=1, keepdims=True), self.n_classes, axis=1)
        evidence[:, self.present] = known
        return evidence


@dataclass(frozen=True)
class ClassPool:
    """A softmax of log prior + bias + weighted evidence, mixed with a share `noise` of the prior.

    The mixing lets the posterior level off, as it does when some labels are simply wrong.
    """

    weights: dict[str, float]
    bias: np.ndarray
    noise: float
    prior: np.ndarray

    @property
    def members(self) -> list[str]:
        return [name for name, weight in self.weights.items() if weight]

    def predict(self, evidence: Evidence, n_rows: int) -> Predictions:
        logits = np.tile(np.log(self.prior) + self.bias, (n_rows, 1))
        for name in self.members:
            if name in evidence:
                logits += self.weights[name] * evidence[name]
        posterior = (1 - self.noise) * softmax(logits) + self.noise * self.prior
        return Predictions.of(posterior, self.prior)


@dataclass(frozen=True)
class Classes:
    """Labels are indices into `classes`."""

    classes: tuple[Any, ...]
    ordered: bool = False

    @property
    def loss(self) -> LogLoss:
        return LogLoss(len(self.classes), self.ordered)

    def code(self, rows: Labelled) -> tuple[ClassCoding, np.ndarray] | None:
        present, labels = np.unique(rows.labels, return_inverse=True)
        if len(present) < 2:
            return None
        log_prior = log_shares(labels, len(present), rows.weights / rows.weights.mean())
        return ClassCoding(len(self.classes), present, log_prior, self.ordered), labels

    def silence(self, n_rows: int) -> np.ndarray:
        return np.zeros((n_rows, len(self.classes)), dtype=np.float32)

    def blind(self, rows: Labelled) -> np.ndarray:
        shares = np.exp(log_shares(rows.labels, len(self.classes), rows.weights), dtype=np.float64)
        return shares / shares.sum()

    def plain_pool(self, weights: dict[str, float], known: Labelled) -> ClassPool:
        return ClassPool(weights, np.zeros(len(self.classes)), 0.0, self.blind(known))

    def fit_pool(
        self, evidence: Evidence, rows: Labelled, known: Labelled, drifting: bool = False
    ) -> ClassPool:
        if not evidence or not len(rows.labels):
            return self.plain_pool({}, known)
        latest = slice(-max(_MOST_CELLS // len(self.classes), 5_000), None)
        scores, prior = np.array([said[latest].T for said in evidence.values()]), self.blind(known)
        weights, noise, bias = best_pool(scores, rows[latest], prior, biased=not drifting)
        return ClassPool(dict(zip(evidence, weights.tolist(), strict=True)), bias, noise, prior)

    def misfit(self, values: np.ndarray, rows: Labelled) -> float:
        likelihood = values[np.arange(len(values)), rows.labels]
        return -float(np.average(np.log(likelihood), weights=rows.weights))

    def signal(self, predictions: Predictions, rows: Labelled) -> float:
        blind = self.misfit(predictions.without_evidence().values, rows)
        return rows.worth * (blind - self.misfit(predictions.values, rows))
