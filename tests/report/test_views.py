import re
import subprocess
import sys
from base64 import b64decode
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from PIL import Image

from bayesbound.report.confusion import confusion_map, short_names
from bayesbound.report.pictures import thumbnails


def test_the_same_result_gives_the_same_bytes_whatever_the_style(example):
    result = example("two classes")
    page = result.to_html()
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "text.usetex": True}):
        assert result.to_html() == page
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    order = "answer interval curve confusion classes rows critics assumptions"
    assert re.findall(r'<section id="(\w+)"', page) == order.split()


def test_images_come_with_thumbnails_and_their_file_names(example):
    result = example("images")
    page, shown = result.to_html(), (*result.examples.suspect, *result.examples.ambiguous)
    assert page.count('src="data:image/png') == len(shown) > 0
    assert all(f"Row {e.row}</b> <bdi>scans/{e.row}.png" in page for e in shown)


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_thumbnails_are_small_and_span_black_to_white(channels):
    dark, light = (np.full((400, 200, channels), level, np.float32) for level in (-0.5, 0.25))
    uris = thumbnails([dark, light])
    pictures = [Image.open(BytesIO(b64decode(uri.partition(",")[2]))) for uri in uris]
    assert [picture.size for picture in pictures] == [(80, 160)] * 2
    assert [np.unique(picture).tolist() for picture in pictures] == [[0], [255]]


def test_the_map_shares_out_the_estimate(example):
    result = example("26 classes")
    assert confusion_map(result).shares.sum() == pytest.approx(100 * result.estimate)
    assert confusion_map(example("costs")).actions[-1] == "refer"
    assert confusion_map(example("no error")) is None


def test_a_map_of_many_classes_keeps_the_worst_pairs(example):
    result = example("200 classes")
    found = confusion_map(result)
    assert found.shares.shape == (20, 20)
    assert {name for pair in result.confusions[:5] for name in pair.classes} <= set(found.actions)
    assert found.covered == pytest.approx(found.shares.sum() / (100 * result.estimate))


def test_long_names_stay_apart_when_shortened():
    names = short_names([f"a long name for species {k} of the genus" for k in range(200)], 11)
    assert len(set(names)) == 200
    assert max(map(len, names)) <= 11


def test_the_plot_marks_the_goal_and_the_model(example):
    result = example("two classes")
    axes = result.plot("90%", result.headroom("70%")).axes[0]
    labels = [label.get_text() for label in axes.get_yticklabels()]
    dots = [line.get_xydata()[0] for line in axes.lines if len(line.get_xydata()) == 1]
    marked = {labels[int(y)]: x for x, y in dots}
    assert marked["Goal"] == pytest.approx(90)
    assert marked["Your model"] == pytest.approx(70)
    assert marked["Certified"] == pytest.approx(100 * (1 - result.upper))
    assert marked["Baseline"] == pytest.approx(100 * (1 - result.baseline))


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", ["costs", "no error", "comparison"])
def test_the_plot_shows_in_a_notebook(example, name):
    assert Image.open(BytesIO(example(name).plot()._repr_png_())).size == (1000, 720)


def test_charts_leave_pyplot_alone():
    code = "import sys, bayesbound.report.charts; sys.exit('matplotlib.pyplot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_card_escapes_names_and_brings_no_styles_or_colours_of_its_own(example):
    result = example("costs")
    card = result._repr_html_()
    assert result.scale.guarantee(result.upper) in card
    assert "&lt;/text&gt;" in card
    assert not re.search("</text>|<script|<style|color:|background", card)
