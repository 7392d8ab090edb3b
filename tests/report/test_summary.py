"""What every view must say, and must not."""

import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from matplotlib.text import Text

import bayesbound as bb
from bayesbound.cli.terminal import as_flags
from bayesbound.report.lines import Line
from bayesbound.report.text import render_text
from bayesbound.studies.concerns import Concern


def lines(result, **questions):
    pairs = (
        re.split(r" {2,}", line, maxsplit=1) for line in result.summary(**questions).split("\n")
    )
    return dict(pair for pair in pairs if len(pair) == 2)


def views(result, goal=None):
    drawn = " ".join(text.get_text() for text in result.plot(goal).findobj(Text))
    return [result.summary(goal), unescape(result.to_html(goal=goal)), result._repr_html_(), drawn]


def changed(result, **figures):
    """Change the figures of the result, and those of its own metric with them."""
    ceilings = {name: replace(own, **figures) for name, own in result.ceilings.items()}
    return replace(result, ceilings=ceilings, **figures)


def test_the_three_answers_are_in_the_metrics_own_units(example):
    result = changed(example("two classes"), settled=True).with_metric("f1")
    said, ceiling = lines(result, goal=0.6), result.ceiling()
    numbers = {label: [*map(float, re.findall(r"\d\.\d+", text))] for label, text in said.items()}
    later = ceiling.forecast(6_000)

    assert f'F1 for the class "{result.positive}"' in said["Predicting"]
    assert numbers["With these 600 rows"] == pytest.approx(
        [ceiling.reachable, ceiling.certified], abs=0.01
    )
    assert numbers["With these 600 rows"][1] <= ceiling.certified
    assert numbers["With ten times as many"] == pytest.approx(
        [later.estimate, later.low, later.high], abs=0.01
    )
    assert numbers["Best possible"][-2:] == pytest.approx([ceiling.low, ceiling.high], abs=0.01)
    assert "Goal of F1 0.6" in said


def test_a_number_is_named_and_bounded_from_above(example):
    said = lines(example("numbers"), goal=12_000)
    assert "a number, judged by RMSE (lower is better)" in said['Predicting "price"']
    assert "certified at most" in said["With these 400 rows"]
    assert "Goal of RMSE 12,000" in said


def test_a_rare_class_leads_with_auc_and_says_why(example):
    said = lines(example("rare"), goal="99%")
    assert 'AUC for the class "bad"' in said['Predicting "loan"']
    assert "accuracy can hardly tell models apart" in said["Why AUC"]
    assert "Goal of 99% accuracy" in said


@pytest.mark.parametrize("name", ["two classes", "comparison"])
@pytest.mark.parametrize("settled", [True, False])
def test_one_number_is_best_possible_only_once_learning_has_settled(example, name, settled):
    # No other figure of the result is anywhere near this estimate.
    figures = {"estimate": 0.0123, "lower": 0.005, "floor": 0.0, "settled": settled}
    for view in views(changed(example(name), **figures)):
        assert bool(re.search(r"98\.8%|\b1\.2%", view)) == settled


def test_more_rows_change_little_only_once_learning_has_settled(example):
    result = example("repeats")
    assert "change little" in str(changed(result, settled=True))
    assert "change little" not in str(changed(result, settled=False))


@pytest.mark.parametrize("name", ["repeats", "comparison"])
def test_no_view_of_an_uncertified_result_says_certified(example, name):
    result = example(name)
    assert "certified" in result.summary().lower()
    for view in views(replace(result, certified=False), goal="60%"):
        assert "certified" not in view.lower()


def test_nor_does_a_metric_that_has_no_proof(example):
    result = example("two classes").with_metric("average_precision")
    assert result.certified
    assert not any("certified" in view.lower() for view in views(result, goal=0.6))


def test_rows_in_order_are_said_to_be(example):
    assert "later rows predicted from earlier ones" in lines(example("in order"))["Predicting"]


def test_the_other_reading_follows_the_headline_in_every_view(example):
    result = example("leak")
    other = result.concerns[0].figures
    figure = f"{100 * (1 - other.reachable):.1f}%"
    assert list(lines(result))[3:5] == ["Best possible", "Possible leak"]
    text, page, card, drawn = views(result)
    headline, chart = page.split("<section")[1:3]
    for view in (text, headline, chart, card, drawn):
        assert figure in view
        assert re.search('[Ww]ithout (<bdi>)?("|&#34;)refund', view)


def test_a_concern_names_its_metric_when_that_is_not_the_headlines(example):
    result = example("rare")
    concerns = (
        Concern("copies", (), "Rows repeat.", "if they are copies", result.figures()),
        Concern("order", (), "Rows drift.", "if order matters", None),
    )
    said = lines(replace(result, concerns=concerns))
    assert said["Copied rows"].startswith("if they are copies, accuracy is about")
    assert said["Order of the rows"] == "Rows drift."


@pytest.mark.parametrize(("media", "tried"), [("text", "word counts"), ("images", "small net")])
def test_raw_media_says_what_was_tried(example, media, tried):
    said = lines(replace(example("two classes"), raw_media=media))
    assert f"only {tried}" in said["What was tried"]
    assert "embed=" in said["What was tried"]
    assert said["Best possible"].startswith("likely")


def test_arguments_become_flags_before_wrapping_and_never_in_users_text(example):
    note = 'A long note, in which "seed=3, drop=" is a name; pass drop=["x", "y"] or copies="keep".'
    result = replace(example("two classes"), target='5" embed= wide', notes=(note,))
    for width in range(60, 90):
        text = " ".join(render_text(result, width=width, reword=as_flags).split())
        assert '"seed=3, drop=" is a name; pass --drop x,y or --copies keep.' in text
        assert 'Predicting "5" embed= wide"' in text


@pytest.mark.parametrize(
    ("advice", "left"),
    [
        ("only counts were tried, so try a model with embed=.", "only counts were tried."),
        ('"a" leaks. If it does, pass drop="a", and otherwise include="a".', '"a" leaks.'),
        (
            "Left out 2.5%; pass --keep. It was an identifier.",
            "Left out 2.5%. It was an identifier.",
        ),
        ('"x. y=1" repeats (p = 0.1).', '"x. y=1" repeats (p = 0.1).'),
    ],
)
def test_readers_are_spared_the_clauses_that_name_options(advice, left):
    assert Line("Note", advice=advice).for_readers().text == left


def test_few_rows_show_neither_drift_nor_the_lack_of_a_signal():
    X, y = bb.problems.get("twonorm").sample(150)
    in_order = bb.estimate(X, y, time=np.arange(150), critics="lda")
    assert "may be chance" in " ".join(in_order.summary().split())

    y = np.arange(10) % 2
    tiny = bb.estimate(y + np.random.default_rng(0).normal(0, 0.1, 10), y, independent=True)
    assert not tiny.signal
    assert "too few rows to be sure" in lines(tiny)["Signal"]
