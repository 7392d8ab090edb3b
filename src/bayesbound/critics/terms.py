"""Regression on a few terms chosen one at a time: curves of columns, and their products.

After Friedman, "Multivariate adaptive regression splines". Where the scores have a short
formula, this needs far fewer rows than trees or networks do.
"""

from itertools import combinations

import numpy as np

from bayesbound.critics.forms import Calibrated, Curves, Layers, Products
from bayesbound.critics.protocol import Critic, Model, Task
from bayesbound.critics.screening import telling_columns
from bayesbound.critics.solving import dispersion, minimise, useful_outputs
from bayesbound.targets.losses import LogLoss

_MOST_ROWS = 8_000
_FEW_COLUMNS = 24
_MOST_COLUMNS = 40
_MOST_TERMS = 48
_MOST_FACTORS = 3
_SHORTLIST = 48
_TERMS_A_ROUND = 4
_RIDGE = 0.3
# Each is a shape, a knot and a slope.
_BENDS = [
    ("square", 0.0, 0.7),
    *(("tanh", knot, 2.0) for knot in (-1.1, -0.5, 0.0, 0.5, 1.1)),
    *(("hinge", knot, slope) for knot in (-1.1, 0.0, 1.1) for slope in (1.0, -1.0)),
]

Term = tuple[int, ...]  # the curves that are multiplied


def _candidate_curves(dense: np.ndarray, columns: np.ndarray) -> list[tuple]:
    """List each column itself; then its bends, or its complement if it has two values."""
    listed = [(j, "line", 0.0, 1.0) for j in columns]
    for j, values in zip(columns, dense.T[columns], strict=True):
        smooth = ((values > values.min()) & (values < values.max())).any()
        listed += [(j, *bend) for bend in (_BENDS if smooth else [("line", values.max(), -1.0)])]
    return listed


def _products(curves: np.ndarray, terms: list[Term]) -> np.ndarray:
    products = np.ones((len(terms), curves.shape[1]), dtype=np.float32)
    for row, term in zip(products, terms, strict=True):
        for factor in term:
            row *= curves[factor]
    return products


def _fit(task: Task) -> Model:
    columns = np.arange(task.design.dense.shape[1])
    if len(columns) > _FEW_COLUMNS:
        columns = telling_columns(task, _MOST_COLUMNS)
    task = task.latest(_MOST_ROWS)
    listed = _candidate_curves(task.design.dense, columns)
    curves = Curves.of(listed).scores(task.design).T
    seeds: list[Term] = [(j,) for j in range(len(columns))]
    # A term pays for the number of rivals of its kind that chance could have favoured.
    rivals = np.log([len(columns) if j < len(columns) else len(curves) for j in range(len(curves))])

    terms: list[Term] = [()]
    weights, basis = task.start()[None], _products(curves, terms)
    while len(terms) < _MOST_TERMS:
        scores = basis.T @ weights
        precision = task.weights / dispersion(task, scores)
        residuals = -useful_outputs(task.loss.gradient(scores, task.labels)) * precision[:, None]
        curvature = (task.loss.curvature(scores).mean(axis=1) + np.float32(1e-3)) * precision
        parents = list(dict.fromkeys([*(t for t in terms if len(t) < _MOST_FACTORS), *seeds]))
        candidates = _shortlist(curves, parents, residuals, curvature, len(curves)) + seeds
        if len(terms) == 1:  # three columns may matter together, and not in any smaller set
            pairs = list(combinations(range(min(len(columns), _FEW_COLUMNS)), 2))
            candidates += _shortlist(curves, pairs, residuals, curvature, len(columns))
        prices = np.array([2 * sum(rivals[j] for j in term) for term in candidates])
        chosen = _choose(_products(curves, candidates), prices, basis, residuals, curvature)
        if not chosen:
            break
        terms += [candidates[at] for at in chosen]
        basis = _products(curves, terms)
        start = np.vstack([weights, np.zeros((len(chosen), weights.shape[1]), dtype=np.float32)])
        weights = _refit(basis, task, start, curvature * dispersion(task, scores))

    used = sorted({0}.union(*terms))
    factors = [[*map(used.index, term), *[-1] * (_MOST_FACTORS - len(term))] for term in terms]
    products = Products(Curves.of([listed[j] for j in used]), np.array(factors))
    formula = Layers(products, (weights,), (0 * weights[0],))
    if isinstance(task.loss, LogLoss):
        return formula
    # A product of unusual values can be wild, so keep a number within the labels' range.
    ends = np.array([task.labels.min(), task.labels.max()])
    return Calibrated(formula, ends, ends[:, None])


def _shortlist(
    curves: np.ndarray, parents: list, residuals: np.ndarray, curvature: np.ndarray, n_curves: int
) -> list[Term]:
    """Return the products of a parent and one of the first curves that best match the residuals."""
    if not parents:
        return []
    left, right = _products(curves, parents), curves[:n_curves]
    worst = np.argsort(-np.einsum("nk,nk->k", residuals, residuals))[:3]
    match = sum(((left * residual) @ right.T) ** 2 for residual in residuals.T[worst])
    weighted = left * curvature
    size = (weighted * left) @ (right * right).T - (weighted @ right.T) ** 2 / curvature.sum()
    best = np.argsort(-(match / (np.maximum(size, 0) + _RIDGE)), axis=None)[:_SHORTLIST]
    return [tuple(sorted((*parents[at // n_curves], int(at % n_curves)))) for at in best]


def _choose(
    candidates: np.ndarray,
    prices: np.ndarray,
    basis: np.ndarray,
    residuals: np.ndarray,
    curvature: np.ndarray,
) -> list[int]:
    """Pick the candidates whose score statistics, given the terms so far, exceed their prices."""
    both = np.vstack([basis, candidates])
    gram = ((both * curvature) @ both.T).astype(np.float64)
    gram[np.diag_indices_from(gram)] = gram.diagonal() * 1.0001 + _RIDGE
    known, outputs = len(basis), residuals.shape[1]
    moments = both @ residuals
    projection = np.linalg.solve(gram[:known, :known], gram[:known, known:])
    moments = moments[known:] - projection.T @ moments[:known]
    gram = gram[known:, known:] - gram[known:, :known] @ projection
    bar = outputs + prices * (0.65 + 0.2 * outputs**0.5)

    chosen: list[int] = []
    for _ in range(_TERMS_A_ROUND):
        gains = (moments**2).sum(axis=1) / np.maximum(gram.diagonal(), _RIDGE) - bar
        best = int(gains.argmax())
        if gains[best] <= 0:
            break
        chosen.append(best)
        along = gram[best] / gram[best, best]
        moments, gram = moments - np.outer(along, moments[best]), gram - np.outer(along, gram[best])
    return chosen


def _refit(basis: np.ndarray, task: Task, start: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    hessian = min(start.shape[1], 2) * ((basis * curvature) @ basis.T).astype(np.float64)
    hessian[np.diag_indices_from(hessian)] = hessian.diagonal() * 1.0001 + _RIDGE
    factor = np.linalg.cholesky(hessian).T
    root = np.linalg.inv(factor).astype(np.float32)
    white, shrink = basis.T @ root, np.float32(_RIDGE) * root.T @ root
    operators = white.__matmul__, white.T.__matmul__, shrink.__matmul__
    return root @ minimise(task, *operators, 0 * start[0], factor @ start, iterations=6)


TERMS = Critic("terms", _fit, description="a short formula of curves and products")
