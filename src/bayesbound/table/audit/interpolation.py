"""Rows that were drawn on the line between two rows of their class, as SMOTE draws them."""

import numpy as np

from bayesbound.table.audit.evidence import SURE
from bayesbound.table.audit.guess import Guess
from bayesbound.table.audit.identifiers import is_whole
from bayesbound.table.audit.space import Space, nearest, regions, squared_distances, standardised
from bayesbound.wording import counted

# How much longer, as a share of its shorter leg, a path may be for going through a point. The
# looser ones allow for rounded values; the tighter, for few columns, where much lies on a line.
_DETOURS = (1e-3, 1e-6, 1e-9)
_PROBES, _SEARCHED = 150, 2_048
_GLANCED = 32  # points in each region
_MOST_COLUMNS = 32
_MOST_PASSES = 12
_FEWEST_ROWS = 40
_BEYOND_CHANCE = 3


def check_interpolation(space: Space, rows: np.ndarray, labels: np.ndarray) -> Guess | None:
    """Judge distinct `rows`. Points on a grid line up too, but with any class alike."""
    if not space.is_plain_table or len(rows) < _FEWEST_ROWS:
        return None
    glance = space.numbers(rows[:: len(rows) // 200 + 1])
    fractional = np.flatnonzero([not is_whole(values) for values in glance.T])
    chosen = (fractional if len(fractional) > 2 else np.arange(glance.shape[1]))[:_MOST_COLUMNS]
    if len(chosen) < 2:
        return None
    points, rng = standardised(space.numbers(rows).take(chosen, axis=1)), np.random.default_rng(0)
    searches = 1 if len(rows) <= _SEARCHED else 3
    found = [_probe(points, labels, rng) for _ in range(searches)]
    own, detours, agrees, control_agrees = map(np.concatenate, zip(*found, strict=True))

    continuous = sum(len(np.unique(values)) > 0.8 * len(values) for values in glance.T) > 2
    probed = np.bincount(own)
    for detour in _DETOURS:
        on_line = detours < detour
        rates = np.bincount(own, on_line & agrees) / np.maximum(probed, 1)
        gain = (1.0 * agrees - control_agrees)[on_line]
        telling = gain.sum() > (SURE - 1) * np.sqrt(gain @ gain)
        # Off a grid, exact lines in one class and none in another are no accident either.
        exact = continuous and np.sum(detours < _DETOURS[1]) > on_line.sum() / 2
        exact = exact and (rates[probed >= 10] < rates.max() / 10).any()
        if on_line.sum() >= 8 and agrees[on_line].mean() > 0.9 and (telling or exact):
            break
    else:
        return None
    invented = np.zeros(len(rows), dtype=bool)
    for label in np.flatnonzero(rates > 0.1):
        members = np.flatnonzero(labels == label)
        # Shuffling each column keeps its grid and breaks every line that was drawn.
        both = points[members], rng.permuted(points[members], axis=0)
        if len(members) > _SEARCHED:  # a glance that leaves no doubt spares two long searches
            real, shuffled = (_on_lines(each, detour, rng, _GLANCED).sum() for each in both)
            noise = np.sqrt(real + _BEYOND_CHANCE**2 * shuffled)
            if real + SURE * noise < _BEYOND_CHANCE * shuffled:
                continue
        between, by_chance = (_between_others(each, detour, rng) for each in both)
        is_a_line = np.count_nonzero(~between) < 4
        if between.sum() > _BEYOND_CHANCE * by_chance.sum() and not is_a_line:
            invented[members] = between
    if not invented.any():
        return None
    return Guess(
        kind="near_copies",
        sentence=f"Left out {counted(invented.sum(), 'row')} lying on a straight line between two "
        "others of their class, as SMOTE makes them; they would flatter any model.",
        otherwise="If the rows between others are real",
        option="independent=True",
        invented=rows[invented],
    )


def _probe(points: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Return, for a few points, their class, their least detour and two agreements with them.

    One is that of the far end of their line. The other is that of a point just as far away.
    """
    part = next(regions(points, _SEARCHED, rng))
    labels, probes = labels[part], rng.permutation(len(part))[:_PROBES]
    far = squared_distances(points[part], probes)
    starts = nearest(np.where(labels[probes, None] == labels, far, np.inf), 6)[0]
    detours, ends = _straightest(points[part], probes, starts)
    everyone = np.arange(len(probes))
    unlike = np.abs(far - far[everyone, ends, None])
    unlike[everyone, ends] = unlike[everyone, probes] = np.inf
    own = labels[probes]
    return [own, detours, labels[ends] == own, labels[unlike.argmin(axis=1)] == own]


def _straightest(
    points: np.ndarray, probes: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least detour by each probe from one of its `starts` to any point, and that point.

    The detour is 1 plus the cosine of the angle at the probe.
    """
    points, everyone = points.astype(np.float64), np.arange(len(probes))
    lengths = np.sqrt(squared_distances(points, probes))
    lengths[lengths < 1e-5] = np.inf
    least, ends = np.ones(len(probes)), starts[:, 0].copy()
    for start in starts.T:
        heading = (points[start] - points[probes]) / lengths[everyone, start, None]
        cosines = heading @ points.T
        cosines -= np.einsum("ij,ij->i", heading, points[probes])[:, None]
        cosines /= lengths
        end = cosines.argmin(axis=1)
        better = 1 + cosines[everyone, end] < least
        least[better], ends[better] = 1 + cosines[everyone, end][better], end[better]
    return least, ends


def _on_lines(
    points: np.ndarray, detour: float, rng: np.random.Generator, most: int | None = None
) -> np.ndarray:
    """Mark the points that lie between two others of their region. Try `most` in each region."""
    between = np.zeros(len(points), dtype=bool)
    for part in regions(points, _SEARCHED // 2, rng):
        region, probes = points[part], rng.permutation(len(part))[:most]
        starts = nearest(squared_distances(region, probes), min(20, len(part) - 1))[0]
        between[part[probes]] = _straightest(region, probes, starts)[0] < detour
    return between


def _between_others(points: np.ndarray, detour: float, rng: np.random.Generator) -> np.ndarray:
    """Mark the points on a line between two others. Each pass leaves fewer to hide the ends."""
    left = np.arange(len(points))
    for _ in range(_MOST_PASSES):
        between = _on_lines(points[left], detour, rng)
        left = left[~between]
        if between.mean() < 0.002 or len(left) < 3:
            break
    return ~np.isin(np.arange(len(points)), left)
