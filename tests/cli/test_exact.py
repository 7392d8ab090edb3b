import json

import pytest

COUNTS = "weather,stay,go\nsun,1,4\nrain,2,1\nfog,1,1\n"


@pytest.fixture
def exact(cli, tmp_path):
    def run(table, *options):
        (tmp_path / "t.csv").write_text(table)
        return cli("exact", tmp_path / "t.csv", *options)

    return run


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (COUNTS, []),
        ("stay,go,weather\n1,4,sun\n2,1,rain\n1,1,fog\n", []),
        ("weather,stay,go,Notes\nsun,1,4,\nrain,2,1,checked\nfog,1,1,\n", []),
        ("weather,stay,go\nsun,0.1,0.4\nrain,0.2,0.1\nfog,0.1,0.1\n", []),
        (",stay,go\nsun,1/10,2/5\nrain,20%,1/10\nfog,0.1,0.1\n", []),
        ("stay,go\n0.1,0.4\n0.2,0.1\n0.1,0.1\n", []),
        ("level of sun,stay,go\n0,0.1,0.4\n1,0.2,0.1\n2,0.1,0.1\n", []),
        ("x,stay,go\n1,1,4\n2,2,1\n3,1,1\n", []),
        ("hour,stay,go\n1,1,4\n2,2,1\n3,1,1\n", ["--objects", "hour"]),
        ("stay,go\n1,4\n2,1\n1,1\n", []),
        ("weather,stay,go\nsun,1,0\nrain,2,1\nfog,1,1\nsun,0,4\n", []),
        ("weather,stay,go,All\nsun,1,4,5\nrain,2,1,3\nfog,1,1,2\nAll,4,6,10\n", []),
        ("w,y,n\nsun,stay,1\nsun,go,4\nrain,stay,2\nrain,go,1\nfog,stay,1\nfog,go,1\n", []),
        ("w,y,count\n1,stay,1\n1,go,4\n2,stay,2\n2,go,1\n3,stay,1\n3,go,1\n", []),
        ("w,stay,go\nsun,1/4,4/6\nrain,2/4,1/6\nfog,1/4,1/6\n", ["--priors", "go=0.6,stay=0.4"]),
    ],
)
def test_every_layout_gives_the_same_answer(exact, table, options):
    outcome = exact(table, "--json", *options)
    assert outcome.code == 0, outcome.err
    result = json.loads(outcome.out)
    assert result["bayes_error"] == pytest.approx(0.3)
    assert result["baseline"] == pytest.approx(0.4)
    assert result["optimal_actions"] == [["go"], ["stay"], ["stay", "go"]]
    assert result["object_costs"][0] == pytest.approx([0.4, 0.1])


def test_the_summary_shows_costs_and_ties(exact, tmp_path):
    (tmp_path / "c.csv").write_text("true,go,stay\nstay,4,0\ngo,0,1\n")
    lines = [line.split() for line in exact(COUNTS, "--costs", tmp_path / "c.csv").out.splitlines()]
    assert ["Bayes", "error", "0.6"] in lines
    assert ["sun", "0.4", "0.4", "stay", "or", "go", "(tie)"] in lines
    assert ["rain", "0.1", "0.8", "stay"] in lines


def test_priors_reweight_counts(exact):
    result = json.loads(exact(COUNTS, "--priors", "balanced", "--json").out)
    assert result["bayes_error"] == pytest.approx((1 / 4 + 1 / 6 + 1 / 6) / 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("x,a,b\nu,0.9,0.2\nv,0.1,0.8\n", "--priors"),
        ("x,a,b\nu,0.3,0.2\nv,0.1,0.1\n", "add up to 0.7"),
        ("x,a,b\nu,3,2\nv,-1,1\n", "Row 2"),
        ("x,a,b\nu,3,2\nv,lots,1\nw,1,1\n", "Row 2"),
        ("x,a,b,c\nu,3,2,many\n", "Row 1"),
        ("hour,a,b\n1,3,2\n2,1,1\n", "--objects"),
        ("x,y,n\n1,0,3\n1,1,1\n2,0,1\n2,1,4\n", "--objects"),
        ("x,a\nu,3\nv,1\n", "two columns"),
    ],
)
def test_bad_tables_are_refused(exact, table, message):
    outcome = exact(table)
    assert outcome.code == 2
    assert message in outcome.err


def test_hostile_text_cannot_drive_the_terminal(exact):
    out = exact('x,[bold]a,\x1b[2Jb\n"two\nlines",1,2\nv,3,1\n').out
    assert "\x1b" not in out
    assert "G([bold]a)" in out
    assert "two\\nlines" in out
