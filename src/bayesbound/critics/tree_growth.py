"""The inner loops of gradient boosting, compiled, with one tree a round for all the outputs.

Splits are found on histograms of three random projections of the gradient. Iosipoi and Vakhrushev,
"SketchBoost: fast gradient boosted decision tree for multioutput problems". A histogram holds eight
columns side by side, cell after cell, so that they are all searched at once.
"""

import numpy as np

from bayesbound.critics.compiling import compiled, inner
from bayesbound.critics.forms.trees import CHILD, COLUMN, HIGH, LEAF, LOW, add_tree
from bayesbound.critics.lanes import (
    LANES,
    decayed,
    fused,
    greater,
    greatest,
    if_below,
    lanes_of,
    load,
    store,
    total,
)

# The fields of a span: a node's run of rows, its histogram, and the node to visit after its branch.
FIRST, END, DEPTH, SLOT, PARENT_SLOT, NEXT = range(6)
# The fields of a column's layout. It has CELLS cells from place START, like the rest of its eight.
START, CELLS, SHIFT, OFFSET, UNORDERED, SOURCE = range(6)
CHANNELS = 4  # the curvature, then the projections; with one projection there are only two
_ONE, _TWO, _THREE = LANES * np.arange(1, CHANNELS, dtype=np.uint64)
_LEAST_WEIGHT = 0.5
_SQUARED_CURVATURE = 0.2  # about a class label's, so that one ridge suits both losses
_LEAST_CURVATURE = 1e-4


@inner
def _find_slopes(
    rows: np.ndarray,
    scores: np.ndarray,
    responses: np.ndarray,
    weights: np.ndarray,
    real: np.ndarray,
    squared: bool,
    slopes: np.ndarray,
) -> None:
    """Fill in each row's descents, then its curvatures. `real` is 0 in lanes past the outputs."""
    width = len(real)
    for at in range(len(rows)):
        first, out, weight = rows[at] * width, 2 * at * width, weights[rows[at]]
        if squared:
            curvature = load(real, 0) * (_SQUARED_CURVATURE * weight)
            store(slopes, out, (load(responses, first) - load(scores, first)) * curvature)
            store(slopes, out + width, curvature)
            continue
        tops, sums = load(scores, first), lanes_of(0)
        for k in range(LANES, width, LANES):
            tops = greater(tops, load(scores, first + k))
        top = greatest(tops)
        for k in range(0, width, LANES):
            odds = decayed(load(scores, first + k) - top)
            store(slopes, out + k, odds)
            sums += odds
        for k in range(0, width, LANES):
            mean, counted = load(slopes, out + k) / total(sums), load(real, k) * weight
            store(slopes, out + k, (load(responses, first + k) - mean) * counted)
            store(slopes, out + width + k, fused(mean, 1 - mean, _LEAST_CURVATURE) * counted)


@inner
def _sketch(
    bins: np.ndarray,
    layout: np.ndarray,
    drawn: np.ndarray,
    slopes: np.ndarray,
    projections: np.ndarray,
    step: int,
    sketch: np.ndarray,
    cells: np.ndarray,
) -> float:
    """Fill in the drawn rows' sketches and places in a histogram. Return the dispersion."""
    width, squares, curvatures = projections.shape[1], 0.0, 1e-9
    for at in range(len(drawn)):
        weight = one = two = three = lanes_of(0)
        for k in range(0, width, LANES):
            descent = load(slopes, 2 * at * width + k)
            weight += load(slopes, (2 * at + 1) * width + k)
            one = fused(descent, load(projections, k), one)
            two = fused(descent, load(projections, width + k), two)
            three = fused(descent, load(projections, 2 * width + k), three)
        own, row, places = sketch[at], bins[drawn[at]], cells[at]
        own[0], own[1] = total(weight), total(one)
        if step > _TWO:
            own[2], own[3] = total(two), total(three)
        squares, curvatures = squares + own[1] * own[1], curvatures + own[0]
        for j in range(len(places)):
            cell = (row[layout[SOURCE, j]] + layout[OFFSET, j]) >> layout[SHIFT, j]
            places[j] = layout[START, j] + cell * step
    return squares / curvatures


@inner
def _fill(
    histogram: np.ndarray, cells: np.ndarray, rows: np.ndarray, sketch: np.ndarray, step: int
) -> None:
    """Add each row's sketch to its cell in every column. Unsigned indices need no sign check."""
    for at in range(len(rows)):
        own, places = sketch[rows[at]], cells[rows[at]]
        weight, one, two, three = own[0], own[1], own[2], own[3]
        for j in range(len(places)):
            place = np.uint64(places[j])
            histogram[place] += weight
            histogram[place + _ONE] += one
            if step > _TWO:
                histogram[place + _TWO] += two
                histogram[place + _THREE] += three


@inner
def _best_split(
    histogram: np.ndarray,
    layout: np.ndarray,
    ordered: np.ndarray,
    step: int,
    ridge: float,
    found: np.ndarray,
) -> tuple[float, int, int]:
    """Return the best gain, its column (or -1), and the cell that ends or makes up one side."""
    weight = one = two = three = lanes_of(0)
    for at in range(0, layout[CELLS, 0] * step, step):
        weight, one = weight + histogram[at], one + histogram[at + LANES]
        if step > _TWO:
            two, three = two + histogram[at + 2 * LANES], three + histogram[at + 3 * LANES]
    whole = greatest((one * one + two * two + three * three) / (weight + ridge))
    best, best_column, best_cell = whole * 1.0001 + 1e-9, -1, 0
    for j in range(0, len(ordered) if greatest(weight) >= 2 * _LEAST_WEIGHT else 0, LANES):
        w = a = b = c = cell = top = top_cell = lanes_of(0)
        kept = load(ordered, j)  # a category is split off alone
        for at in range(layout[START, j], layout[START, j] + layout[CELLS, j] * step, step):
            w, a = fused(kept, w, load(histogram, at)), fused(kept, a, load(histogram, at + LANES))
            near, far, rest = a * a, (one - a) * (one - a), weight - w
            if step > _TWO:
                b = fused(kept, b, load(histogram, at + 2 * LANES))
                c = fused(kept, c, load(histogram, at + 3 * LANES))
                near = fused(b, b, fused(c, c, near))
                far = fused(two - b, two - b, fused(three - c, three - c, far))
            score = near / (w + ridge) + far / (rest + ridge)
            score = if_below(w, _LEAST_WEIGHT, 0, if_below(rest, _LEAST_WEIGHT, 0, score))
            top, top_cell = greater(score, top), if_below(top, score, cell, top_cell)
            cell += 1
        if greatest(top) > best:
            store(found, 0, top)
            store(found, LANES, top_cell)
            for lane in range(LANES):
                if found[lane] > best:
                    best, best_column, best_cell = found[lane], j + lane, int(found[LANES + lane])
    return best - whole, best_column, best_cell


@inner
def _grow(
    cells: np.ndarray,
    layout: np.ndarray,
    ordered: np.ndarray,
    sketch: np.ndarray,
    step: int,
    ridge: float,
    histograms: np.ndarray,
    rows: np.ndarray,
    spans: np.ndarray,
    gains: np.ndarray,
    nodes: np.ndarray,
    found: np.ndarray,
) -> int:
    """Grow a tree a level less deep than `histograms` is long, and return its number of nodes.

    `rows` is reordered so that each node owns a span of it.
    """
    size = layout[START, -LANES] + layout[CELLS, -LANES] * step
    for k in range(spans.shape[1]):
        spans[0, k] = 0
    spans[0, END], spans[0, NEXT] = len(rows), -1
    n_nodes, at = 1, np.int64(0)
    while at >= 0:
        span, node = spans[at], nodes[at]
        first, end, slot, own = span[FIRST], span[END], span[SLOT], rows[span[FIRST] : span[END]]
        node[COLUMN], node[LOW], node[HIGH], node[CHILD] = 0, 1, 0, at
        j = cell = -1
        if span[DEPTH] + 1 < len(histograms):
            histogram = histograms[slot]
            # Only the smaller child, which comes first, is counted. The larger is what remains.
            if at == 0 or slot > span[PARENT_SLOT]:
                for b in range(0, size, LANES):
                    store(histogram, b, lanes_of(0))
                _fill(histogram, cells, own, sketch, step)
                parent = histograms[slot - 1]
                for b in range(0, size if at else 0, LANES):
                    store(parent, b, load(parent, b) - load(histogram, b))
            gains[at], j, cell = _best_split(histogram, layout, ordered, step, ridge, found)
        if j < 0:
            at = span[NEXT]
            continue
        low, most = cell * layout[UNORDERED, j], layout[START, j] + cell * step
        least, outside, column = layout[START, j] + low * step, np.uint64(0), np.uint64(j)
        for place in range(len(own)):
            row = own[place]
            own[place] = own[outside]
            own[outside] = row
            outside += np.uint64((cells[row, column] < least) | (cells[row, column] > most))
        middle = first + np.int64(outside)
        node[COLUMN], node[CHILD], node[LOW] = layout[SOURCE, j], n_nodes, low
        node[HIGH] = ((cell + 1) << layout[SHIFT, j]) - 1 - layout[OFFSET, j]
        small = n_nodes + (middle - first > end - middle)
        for child in range(n_nodes, n_nodes + 2):
            new = spans[child]
            new[FIRST], new[END] = (first, middle) if child == n_nodes else (middle, end)
            new[DEPTH], new[PARENT_SLOT], new[SLOT] = span[DEPTH] + 1, slot, slot + (child == small)
            new[NEXT] = 2 * n_nodes + 1 - small if child == small else span[NEXT]
        n_nodes, at = n_nodes + 2, small
    return n_nodes


@inner
def _settle_leaves(
    nodes: np.ndarray,
    spans: np.ndarray,
    gains: np.ndarray,
    least_gain: float,
    rows: np.ndarray,
    slopes: np.ndarray,
    ridge: float,
    rate: float,
    values: np.ndarray,
) -> int:
    """Prune weak splits, give each leaf a Newton step, and return the number of leaves."""
    # Pruning from the leaves up spares a weak split that opens the way to strong ones.
    for back in range(len(nodes)):
        at = len(nodes) - 1 - back
        node = nodes[at]
        child, node[LEAF] = np.uint32(node[CHILD]), 0
        last = child > at > 0 and nodes[child, CHILD] + nodes[child + 1, CHILD] == 2 * child + 1
        if last and gains[at] < least_gain:
            node[LOW], node[HIGH], node[CHILD] = 1, 0, at
            spans[child, END] = spans[child + 1, END] = -1
    n_leaves, width = 0, values.shape[1]
    for at in range(len(nodes)):
        if nodes[at, CHILD] == at and spans[at, END] >= 0:
            own = rows[spans[at, FIRST] : spans[at, END]]
            for k in range(0, width, LANES):
                descent, curvature = lanes_of(0), lanes_of(ridge)
                for place in range(len(own)):
                    descent += load(slopes, 2 * own[place] * width + k)
                    curvature += load(slopes, (2 * own[place] + 1) * width + k)
                store(values, n_leaves * width + k, rate * descent / curvature)
            nodes[at, LEAF], n_leaves = n_leaves, n_leaves + 1
    return n_leaves


@compiled
def add_rounds(
    bins: np.ndarray,
    responses: np.ndarray,
    weights: np.ndarray,
    real: np.ndarray,
    squared: bool,
    ridge: float,
    split_ridge: float,
    least_gain: float,
    rate: float,
    step: int,
    layouts: np.ndarray,
    ordered: np.ndarray,
    projections: np.ndarray,
    histograms: np.ndarray,
    slopes: np.ndarray,
    sketch: np.ndarray,
    cells: np.ndarray,
    spans: np.ndarray,
    gains: np.ndarray,
    found: np.ndarray,
    rows: np.ndarray,
    shown: np.ndarray,
    draws: np.ndarray,
    scores: np.ndarray,
    nodes: np.ndarray,
    values: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """Grow a tree for each row of `draws`, which names its layout and its first row in `shown`.

    Each is added to `scores`. They are left end to end in `nodes` and `values`, with their `sizes`.
    """
    for tree in range(len(draws)):
        pick, first = draws[tree, 0], draws[tree, 1]
        layout, drawn = layouts[pick], shown[first : first + len(rows)]
        _find_slopes(drawn, scores, responses, weights, real, squared, slopes)
        dispersion = _sketch(bins, layout, drawn, slopes, projections[pick], step, sketch, cells)
        for at in range(len(rows)):
            rows[at] = at
        sizes[tree, 0] = count = _grow(
            cells, layout, ordered[pick], sketch, step, split_ridge, histograms, rows, spans, gains,
            nodes, found,
        )  # fmt: skip
        bar = least_gain * (dispersion if squared else 1.0)
        sizes[tree, 1] = n_leaves = _settle_leaves(
            nodes[:count], spans, gains, bar, rows, slopes, ridge, rate, values
        )
        add_tree(nodes, np.uint32(0), values, bins, scores)
        nodes, values = nodes[count:], values[n_leaves:]
