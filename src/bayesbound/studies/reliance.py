"""Which columns our model leans on, found by scrambling them, without a refit."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from bayesbound.engine.cores import cores_each
from bayesbound.engine.run import Run
from bayesbound.metrics.metric import Metric
from bayesbound.plans.plan import LAST
from bayesbound.table.features import Features
from bayesbound.table.identity import ranks
from bayesbound.targets.protocol import Predictions

_ROWS = 1_000
_RANKING_ROWS = 10_000
_MOST_CELLS = 2_000_000
_DRAWS = 6
_BANDS = 16


@dataclass(frozen=True)
class Reliance:
    """The share of the gain over the best constant answer that goes when a column is hidden.

    A refit might win some of it back from related columns, so the shares can sum past 1.
    """

    column: str
    share: float


def reliances(run: Run, metric: Metric, most: int) -> tuple[Reliance, ...]:
    """Measure the `most` likeliest columns, largest share first."""
    dataset, plan = run.dataset, run.plan
    if dataset.schema is None or not (places := dataset.schema.places()):
        return ()
    names = _candidates(run, places, most)
    last = plan.block(LAST)[: int(np.clip(_MOST_CELLS // len(places) // _DRAWS, 50, _ROWS))]
    rows, features = plan[last], dataset.features.take(plan.rows[last])
    crowd = metric.shares(plan[:])
    donors = np.random.default_rng(0).choice(plan.rows, _DRAWS * len(last), p=crowd)
    strangers = dataset.features.take(donors)
    repeated = features.take(np.tile(np.arange(len(last)), _DRAWS))
    one_fold = replace(run.ensemble, folds=run.ensemble.folds[-1:])

    def believed(shown: Features) -> np.ndarray:
        with cores_each(1):
            return metric.beliefs(one_fold.predict(shown))

    def loss(beliefs: np.ndarray) -> float:
        return metric.expected(metric.tuned(beliefs, shares).answers(beliefs), full, rows)

    full, shares = believed(features), metric.shares(rows)
    best = loss(full)
    constant = loss(np.tile(shares @ full, (len(full), 1)))
    if constant - best <= 1e-3 * (constant - metric.least):
        return ()

    def measured(name: str) -> Reliance:
        block, place = places[name]
        scrambled = getattr(repeated, block).copy()
        scrambled[:, place] = getattr(strangers, block)[:, place]
        blind = believed(replace(repeated, **{block: scrambled})).reshape(_DRAWS, *full.shape)
        share = (loss(blind.mean(axis=0)) - best) / (constant - best)
        return Reliance(name, float(np.clip(share, 0, 1)))

    alone = any(critic.exclusive for critic in run.members)
    with ThreadPoolExecutor(1 if alone else run.settings.cores) as workers:
        found = list(workers.map(measured, names))
    return tuple(sorted(found, key=lambda reliance: -reliance.share))


def _candidates(run: Run, places: dict[str, tuple[str, slice]], most: int) -> Sequence[str]:
    """Rank columns by how much of the spread of our predictions each explains alone."""
    if len(places) <= most:
        return list(places)
    some = slice(int(np.clip(_MOST_CELLS // len(places), 200, _RANKING_ROWS)))
    features = run.dataset.features.take(run.plan.rows[some])
    predictions: Predictions = run.record.crossed[some]
    centred = predictions.values - predictions.values.mean(axis=0)
    centred = centred[:, np.argsort(-centred.var(axis=0))[:8]]
    centred /= max(float(np.abs(centred).max()), 1e-300)

    def explained(name: str) -> float:
        block, place = places[name]
        values = getattr(features, block)[:, place.start]
        if block == "numbers":
            values = np.searchsorted(np.sort(values), values) * _BANDS // len(values)
        codes = ranks(values)
        between = sum(np.bincount(codes, c) ** 2 @ (1 / np.bincount(codes)) for c in centred.T)
        return float(between - codes.max() * centred.var(axis=0).sum())  # less what chance gives

    return sorted(places, key=explained, reverse=True)[:most]
