"""The summary's lines about drift and classes, and those of a comparison."""

from collections.abc import Iterator
from itertools import pairwise
from math import ceil, floor, sqrt
from numbers import Real

from bayesbound.report.headline import Headline
from bayesbound.report.lines import Line
from bayesbound.result import BayesErrorResult, Comparison
from bayesbound.studies.per_class import Metrics
from bayesbound.studies.scale import Scale
from bayesbound.wording import listed

_IMBALANCE = 3.0
_ROWS_FOR_DRIFT = 2_000  # the shuffled figure rests on a tenth of them


def findings(result: BayesErrorResult) -> Iterator[Line]:
    yield from _drift(result)
    if result.metrics is None:
        return
    pairs = [f"{listed(names)} ({share:.0%})" for names, share in confused_pairs(result)[:3]]
    if len(result.classes) > 2 and pairs and result.signal:
        yield Line("Most confused", f"{'; '.join(pairs)}, as shares of all the {lost(result)}")
    yield from _rare_classes(result, result.metrics)
    if result.costs is None and _look_ordered(result):
        advice = 'To forgive them, use metric="within@1".'
        yield Line("Ordered labels", "most mistakes are near misses.", advice=advice)


def lost(result: BayesErrorResult) -> str:
    return "mistakes" if result.units.percent else "avoidable cost"


def confused_pairs(result: BayesErrorResult) -> list[tuple[tuple[object, object], float]]:
    """Return the pairs of classes that are most often mixed up, with their shares of the loss."""
    total = result.estimate - result.least_cost
    if total <= Scale.of(result).resolution / 4:
        return []
    return [(c.classes, c.error / total) for c in result.confusions if c.error >= 0.005 * total]


def _drift(result: BayesErrorResult) -> Iterator[Line]:
    if (drift := result.drift) is None:
        return
    # Version 0.1 measured drift beside figures that ignored it, and even where there was none.
    marked = drift.column or drift.error > result.achieved + 4 * result.standard_error
    if result.in_order or marked:
        scale = Scale.of(result)
        yield Line(
            "Change over time",
            f"on the last fifth of the rows, {result.units.title} is {scale.score(drift.error)} "
            f"when only earlier rows are learned from, and {scale.score(drift.shuffled_error)} "
            "when the rows are shuffled"
            + ("; on so few rows the gap may be chance" if result.n_rows < _ROWS_FOR_DRIFT else "")
            + ("" if result.in_order else ". The figures above assume no such change."),
        )


def _rare_classes(result: BayesErrorResult, metrics: Metrics) -> Iterator[Line]:
    shares = [c.share for c in metrics.per_class]
    beyond_chance = (sqrt(max(shares)) - sqrt(min(shares))) * sqrt(result.n_rows) > 3.5
    if max(shares) < _IMBALANCE * min(shares) or not beyond_chance:
        return
    if result.metric != "accuracy" or result.costs or result.priors:  # the user has weighed them
        return
    worst = sorted(metrics.per_class, key=lambda c: (c.recall, -c.share))[: min(3, len(shares) - 1)]
    if missed := [f'{1 - c.recall:.0%} of "{c.label}"' for c in worst if c.recall < 0.995]:
        yield Line(
            "Rare classes",
            f"aiming for accuracy, our model misses {', '.join(missed)}. Counting "
            f"classes equally, it could get {1 - metrics.balanced_error:.1%} balanced accuracy.",
            advice='If rare classes matter more, try metric="balanced_accuracy" or costs=.',
        )


def _look_ordered(result: BayesErrorResult) -> bool:
    """Tell whether numeric classes are mostly confused with their neighbours."""
    classes = result.classes
    if len(classes) < 4 or not all(isinstance(name, Real) for name in classes):
        return False
    near = sum(
        c.error
        for c in result.confusions
        if classes.index(c.classes[1]) - classes.index(c.classes[0]) == 1
    )
    steps = {round(b - a, 9) for a, b in pairwise(classes)}
    return min(steps) == 1 and near > 0.75 * result.estimate > 0.05


def _differ(result: Comparison) -> bool:
    return result.p_value <= 1 - result.confidence


def comparison_headline(result: Comparison, headline: Headline) -> Iterator[Line]:
    figures, scale = headline.figures, headline.scale
    p = "p < 1e-12" if result.p_value < 1e-12 else f"p = {result.p_value:.2g}"
    if not _differ(result):
        answer, detail = "no difference was found", f" ({p}), which does not prove there is none"
    else:
        rough = "" if figures.certified else ", roughly, as the rows are not independent"
        answer, detail = "yes", f" ({p}{rough})"
    yield Line("Can they be told apart?", detail, answer)

    error = f"likely {scale.loss(figures.lower, floor)} to {scale.loss(figures.high, ceil)}"
    least, most = (max(0.0, 1 - 2 * loss) for loss in (figures.high, figures.lower))
    distance, proof = f"likely {least:.3f} to {most:.3f}", ""
    if figures.certified:
        proof = (
            f"; certified at least {floor(1000 * result.total_variation_floor) / 1000:.3f} "
            f"({100 * result.confidence:g}% confidence)"
        )
    if figures.settled:
        detail = f" ({error}), where 50% means alike"
        yield Line("Bayes error", detail, f"about {scale.loss(figures.estimate)}")
        yield Line("Total variation", proof, f"about {result.total_variation:.3f}")
    else:
        yield Line("Bayes error", ", where 50% means alike", error)
        yield Line("Total variation", proof, distance)


def comparison_findings(result: Comparison) -> Iterator[Line]:
    if result.in_order:
        yield Line("Time", "within each sample, later rows were predicted from earlier ones")
    if result.changes:
        yield Line("Changed", "; ".join(map(str, result.changes)))
    a, b = result.repeated_shares
    if abs(a - b) >= 0.1 and result.n_rows < result.n_rows_read:
        yield Line(
            "Repeats differ",
            f"{a:.0%} of A's rows and {b:.0%} of B's repeat another of their own, and were counted "
            "once. If they came that way, as from a collapsed generator, that itself tells the "
            "samples apart.",
            advice='To count them, pass copies="keep".',
        )
    telling = [f'"{r.column}" ({r.share:.0%})' for r in result.reliances if r.share >= 0.1]
    if _differ(result) and telling:
        yield Line("Given away by", ", ".join(telling))
    if not result.copied_rows:
        yield Line("Copies", "no row of B is identical to a row of A")
