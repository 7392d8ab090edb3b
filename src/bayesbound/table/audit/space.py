"""Rows as points, so that one search for neighbours serves tables, text and images."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, sparse

from bayesbound.table.features import Features, Schema

_MOST_AXES = 128
_AXES_PER_CATEGORY = 12
_TEXT_WEIGHT = 3.0  # a row's words count as much as nine columns
_LONGEST_SIDE = 32
_CELLS_AT_ONCE = 4_000_000
_CELLS_IN_CACHE = 50_000


@dataclass(frozen=True)
class Space:
    features: Features
    schema: Schema | None

    def numbers(self, rows: np.ndarray, without: Collection[str] = ()) -> np.ndarray:
        numbers, places = self.features.numbers, self._places("numbers", without)
        if len(places) == numbers.shape[1]:
            return numbers.take(rows, axis=0)
        return numbers[np.ix_(rows, places)]

    def categories(self, rows: np.ndarray, without: Collection[str] = ()) -> np.ndarray:
        return self.features.categories[np.ix_(rows, self._places("categories", without))]

    @property
    def is_plain_table(self) -> bool:
        features = self.features
        return features.counts is None and features.images is None and features.grid is None

    def points(self, rows: np.ndarray, without: Collection[str] = ()) -> np.ndarray:
        """Return (rows, a few axes), in which rows that resemble one another are close."""
        features = self.features
        if features.images is not None or features.grid is not None:
            step = max(1, _CELLS_AT_ONCE // self._images(rows[:1]).size)
            parts = (self._images(rows[at : at + step]) for at in range(0, len(rows), step))
            return np.concatenate([_narrowed(_spectra(images)) for images in parts])
        points = table_points(self.numbers(rows, without), self.categories(rows, without))
        if features.counts is None:
            return points
        return np.hstack([points, _TEXT_WEIGHT * _sketch(features.counts[rows])])

    def _images(self, rows: np.ndarray) -> np.ndarray:
        if self.features.grid is not None:
            unit = np.nanmax(np.abs(self.features.numbers[:100])) or 1  # single precision follows
            return self.features.grid.images(np.nan_to_num(self.features.numbers[rows] / unit))
        assert self.features.images is not None
        return self.features.images[rows]

    def _places(self, block: str, without: Collection[str]) -> np.ndarray:
        every = np.arange(getattr(self.features, block).shape[1])
        if self.schema is None:
            return every
        places = self.schema.places().items()
        chosen = [every[at] for name, (held, at) in places if held == block and name not in without]
        return np.concatenate([every[:0], *chosen])


def table_points(numbers: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """Give every column about the same spread. Numbers stay linear, so lines stay straight."""
    rng = np.random.default_rng(0)
    points = _narrowed(standardised(numbers))
    sizes = categories.max(axis=0, initial=0) + 2
    width = min(_MOST_AXES, int(np.minimum(sizes, _AXES_PER_CATEGORY).sum()))
    levels = np.zeros((len(categories), width), dtype=np.float32)
    for codes, size in zip(categories.T, sizes, strict=True):
        directions = rng.standard_normal((size, width), dtype=np.float32)
        levels += (directions / np.linalg.norm(directions, axis=1, keepdims=True))[codes]
    return np.hstack([points, levels]) if width else points


def standardised(numbers: np.ndarray) -> np.ndarray:
    """Return float32 columns of mean 0 and spread 1, or of zeros. Missing cells get the mean."""
    scaled = np.empty(numbers.shape, dtype=np.float32)
    step = max(1, _CELLS_IN_CACHE // max(numbers.shape[1], 1))
    parts = [slice(at, at + step) for at in range(0, len(numbers), step)]
    # Dividing by each column's largest size first keeps squares from overflowing.
    ends = [end.reduce(numbers, axis=0, initial=0) for end in (np.fmax, np.fmin)]
    sizes = np.maximum(np.abs(ends, dtype=np.float64).max(axis=0), np.finfo(float).tiny)
    counts = np.maximum(len(numbers) - np.isnan(numbers).sum(axis=0), 1)
    means = sum(_or_zero(numbers[part] / sizes).sum(axis=0) for part in parts) / counts
    squares = np.zeros(len(sizes))
    for part in parts:
        scaled[part] = gaps = _or_zero(numbers[part] / sizes - means)
        squares += np.einsum("ij,ij->j", gaps, gaps)
    scaled /= np.maximum(np.sqrt(squares / max(len(numbers), 1)), 1e-14).astype(np.float32)
    return scaled


def _or_zero(values: np.ndarray) -> np.ndarray:
    values[np.isnan(values)] = 0
    return values


def squared_distances(points: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Return (probes, points), with infinity from a probe to itself."""
    points = points.astype(np.float64)
    norms = np.einsum("ij,ij->i", points, points)
    distances = (-2 * points[probes]) @ points.T
    distances += norms
    distances += norms[probes, None]
    distances[np.arange(len(probes)), probes] = np.inf
    return np.maximum(distances, 0, out=distances)


def nearest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the places and the values of each row's `count` least entries, least first."""
    places = np.argpartition(distances, count - 1, axis=1)[:, :count]
    values = np.take_along_axis(distances, places, axis=1)
    order = np.argsort(values, axis=1, kind="stable")
    return np.take_along_axis(places, order, axis=1), np.take_along_axis(values, order, axis=1)


def regions(points: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the points across random directions until no part has more than `size`.

    Close points mostly stay together, so a search within parts takes near-linear time (Dasgupta
    and Freund, "Random projection trees and low dimensional manifolds").
    """
    waiting = [np.arange(len(points))]
    while waiting:
        part = waiting.pop()
        if len(part) <= size:
            yield part
            continue
        start, end = points[rng.choice(part, 2, replace=False)]
        heights = (points if len(part) == len(points) else points[part]) @ (end - start)
        waiting += np.array_split(part[np.argpartition(heights, len(part) // 2)], 2)


def _narrowed(points: np.ndarray) -> np.ndarray:
    if points.shape[1] <= _MOST_AXES:
        return points
    shape = points.shape[1], _MOST_AXES
    mixing = np.random.default_rng(0).standard_normal(shape, dtype=np.float32)
    return points @ (mixing / np.sqrt(np.float32(_MOST_AXES)))


def _sketch(counts: sparse.csr_array) -> np.ndarray:
    """Hash each row's terms, the rarer the heavier, into a few axes, at unit length."""
    uses = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = np.log((1 + counts.shape[0]) / (1 + uses)).astype(np.float32) + 0.1
    slots = np.random.default_rng(0).integers(2 * _MOST_AXES, size=counts.shape[1])
    terms = np.sign(counts.data) * np.sqrt(np.abs(counts.data)).astype(np.float32)
    terms *= np.where(slots % 2, rarity, -rarity)[counts.indices]
    hashed = terms, slots[counts.indices] // 2, counts.indptr
    points = sparse.csr_array(hashed, shape=(counts.shape[0], _MOST_AXES)).toarray()
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    return (points / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def _spectra(images: np.ndarray) -> np.ndarray:
    """Describe images by the strength of each frequency, which shifts and mirrors leave alone."""
    spectra = np.abs(fft.rfft2(images.mean(axis=3, dtype=np.float32)))
    mirrored = np.roll(spectra[:, ::-1], 1, axis=1)
    low = np.s_[:, : min(images.shape[1], _LONGEST_SIDE) // 2 + 1, : _LONGEST_SIDE // 2 + 1]
    return np.sqrt(spectra[low] + mirrored[low]).reshape(len(images), -1)
