"""A result in plain words, as labelled lines that the terminal, report and notebook all show."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from bayesbound.report.findings import comparison_findings, comparison_headline, findings
from bayesbound.report.headline import Headline, with_metric_name
from bayesbound.report.lines import Line
from bayesbound.result import BayesErrorResult, Comparison
from bayesbound.studies.concerns import Concern
from bayesbound.studies.headroom import Headroom
from bayesbound.studies.scale import Scale
from bayesbound.studies.verdict import Verdict
from bayesbound.wording import counted

_LITTLE = 0.02  # of the loss that is left
_ABOUT_ONE_CLASS = ("auc", "average_precision", "f1", "recall@")
_TONES = {"reachable": "good", "likely": "good", "unlikely": "bad", "impossible": "bad"}
_CONCERNS = {
    "identifier": "Possible identifier",
    "copies": "Copied rows",
    "near_copies": "Nearly identical rows",
    "subjects": "Repeated subjects",
    "order": "Order of the rows",
    "leak": "Possible leak",
}
_TRIED = {"text": "word counts", "images": "small networks trained from scratch"}


@dataclass(frozen=True)
class Summary:
    headline: Headline
    subject: Line | None  # what is predicted, and how it is judged
    answers: list[Line]
    remarks: list[Line]  # concerns, then the user's questions, then figures to compare with
    findings: list[Line]
    data: list[Line]  # what was read and assumed

    @property
    def sections(self) -> list[list[Line]]:
        first = [*filter(None, [self.subject]), *self.answers, *self.remarks]
        return [section for section in (first, self.findings, self.data) if section]


def summarise(
    result: BayesErrorResult, verdict: Verdict | None = None, headroom: Headroom | None = None
) -> Summary:
    headline, data = Headline.of(result), list(_data(result))
    remarks = [*(_concern(result, concern) for concern in headline.concerns), *_tried(result)]
    if isinstance(result, Comparison):
        answers = list(comparison_headline(result, headline))
        return Summary(headline, None, answers, [*remarks, *comparison_findings(result)], [], data)
    remarks += [*_questions(result, verdict, headroom), *_context(result, headline)]
    answers = list(_answers(result, headline))
    subject = _subject(result, headline)
    return Summary(headline, subject, answers, remarks, list(findings(result)), data)


def _subject(result: BayesErrorResult, headline: Headline) -> Line:
    units = headline.figures.units
    metric = units.title + ("" if units.rising else " (lower is better)")
    if units.name.startswith(_ABOUT_ONE_CLASS):
        averaged = result.positive is None
        metric += " averaged over them" if averaged else f' for the class "{result.positive}"'
    kind = f"one of {len(result.classes):,} classes" if result.task == "classes" else "a number"
    new = "rows" if result.n_groups is None else "groups"
    scope = f"on new {new} like these"
    if result.in_order:
        column = result.drift and result.drift.column
        scope = "with later rows predicted from earlier ones"
        scope += f' (by "{column}")' if column else ""
        scope += "" if result.n_groups is None else " of other groups"
    label = "Predicting" if result.target is None else f'Predicting "{result.target}"'
    return Line(label, f"{kind}, judged by {metric}, {scope}")


def _answers(result: BayesErrorResult, headline: Headline) -> Iterator[Line]:
    figures, scale, tenfold = headline.figures, headline.scale, headline.tenfold
    proof = ""
    if figures.certified:
        side = "least" if figures.units.rising else "most"
        proof = f"; certified at {side} {scale.guarantee(figures.upper)} {_sure(result)}"
    label = f"With these {counted(result.n_rows, 'row')}"
    yield Line(label, proof, f"about {scale.score(figures.reachable)}")

    if tenfold is not None:
        detail = f" (likely {scale.span(tenfold.low, tenfold.high)})"
        gain, left = figures.reachable - tenfold.estimate, figures.reachable - figures.perfect
        if figures.settled and figures.signal and gain <= _LITTLE * left:
            detail += "; more rows would change little"
        yield Line("With ten times as many", detail, f"about {scale.score(tenfold.estimate)}")

    likely = f"likely {scale.span(figures.lower, figures.high)}"
    if figures.settled:
        detail = f" ({likely})"
        if figures.units.name == "accuracy":
            detail += f"; a Bayes error of {scale.loss(figures.estimate)}"
        yield Line("Best possible", detail, f"about {scale.score(figures.estimate)}")
    elif figures.outlook is not None and figures.signal and result.raw_media is None:
        yield Line(
            "Best possible", "; more rows may still help, so it cannot be pinned down", likely
        )
    else:
        yield Line("Best possible", "; this run cannot pin it down", likely)


def _sure(result: BayesErrorResult) -> str:
    return f"({100 * result.confidence:g}% confidence)"


def _concern(result: BayesErrorResult, concern: Concern) -> Line:
    line = Line(_CONCERNS.get(concern.kind, "Concern"), advice=concern.sentence, tone="doubt")
    if (other := concern.figures) is None:
        return line
    scale = Scale.of(other)
    if isinstance(result, Comparison):
        figure = f"a Bayes error of likely {scale.loss(other.lower)} to {scale.loss(other.high)}"
        return replace(line, figure=f"{concern.reading}, {figure}", detail=".")
    figure = f"{concern.reading}, {other.units.title} is about {scale.score(other.reachable)}"
    detail = f" (best possible likely {scale.span(other.lower, other.high)})."
    return replace(line, figure=figure, detail=detail)


def _tried(result: BayesErrorResult) -> Iterator[Line]:
    if (media := result.raw_media) is not None:
        yield Line(
            "What was tried",
            f"only {_TRIED[media]} were tried on the {media}, and a pretrained model may do far "
            "better.",
            advice="Name one with embed=.",
        )


def _questions(
    result: BayesErrorResult, verdict: Verdict | None, headroom: Headroom | None
) -> Iterator[Line]:
    if verdict is not None:
        figures = result.figures(verdict.metric)
        goal = with_metric_name(Scale.of(figures).target(verdict.goal), figures)
        proved = verdict.certified and result.certified
        answer = f"{verdict.answer}{' (certified)' if proved else ''}:"
        tone = _TONES.get(verdict.answer, "open")
        yield Line(f"Goal of {goal}", figure=answer, advice=verdict.advice, tone=tone)
    if headroom is not None:
        figures = result.figures(headroom.metric)
        scale = Scale.of(figures)
        label = f"Your model at {with_metric_name(scale.score(headroom.current), figures)}"
        yield Line(label, figure=f"{headroom.answer}:", advice=headroom.advice, tone="open")
        leads = [pair for pair in headroom.by_class.items() if pair[1] >= scale.resolution]
        if leads and headroom.gain_low > 0:
            where = ", ".join(f'"{name}" ({scale.gap(lead)})' for name, lead in leads[:4])
            yield Line("Most to gain on", f"rows whose true class is {where}")


def _context(result: BayesErrorResult, headline: Headline) -> Iterator[Line]:
    figures, scale = headline.figures, headline.scale
    if result.lead != result.metric:
        usual, spelt = result.figures(), result.scale
        yield Line(
            f"Why {figures.units.title}",
            f'always answering "{result.baseline_answer}" already gives '
            f"{with_metric_name(spelt.score(usual.baseline), usual)}, against about "
            f"{spelt.score(usual.reachable)} for the best model on these rows, so "
            f"{usual.units.title} can hardly tell models apart",
        )
    if headline.has_floor:
        yield Line(
            "Certified limit",
            f"nothing beats {scale.limit(figures.floor)}, as identical rows have different labels "
            + _sure(result),
        )
    yield Line("Our model", f"{scale.score(figures.achieved)} on rows it had not seen")
    if figures.units != result.units:
        constant = "Ignoring the columns"
    elif result.task == "classes":
        constant = f'Always answering "{result.baseline_answer}"'
    else:
        constant = f"Always answering {scale.loss(result.baseline_answer)}"
    yield Line(constant, scale.score(figures.baseline))
    if not figures.signal and figures.achieved < figures.baseline / 2:
        yield Line("Signal", "our model beat a constant answer, but on too few rows to be sure")
    elif not figures.signal:
        yield Line("Signal", "no signal was found: no model clearly gained from the columns")
    elif figures.baseline - figures.achieved <= figures.standard_error:
        yield Line("Signal", "there is some, but too little to clearly beat a constant answer")


def _data(result: BayesErrorResult) -> Iterator[Line]:
    compared = isinstance(result, Comparison)
    rows = counted(result.n_rows, "row")
    parts = [
        rows
        + ("" if result.n_rows == result.n_rows_read else f" of the {result.n_rows_read:,} read")
    ]
    if result.task == "classes" and not compared:
        positive = "" if result.positive is None else f' (the positive one is "{result.positive}")'
        parts.append(counted(len(result.classes), "class", "classes") + positive)
    yield Line("Data", ", ".join([*parts, result.features]))
    if result.costs is not None:
        yield Line("Costs", result.costs)
    if result.priors is not None and not compared:
        pairs = zip(result.classes, result.priors, strict=True)
        shares = ", ".join(f'"{name}" {100 * share:.3g}%' for name, share in pairs)
        yield Line(
            "Priors", "every class counts equally" if len(set(result.priors)) == 1 else shares
        )
    for note in result.notes:
        if not any(c.sentence.startswith(note.rstrip(".")) for c in result.concerns):
            yield Line("Note", advice=note)
