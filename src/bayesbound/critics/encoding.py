"""Features to a `Design`. Every scale, level and choice here is learned from training rows only."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bayesbound.critics.forms.inputs import (
    MOST_EDGES,
    Blends,
    Counts,
    Digest,
    Levels,
    Scaler,
    binned,
)
from bayesbound.critics.levels import INDICATORS, fit_levels
from bayesbound.critics.protocol import Design
from bayesbound.critics.screening import bands, discoveries, mean_p_values, p_values
from bayesbound.table.features import Features
from bayesbound.table.pixel_grid import PixelGrid, as_pixels, brightest
from bayesbound.targets.losses import LogLoss, Loss, SquaredLoss

_SAMPLE = 20_000  # rows enough to learn scales and bins from
_DENSE_COLUMNS = 256  # past this, most critics see a digest of the numbers
_COMPONENTS = 48
_HEAVY_KURTOSIS = 7.0
_FLAG_SPREAD = 0.3  # the least for a column of two values, lest a rare one dwarf the others
_SCALE_CELLS = 4_000_000
_MOST_RESPONSES = 6
_MOST_BLENDED = 64


@dataclass(frozen=True)
class Encoder:
    """How rows are shown to the critics. Like the forms that it holds, it is a stored format."""

    pixels_as_numbers: bool
    grid: PixelGrid | None
    brightest: float
    scaler: Scaler
    gappy: np.ndarray  # the numbers whose absence gets a column, since it is often informative
    digest: Digest | None
    blends: Blends | None
    levels: tuple[Levels, ...]
    counts: Counts | None
    edges: np.ndarray  # of the bins of each ordered column

    @classmethod
    def fit(
        cls,
        features: Features,
        labels: np.ndarray,
        weights: np.ndarray,
        loss: Loss,
        tabular: bool = True,
    ) -> tuple["Encoder", Design]:
        """Return the encoder and the training rows' design. Only images need no `tabular`."""
        flatten = features.images is not None and tabular and not features.numbers.shape[1]
        sample = slice(None, None, -(-len(labels) // _SAMPLE))
        raw = _raw_numbers(features, flatten)[sample]
        few = raw[:: -(-len(raw) // max(500, _SCALE_CELLS // max(raw.shape[1], 1)))]
        scaler, missing = _fit_scaler(few, isinstance(loss, SquaredLoss)), np.isnan(few)
        responses, groups = _responses(labels, weights, loss), bands(labels, loss)
        digest = blends = None
        if len(np.unique(scaler.columns)) > _DENSE_COLUMNS:
            digest = _fit_digest(scaler.apply(raw), groups[sample])
        elif 2 <= len(scaler.columns) <= min(_MOST_BLENDED, len(raw) / 20):
            blends = _fit_blends(scaler.apply(raw), raw, responses[sample])
        levels = fit_levels(features, responses, weights)
        encoder = cls(
            pixels_as_numbers=flatten,
            grid=features.grid,
            brightest=1.0 if features.grid is None else brightest(raw),
            scaler=scaler,
            gappy=np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))[:INDICATORS],
            digest=digest,
            blends=blends,
            levels=tuple(encoding for encoding, _ in levels),
            counts=None if features.counts is None else _fit_counts(features.counts, groups),
            edges=np.empty(0),
        )
        design, ordered = encoder._unbinned(features, [rates for _, rates in levels])
        encoder = replace(encoder, edges=_bin_edges(ordered[sample]))
        return encoder, encoder._with_bins(design, ordered)

    def design(self, features: Features) -> Design:
        """Encode new rows."""
        return self._with_bins(*self._unbinned(features))

    def _unbinned(
        self, features: Features, rates: list[np.ndarray] | None = None
    ) -> tuple[Design, np.ndarray]:
        """Return a design whose bins hold only categories, and the columns that have an order."""
        raw = _raw_numbers(features, self.pixels_as_numbers)
        numbers = self.scaler.apply(raw)
        wide: sparse.csr_array | np.ndarray | None = None
        if self.digest is not None:
            wide, numbers = numbers, self.digest.apply(numbers)
        shared, marks, ranks = [numbers], [], [np.empty((len(raw), 0), np.uint8)]
        for_trees = [] if self.blends is None else [self.blends.apply(numbers, raw)]
        for at, levels in enumerate(self.levels):
            slots = levels.slots(features)
            (shared if levels.dense else for_trees).append(
                levels.rates[slots] if rates is None else rates[at]
            )
            if len(levels.columns) == 1:
                ranks.append(levels.ranks[slots])
                marks.append(levels.marks[ranks[-1]])
        if self.counts is not None and features.counts is not None:
            wide = self.counts.apply(features.counts)
            shared.append(self.counts.telling(wide))
        shared.append(np.isnan(raw[:, self.gappy]))
        images = features.images
        if self.grid is not None:
            images = self.grid.images(as_pixels(features.numbers, self.brightest))
        dense, categories = _joined(shared + marks), np.column_stack(ranks)
        unordered = np.ones(categories.shape[1], dtype=bool)
        design = Design(dense, categories, unordered, wide, images, numbers.shape[1])
        return design, _joined(shared + for_trees)

    def _with_bins(self, design: Design, ordered: np.ndarray) -> Design:
        bins = np.hstack([binned(ordered, self.edges), design.bins])
        return replace(design, bins=bins, unordered=np.arange(bins.shape[1]) >= len(self.edges))


def _joined(blocks: list[np.ndarray]) -> np.ndarray:
    """Join columns, without copying a lone block. There is always at least one column."""
    filled = [block for block in blocks if block.shape[1]] or [np.zeros((len(blocks[0]), 1))]
    return np.asarray(filled[0], "f") if len(filled) == 1 else np.hstack(filled, dtype="f")


def _raw_numbers(features: Features, from_pixels: bool) -> np.ndarray:
    if from_pixels and features.images is not None:
        return features.images.reshape(len(features), -1)
    return features.numbers


def _responses(labels: np.ndarray, weights: np.ndarray, loss: Loss) -> np.ndarray:
    """Return a few standardised columns that sum up the label."""
    responses = labels[:, None].astype(np.float64)
    if isinstance(loss, LogLoss):
        largest = np.argsort(-np.bincount(labels), kind="stable")
        largest = largest[: min(loss.n_classes - 1, _MOST_RESPONSES)]
        members = 1.0 * (labels[:, None] == largest)
        ordered = loss.ordered and loss.n_classes > 2
        responses = np.hstack([responses, members[:, :2]]) if ordered else members
    responses -= np.average(responses, axis=0, weights=weights)
    return np.clip(responses / np.maximum(responses.std(axis=0), 0.1), -10, 10)


def _fit_scaler(numbers: np.ndarray, keep_tails: bool) -> Scaler:
    """Map heavy tails to normal scores. With `keep_tails`, give such columns both ways."""
    numbers = numbers.astype(np.float64)
    low, high = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
    columns = np.flatnonzero(high > low)
    unit = (numbers[:, columns] - low[columns]) / (high - low)[columns]
    present = ~np.isnan(unit)
    mean = unit.mean(axis=0, where=present)
    squares = (unit - mean) ** 2
    spread = np.sqrt(squares.mean(axis=0, where=present))
    heavy = (squares**2).mean(axis=0, where=present) / spread**4 > _HEAVY_KURTOSIS
    flags = ~((unit > 0) & (unit < 1)).any(axis=0)
    heavy &= ~flags & (len(columns) <= _DENSE_COLUMNS)
    spread[flags] = np.maximum(spread[flags], _FLAG_SPREAD)

    outputs = np.concatenate([np.arange(len(columns)), np.flatnonzero(heavy & keep_tails)])
    columns, mean, spread, normal_scores = columns[outputs], mean[outputs], spread[outputs], []
    for j in np.flatnonzero(heavy).tolist():
        values, uses = np.unique(unit[present[:, j], j], return_counts=True)
        scores = ndtri((np.cumsum(uses) - uses / 2) / uses.sum())
        knots = np.unique(np.linspace(0, len(values) - 1, 128).round().astype(int))
        normal_scores.append((j, values[knots], scores[knots]))
        mean[j], spread[j] = np.average(scores, weights=uses), 1.0
    return Scaler(columns, low[columns], (high - low)[columns], tuple(normal_scores), mean, spread)


def _fit_digest(scaled: np.ndarray, groups: np.ndarray) -> Digest:
    """Keep the leading principal components and the most telling columns."""
    # Subspace iteration: Halko, Martinsson and Tropp, "Finding structure with randomness".
    shape = (scaled.shape[1], min(_COMPONENTS, len(scaled)))
    axes = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    for _ in range(3):
        axes = np.linalg.qr(scaled.T @ (scaled @ axes))[0]
    spreads = (scaled @ axes).std(axis=0)
    columns = discoveries(p_values(scaled, groups), most=_DENSE_COLUMNS - _COMPONENTS)
    return Digest(columns, axes / np.sqrt(np.maximum(spreads * spreads.mean(), 1e-6)))


def _fit_blends(scaled: np.ndarray, raw: np.ndarray, responses: np.ndarray) -> Blends | None:
    """Give trees the slanted cuts that they cannot make: the best differences and ratios."""
    floors = np.where(raw > 0, raw, np.inf).min(axis=0).astype(np.float64)
    logged = np.flatnonzero(((raw > 0).mean(axis=0) > 0.95) & ~(raw < 0).any(axis=0))
    blends = Blends(logged, floors[logged], np.empty(0))
    inputs = blends.inputs(scaled, raw).astype(np.float64)
    inputs -= inputs.mean(axis=0)
    gram, moments = inputs.T @ inputs, inputs.T @ responses
    gram[np.diag_indices_from(gram)] += 1e-3 * gram.diagonal() + 1e-6
    alone = (moments**2).sum(axis=1) / gram.diagonal()

    # A pair is worth a column if, together, the two explain more than the sum of each alone.
    first, second = np.triu_indices(len(gram), 1)
    alike = (first < scaled.shape[1]) == (second < scaled.shape[1])
    pairs = np.column_stack([first, second])[alike]
    slopes = np.linalg.solve(gram[pairs[:, :, None], pairs[:, None, :]], moments[pairs])
    gains = (slopes * moments[pairs]).sum(axis=(1, 2)) - alone[pairs].sum(axis=1)
    best = np.argsort(-gains, kind="stable")[: min(1 + scaled.shape[1] // 3, 6)]
    best = best[gains[best] > 10 + 2 * responses.shape[1]]
    axes = np.zeros((len(gram), len(best)), dtype=np.float32)
    for at, pair in enumerate(best):
        axes[pairs[pair], at] = np.linalg.svd(slopes[pair])[0][:, 0]
    return replace(blends, axes=axes) if len(best) else None


def _fit_counts(counts: sparse.csr_array, groups: np.ndarray) -> Counts:
    uses = np.bincount(counts.indices, minlength=counts.shape[1])
    columns = np.flatnonzero(uses >= 2)
    totals = np.bincount(counts.indices, np.abs(counts.data), counts.shape[1])
    typical = np.maximum(totals[columns] / uses[columns], 1e-300)
    fitted = Counts(columns, typical, 1 + np.log(counts.shape[0] / uses[columns]), columns[:0])
    p = mean_p_values(fitted.apply(counts), groups)
    p[uses[columns] < 10] = 1
    return replace(fitted, best=discoveries(p, fewest=0, most=64))


def _bin_edges(ordered: np.ndarray) -> np.ndarray:
    """Return cuts midway between values: between all of them if they are few, else at quantiles."""
    edges = np.full((ordered.shape[1], MOST_EDGES), np.inf, dtype=np.float32)
    most = int(np.clip(len(ordered) // 4, 31, MOST_EDGES))
    rising = np.sort(ordered.T, axis=1)
    for row, column, steps in zip(edges, rising, rising[:, 1:] > rising[:, :-1], strict=True):
        ends = steps.nonzero()[0]
        cuts = (column[ends] + column[ends + 1]) / 2
        if len(cuts) > most:
            # Capping the weight of a very common value leaves bins for the others.
            uses = ends - np.concatenate([[-1], ends[:-1]])
            mass = np.minimum(uses, max(1, len(column) // most)).cumsum()
            places = mass.searchsorted(np.arange(1, most + 1) * (mass[-1] / (most + 1)))
            cuts = cuts[np.bincount(places).nonzero()[0]]
        row[: len(cuts)] = cuts
    return edges
