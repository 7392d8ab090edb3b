"""Fitting critics on some rows and scoring others, side by side on the cores there are."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

import numpy as np
from joblib import cpu_count

from bayesbound.critics.encoding import Encoder
from bayesbound.critics.protocol import Choices, Critic, Design, Effort, Task
from bayesbound.engine.cores import cores_each, from_both_ends
from bayesbound.engine.fold import Fold
from bayesbound.table.features import Features
from bayesbound.targets.protocol import Labelled, Target

# Past this, more training rows cost time and memory and gain next to nothing. All are scored.
MOST_TRAINING_ROWS = {"quick": 100_000, "default": 300_000, "thorough": 2_000_000}
_ROWS_AT_ONCE = 50_000

Chore = Callable[[], object] | None


@dataclass(frozen=True)
class Orders:
    """How the critics are to be fitted on some rows."""

    seed: int
    keep_models: bool = False
    advice: Mapping[str, Choices] = field(default_factory=dict)  # by critic, from an earlier fit
    resting: Collection[str] = ()  # the critics that sit this fit out


@dataclass(frozen=True)
class Split:
    """Positions in the input to train on, with their labels, and positions to score."""

    train: np.ndarray
    known: Labelled
    test: np.ndarray
    orders: Orders


@dataclass
class Fitted:
    """What the critics of one split said of its test rows."""

    fold: Fold | None = None  # if the models were kept
    evidence: dict[str, np.ndarray] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    choices: dict[str, Choices] = field(default_factory=dict)


@dataclass(frozen=True)
class Fitter:
    features: Features
    target: Target
    effort: Effort
    jobs: int

    def fit(
        self,
        splits: Sequence[Split],
        critics: Sequence[Critic],
        done: Callable[[int], None],
        meanwhile: Chore = None,
    ) -> list[Fitted]:
        """Fit every critic on every split, calling `done` with the rows of each finished fit."""
        return self.fit_here(splits, critics, needs_table(critics), done, meanwhile)

    def fit_here(
        self,
        splits: Sequence[Split],
        critics: Sequence[Critic],
        tabular: bool,
        done: Callable[[int], None] = lambda rows: None,
        meanwhile: Chore = None,
    ) -> list[Fitted]:
        """A fit that shares the machine uses one core, so their number never changes a result."""
        results = [Fitted() for _ in splits]
        chores = [] if meanwhile is None else [meanwhile]
        spreads = tuple(critic.name for critic in critics if critic.spread)

        def batch(at: int, chosen: Sequence[Critic]) -> list[Callable[[], None]]:
            split, orders, fitted = splits[at], splits[at].orders, results[at]
            if (prepared := self._prepare(split, tabular, spreads)) is None:
                return []
            if orders.keep_models and fitted.fold is None:
                fitted.fold = prepared[0]
            finished = partial(done, len(split.train))
            fold, task, test = prepared
            return [
                partial(
                    _fit_one,
                    c,
                    fold,
                    task.advised(orders.advice.get(c.name)),
                    test,
                    fitted,
                    finished,
                )
                for c in chosen
                if c.name not in orders.resting
            ]

        def batches(exclusive: bool) -> Iterator[list[Callable[[], None]]]:
            chosen = [critic for critic in critics if critic.exclusive == exclusive]
            return (batch(at, chosen) for at in range(len(splits) if chosen else 0))

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with cores_each(1):
                from_both_ends(chain([chores], batches(exclusive=False)), self.jobs)
            with cores_each(self.jobs) if self.jobs < cpu_count() else nullcontext():
                from_both_ends(batches(exclusive=True), 1)
        return results

    def _prepare(
        self, split: Split, tabular: bool, spreads: tuple[str, ...]
    ) -> tuple[Fold, Task, Design | None] | None:
        """Encode a split, unless there is nothing to learn or nothing to predict."""
        latest = slice(-MOST_TRAINING_ROWS[self.effort], None)
        known = split.known[latest]
        coded = self.target.code(known)
        if coded is None or not (len(split.test) or split.orders.keep_models):
            return None
        coding, labels = coded
        weights = (known.weights / known.weights.mean()).astype(np.float32)
        encoder, design = Encoder.fit(
            self.features.take(split.train[latest]), labels, weights, coding.loss, tabular
        )
        task = Task(design, labels, weights, coding.loss, self.effort, split.orders.seed)
        test = self._encoded(encoder, split.test) if len(split.test) else None
        return Fold(coding, encoder, {}, spreads), task, test

    def _encoded(self, encoder: Encoder, rows: np.ndarray) -> Design:
        """Encode many rows a part at a time, as their raw numbers are larger than the result."""
        first = encoder.design(self.features.take(rows[:_ROWS_AT_ONCE]))
        if len(rows) <= _ROWS_AT_ONCE:
            return first
        if first.wide is not None or first.images is not None:
            return encoder.design(self.features.take(rows))
        dense, bins = (
            np.empty((len(rows), a.shape[1]), a.dtype) for a in (first.dense, first.bins)
        )
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            at = slice(start, start + _ROWS_AT_ONCE)
            part = encoder.design(self.features.take(rows[at])) if start else first
            dense[at], bins[at] = part.dense, part.bins
        return replace(first, dense=dense, bins=bins)


def _fit_one(
    critic: Critic,
    fold: Fold,
    task: Task,
    test: Design | None,
    fitted: Fitted,
    finished: Callable[[], None],
) -> None:
    try:
        model = critic.fit(task)
        fitted.choices[critic.name] = task.choices
        if test is not None:
            fitted.evidence[critic.name] = fold.weigh(critic.name, model, test)
        if fitted.fold is not None:
            fitted.fold.models[critic.name] = model
    except Exception as error:
        # A bug of ours must not pass for a note, but one ill-conditioned fit need not end a run.
        if critic.built_in and not isinstance(error, np.linalg.LinAlgError | FloatingPointError):
            raise
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        fitted.failures[critic.name] = reason or type(error).__name__
    finished()


def needs_table(critics: Sequence[Critic]) -> bool:
    return any(critic.reads_table for critic in critics)
