"""Numbers. Evidence is a mean or the log of a spread, and a prediction is a mean and quantiles.

Evidence has both columns, with NaN in the one that the critic says nothing about.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesbound.targets.losses import SquaredLoss
from bayesbound.targets.protocol import WEIGHT_PRICE, WEIGHT_RIDGE, Evidence, Labelled, Predictions
from bayesbound.targets.weighing import least_quadratic

# A prediction's first column is the mean. Its quantiles follow, each standing for an equal share.
LEVELS = (np.arange(15) + 0.5) / 15
MEDIAN = 1 + len(LEVELS) // 2
USUAL_RANGE = [2, -2]  # the columns of the 10% and 90% quantiles

_MOST_ROWS = 200_000  # that a pool's few weights are fitted on
_ROWS_A_BAND, _MOST_BANDS = (300, 30), 16  # the sizes tried
_MOST_STEPS = 1_000  # a target with more distinct values is treated as continuous
_WIDEST_SPREAD = 4.0  # in natural logs, either side of the typical one


@dataclass(frozen=True)
class NumberCoding:
    centre: float
    scale: float

    @property
    def loss(self) -> SquaredLoss:
        return SquaredLoss()

    def evidence(self, scores: np.ndarray, spread: bool) -> np.ndarray:
        evidence = np.full((len(scores), 2), np.nan)
        said = scores[:, 0].astype(np.float64)
        if spread:
            evidence[:, 1] = said + np.log(self.scale)
        else:
            evidence[:, 0] = self.centre + self.scale * said
        return evidence


@dataclass(frozen=True)
class NumberPool:
    """A weighted sum of means. Quantiles come from the errors made on rows with a like mean."""

    weights: dict[str, float]
    blind: np.ndarray
    limits: tuple[float, float]  # no mean lies outside these
    steps: np.ndarray  # the only values that occur, or none if the target is continuous
    band_means: np.ndarray  # rising
    band_errors: np.ndarray  # (bands, quantiles), in units of the row's spread
    spread_weights: dict[str, float] = field(default_factory=dict)
    typical_spread: float = 0.0  # as a log

    @property
    def members(self) -> list[str]:
        return [name for name, w in (self.weights | self.spread_weights).items() if w]

    def means(self, evidence: Evidence, n_rows: int) -> np.ndarray:
        centre = self.blind[0]
        return np.clip(centre + _sum(self.weights, evidence, 0, centre, n_rows), *self.limits)

    def spreads(self, evidence: Evidence, n_rows: int) -> np.ndarray:
        logs = _sum(self.spread_weights, evidence, 1, self.typical_spread, n_rows)
        return np.exp(np.clip(logs, -_WIDEST_SPREAD, _WIDEST_SPREAD))

    def predict(self, evidence: Evidence, n_rows: int) -> Predictions:
        values = np.empty((n_rows, 1 + len(LEVELS)), order="F")
        values[:, 0] = means = self.means(evidence, n_rows)
        spreads = self.spreads(evidence, n_rows)
        for column, errors in zip(values.T[1:], self.band_errors.T, strict=True):
            column[:] = means + spreads * np.interp(means, self.band_means, errors)
            if len(self.steps):
                column[:] = self.steps[np.searchsorted(_midpoints(self.steps), column)]
        return Predictions.of(values, self.blind)


@dataclass(frozen=True)
class Numbers:
    """Labels are the values themselves."""

    @property
    def loss(self) -> SquaredLoss:
        return SquaredLoss()

    def code(self, rows: Labelled) -> tuple[NumberCoding, np.ndarray] | None:
        if not len(rows.labels) or not np.ptp(rows.labels):
            return None
        centre = float(np.average(rows.labels, weights=rows.weights))
        scale = _root_mean_square(rows.labels - centre, rows.weights)
        return NumberCoding(centre, scale), ((rows.labels - centre) / scale).astype(np.float32)

    def silence(self, n_rows: int) -> np.ndarray:
        return np.full((n_rows, 2), np.nan)

    def blind(self, rows: Labelled) -> np.ndarray:
        if not len(rows.labels):
            return np.zeros(1 + len(LEVELS))
        mean = np.average(rows.labels, weights=rows.weights)
        return np.concatenate([[mean], _quantiles(rows.labels, rows.weights)])

    def plain_pool(self, weights: dict[str, float], known: Labelled) -> NumberPool:
        known = known[-_MOST_ROWS:]
        blind, steps = self.blind(known), np.unique(known.labels)
        # A trend may carry new rows past the old ones, but not far.
        least, most = steps[[0, -1]].tolist() if len(steps) else (0.0, 0.0)
        limits = (least - (most - least) / 2, most + (most - least) / 2)
        steps = steps if len(steps) <= min(_MOST_STEPS, len(known.labels) / 10) else steps[:0]
        return NumberPool(weights, blind, limits, steps, blind[:1], blind[None, 1:] - blind[0])

    def fit_pool(
        self, evidence: Evidence, rows: Labelled, known: Labelled, drifting: bool = False
    ) -> NumberPool:
        pool = self.plain_pool({}, known)
        if not evidence or not len(rows.labels):
            return pool
        evidence = {name: said[-_MOST_ROWS:] for name, said in evidence.items()}
        rows, centre = rows[-_MOST_ROWS:], pool.blind[0]
        weights = _weights(evidence, 0, centre, Labelled(rows.labels - centre, rows.weights))
        pool = replace(pool, weights=weights)
        means = pool.means(evidence, len(rows.labels))
        errors = rows.labels - means

        said = np.concatenate([scores[:, 1] for scores in evidence.values()])
        if np.isfinite(said).any() and errors.any():
            typical = float(np.nanmean(said))
            sizes = np.log(np.abs(errors) + np.abs(errors).mean() / 20)
            weights = _weights(evidence, 1, typical, Labelled(sizes - sizes.mean(), rows.weights))
            pool = replace(pool, spread_weights=weights, typical_spread=typical)
            errors = errors / pool.spreads(evidence, len(errors))

        made = Labelled(errors, rows.weights)
        band_means, band_errors = _bands(means, made, _best_band_count(means, made))
        return replace(pool, band_means=band_means, band_errors=band_errors)

    def misfit(self, values: np.ndarray, rows: Labelled) -> float:
        """The errors are taken to be normal, with the variance that fits them best."""
        return float(np.log(_root_mean_square(rows.labels - values[:, 0], rows.weights)))

    def signal(self, predictions: Predictions, rows: Labelled) -> float:
        """Compare quantile losses as likelihoods. One wild label cannot sway them."""

        def loss(values: np.ndarray) -> float:
            return _quantile_loss(values[:, 1:], rows) + 1e-300

        blind = loss(predictions.without_evidence().values)
        return float(rows.worth * (np.log(blind) - np.log(loss(predictions.values))))


def _sum(
    weights: dict[str, float], evidence: Evidence, column: int, centre: float, n_rows: int
) -> np.ndarray:
    total = np.zeros(n_rows)
    for name, weight in weights.items():
        if weight and name in evidence:
            said = evidence[name][:, column]
            np.add(total, weight * (said - centre), out=total, where=~np.isnan(said))
    return total


def _weights(evidence: Evidence, column: int, centre: float, rows: Labelled) -> dict[str, float]:
    """Regress centred labels on one column of the evidence, with non-negative weights."""
    names = [name for name, said in evidence.items() if np.isfinite(said[:, column]).any()]
    if not names:
        return {}
    inputs = np.nan_to_num(np.column_stack([evidence[name][:, column] for name in names]) - centre)
    # Dividing by the noise makes half the squared error a log likelihood.
    noise = min(_root_mean_square(rows.labels - said, rows.weights) for said in (0, *inputs.T))
    noise = max(noise, 1e-5 * float(np.abs(inputs).max()))
    inputs, labels = inputs / noise, rows.labels / noise
    gram = (inputs.T * rows.weights) @ inputs
    gram[np.diag_indices_from(gram)] = gram.diagonal() * (1 + 1e-10) + WEIGHT_RIDGE
    moments = inputs.T @ (rows.weights * labels) - WEIGHT_PRICE
    weights = least_quadratic(gram, moments)
    return dict(zip(names, weights.tolist(), strict=True))


def _bands(means: np.ndarray, errors: Labelled, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut the rows by their means. Return each band's middle, and the quantiles of its errors."""
    bands = np.array_split(np.argsort(means, kind="stable"), count)
    return (
        np.array([means[band[len(band) // 2]] for band in bands]),
        np.array([_quantiles(errors.labels[band], errors.weights[band]) for band in bands]),
    )


def _best_band_count(means: np.ndarray, errors: Labelled) -> int:
    """Use narrow bands only if those of each half of the rows suit the other half better."""
    counts = sorted({int(np.clip(len(means) // size, 1, _MOST_BANDS)) for size in _ROWS_A_BAND})
    halves = np.array_split(np.arange(len(means)), 2)

    def loss(count: int) -> float:
        total = 0.0
        for known, new in (halves, halves[::-1]):
            middles, quantiles = _bands(means[known], errors[known], count)
            foretold = np.array([np.interp(means[new], middles, q) for q in quantiles.T])
            total += _quantile_loss(foretold.T, errors[new])
        return total

    return min(counts, key=loss) if len(counts) > 1 else counts[0]


def _quantile_loss(quantiles: np.ndarray, rows: Labelled) -> float:
    gaps = rows.labels[:, None] - quantiles
    return float(rows.weights @ (gaps * (LEVELS - (gaps < 0))).sum(axis=1))


def _root_mean_square(values: np.ndarray, weights: np.ndarray) -> float:
    largest = max(float(np.abs(values).max()), 1e-150)  # so that no square overflows
    return largest * max(float((values / largest) ** 2 @ weights / weights.sum()), 1e-30) ** 0.5


def _quantiles(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    order = np.argsort(values)
    mass = np.cumsum(weights[order])
    return values[order[np.searchsorted(mass, LEVELS * mass[-1])]]


def _midpoints(values: np.ndarray) -> np.ndarray:
    return (values[1:] + values[:-1]) / 2
