import bz2
import gzip
import io
import json
import lzma
import pickle
import subprocess
import sys
import zipfile
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bayesbound.errors import InputError
from bayesbound.io import separated, sources
from bayesbound.io.files import read_batches, read_table
from bayesbound.table import limits
from bayesbound.table.cells import spell
from bayesbound.table.frames import as_table
from bayesbound.table.lookup import find_column
from bayesbound.table.parsing import parse_column

CLEAN = "town,size,label\nZürich,1.5,1\nBern,2000.25,2\nChur,-3,1\nBern,4,2\n"
CELLS = {
    "town": ["Zürich", "Bern", "Chur", "Bern"],
    "size": [1.5, 2000.25, -3, 4],
    "label": [1, 2, 1, 2],
}
RECORDS = [dict(zip(CELLS, row, strict=True)) for row in zip(*CELLS.values(), strict=True)]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "it's a[1].csv"

    def run(content, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return run


def listed(table):
    return {name: cells.tolist() for name, cells in table.cells.items()}


def zipped(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return stream.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


def parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


RESAVINGS = {
    **{f"separator {s!r}": CLEAN.replace(",", s) for s in [",", ";", "\t", "|", "~", ":", "   "]},
    "decimal commas": CLEAN.replace(",", ";").replace("2000.", "2.000,").replace("1.5", "1,5"),
    "quoted decimal commas": CLEAN.replace("1.5", '"1,5"').replace("2000.25", '"2000,25"'),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "padding": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Bern,", ' "Bern" ,'),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "Markdown": "".join(f"|{line}|\n" for line in CLEAN.split())
    .replace(",", "|")
    .replace("label|", "label|\n|---|--:|---|"),
    "NumPy header": "# " + CLEAN,
    "JSON Lines": JSON_LINES,
    "fenced JSON": f"```json\n// towns\n{JSON_LINES}```",
    "JSON array": json.dumps(RECORDS, indent=2),
    "gzipped JSON Lines": gzip.compress(("\ufeff" + JSON_LINES).encode()),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "fastest bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "xlsx": workbook(data=[list(CELLS), *zip(*CELLS.values(), strict=True)]),
    "Parquet": parquet(pl.DataFrame(CELLS)),
}


@pytest.mark.parametrize("name", RESAVINGS)
def test_resavings_give_the_clean_table(read, name):
    table = read(RESAVINGS[name])
    assert (listed(table), table.n_rows, table.notes) == (CELLS, 4, ())
    assert table.cells["label"].dtype == np.int64


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Towns\nExported on:,2024-01-01\n\n" + CLEAN.replace("\n", ",,\n"), "2 lines above"),
        ("Towns, March 2024\n" + CLEAN, "1 line above"),
        ("Towns,,\n,,\n" + CLEAN, "1 line above"),
        ("# made by a script, version 2, by us, today\n" + CLEAN, "1 line above"),
        (CLEAN + "Total,2002.75,6\nSource: the census\n", "2 lines below"),
        (CLEAN.replace("Chur", "town,size,label\nChur"), "repeating the header"),
        (CLEAN.replace("Zürich", ",km,code\nZürich"), "second header row"),
        (CLEAN.replace("Zürich", ",$,-\nZürich"), "second header row"),
        (",Measured,Measured\n" + CLEAN, "second header row"),
    ],
)
def test_lines_that_are_not_data_are_skipped_and_named(read, text, note):
    table = read(text)
    assert listed(table) == CELLS
    assert [note in each for each in table.notes] == [True]


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", "Zürich"),
        ("cp1252", "São Paulo España"),
        ("cp1252", "Città Ålesund Tromsø"),
        ("cp1252", "£5"),
        ("cp1252", "25 °C"),
        ("cp1252", "µg/m³"),
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1251", "Москва Новосибирск"),
        ("cp932", "東京都 はい いいえ"),
        ("utf-16", "Zürich"),
        ("utf-16-be", "Zurich"),
    ],
)
def test_windows_text_opens_unaided_and_the_option_overrules(read, encoding, towns):
    content = CLEAN.replace("Zürich", towns).replace("\n", "\r\n").encode(encoding)
    table = read(content)
    assert listed(table) == CELLS | {"town": [towns, *CELLS["town"][1:]]}
    assert "encoding=" in table.notes[0]
    told = read(content, encoding=encoding)
    assert (listed(told), told.notes) == (listed(table), ())


def test_an_accent_far_down_a_windows_file(read):
    content = ("town,n\n" + "Bern,1\n" * 10_000 + "Zürich,2\n").encode("cp1252")
    assert read(content).cells["town"][-1] == "Zürich"


def test_standard_input(monkeypatch):
    piped = SimpleNamespace(buffer=io.BytesIO(gzip.compress(CLEAN.encode())), isatty=lambda: False)
    monkeypatch.setattr(sys, "stdin", piped)
    assert listed(read_table(Path("-"))) == CELLS


@pytest.mark.parametrize(
    ("text", "has_header", "sure"),
    [
        (",0,1\n0,0,1\n1,5,0\n", True, True),
        (",-1,1\n-1,0,1\n1,5,0\n", True, True),
        (",0,1,refer\n0,0,1,0.2\n1,1,0,0.2\n", True, True),
        ("true,2,1\n1,0,1\n2,5,0\n", True, True),
        ("true,good,bad\ngood,0,1\nbad,5,0\n", True, True),
        ("1,2,3,class\n0.5,1.5,2,1\n0.1,3,1,2\n", True, True),
        ("country,2019,2020\nPeru,5,7\nChad,6,1\n", True, True),
        ("0,1,2\n0.2,0.3,0.5\n0.1,0.1,0.8\n", True, False),
        ("0,1\n0.2,0.8\n0.1,0.9\n", True, False),
        ("0,1\n10,0\n", False, False),
        ("0,1,2\n1,0,1\n2,1,0\n", False, False),
        ("good,0,1\nbad,5,0\n", False, False),
        ("0.5,?,a\n0.7,2,b\n0.1,3,a\n", False, True),
        ("cat\ndog\ncat\ndog\n", False, True),
        ("a,x\nb,y\na,y\nb,x\n", False, True),
        ("text,mood\nso good,up\nso bad,down\nfine,up\npoor,down\n", True, False),
    ],
)
def test_header_guess_and_its_note(read, text, has_header, sure):
    table = read(text)
    assert (table.has_header, table.n_rows) == (has_header, text.count("\n") - has_header)
    assert any("header=True or" in note for note in table.notes) != sure
    settled = read(text, header=not has_header)
    assert settled.has_header != has_header
    assert not any("assumed" in note for note in settled.notes)


@pytest.mark.parametrize(
    ("name", "has_header", "shape"),
    [
        ("tabular/adult-train.csv", False, (32561, 15)),
        ("tabular/bank-additional-full.csv", True, (41188, 21)),
        ("tabular/covtype-sample.csv", True, (10000, 55)),
        ("tabular/ecoli.csv", False, (336, 8)),
        ("tabular/fars.csv.gz", True, (100968, 30)),
        ("tabular/german.csv", False, (1000, 21)),
        ("tabular/haberman.csv", False, (306, 4)),
        ("tabular/letter.csv", True, (20000, 17)),
        ("tabular/mammography.csv", False, (11183, 7)),
        ("tabular/mushroom.csv", True, (8124, 23)),
        ("tabular/phoneme.csv", False, (5404, 6)),
        ("tabular/pima.csv", False, (768, 9)),
        ("tabular/telco-churn.csv", True, (7043, 21)),
        ("tabular/titanic.csv", True, (891, 12)),
        ("tabular/waveform.csv", True, (5000, 22)),
        ("tabular/winequality-white.csv", False, (4898, 12)),
        ("text/sms-spam.tsv", False, (5574, 2)),
        ("text/sst2-train.tsv", False, (6920, 2)),
        ("soft-labels/fmh_counts.csv", False, (10000, 10)),
    ],
)
def test_public_files(data_dir, name, has_header, shape):
    table = read_table(data_dir / name)
    assert (table.has_header, (table.n_rows, len(table.cells))) == (has_header, shape)
    assert table.notes == ()


def test_group_headings_above_a_cost_matrix(read):
    table = read("Truth,Prediction,\n,good,bad\ngood,0,1\nbad,5,0\n")
    assert listed(table) == {"1": ["good", "bad"], "good": [0, 5], "bad": [1, 0]}


def test_empty_and_repeated_names(read):
    assert list(read(",a,a,1\n0,x,y,z\n1,x,y,z\n", header=True).cells) == ["(1)", "a", "a (3)", "1"]
    row_names = read('"a","b"\n"r1",1,2\n"r2",3,4\n')
    assert listed(row_names) == {"1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}


def test_cells_that_floats_would_damage_are_kept(read):
    table = read(
        "zip,id,huge,class,gap\n02134,9007199254740993,123456789012345678901,None,NA\n"
        "10001,2,1,NA,2\n"
    )
    assert listed(table) | {"gap": None} == {
        "zip": ["02134", "10001"],
        "id": [9007199254740993, 2],
        "huge": ["123456789012345678901", "1"],
        "class": ["None", "NA"],
        "gap": None,
    }
    np.testing.assert_array_equal(table.cells["gap"], [np.nan, 2])


@pytest.mark.parametrize("separator", [",", "\t"])
def test_bare_quote_marks_lose_no_row(read, separator):
    messages = ['"Open and never closed', "plain", '"Quoted" and more', '5" nail', "end"]
    table = read("".join(f"{i % 2}{separator}{text}\n" for i, text in enumerate(messages)))
    assert table.cells["2"].tolist() == messages


def test_quoted_cells(read):
    table = read('n,text\n1,"a, ""b""\nc"\n2,"a 5" nail, bent"\n')
    assert table.cells["text"].tolist() == ['a, "b"\nc', 'a 5" nail, bent']
    assert "line 2" in table.notes[0]
    assert read('n,text\n1,"a \\"b\\", c"\n').cells["text"].tolist() == ['a "b", c']
    assert read('n\ttext\n1\t"a\n2\tb"\n').n_rows == 2


def test_ragged_rows(read):
    short = read(CLEAN + "Genf,5\n")
    assert short.n_rows == 5
    assert "line 6" in short.notes[0]
    with pytest.raises(InputError, match="Line 6 has 4 cells"):
        read(CLEAN + "Genf,5,5,1\n")
    with pytest.raises(InputError, match="Line 2 has 5 cells"):
        read("a,b,c\n1,5,2,5,x\n3,5,1,5,y\n")


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("p\n0,5\n0,25\n1\n", [0.5, 0.25, 1]),
        ("town\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ("at\n10:30\n11:45\n12:00\n13:00\n", ["10:30", "11:45", "12:00", "13:00"]),
        ("a#b\n1#2\n3#4\n", ["1#2", "3#4"]),
    ],
)
def test_one_column_is_never_silent(read, text, cells):
    table = read(text)
    assert list(listed(table).values()) == [cells]
    assert "single column" in table.notes[-1]


def test_an_open_decimal_mark_is_noted(read):
    table = read("a;b\n1,234;x\n5;y\n")
    assert table.cells["a"].tolist() == [1.234, 5]
    assert "decimals" in table.notes[0]


def test_sheets(read):
    rows = [["Title"], [], ["day", "n"], [date(2024, 3, 1), 1.234], [date(2024, 3, 2), 2]]
    book = workbook(Empty=[["Exported by us"], ["today"]], Data=rows, Other=[["a", "b"], [1, 2]])
    table = read(book)
    assert listed(table) == {"day": ["2024-03-01", "2024-03-02"], "n": [1.234, 2]}
    assert "sheet=" in table.notes[0]
    assert (
        listed(read(book, sheet="other")) == listed(read(book, sheet="3")) == {"a": [1], "b": [2]}
    )
    with pytest.raises(InputError, match="'Empty', 'Data', 'Other'"):
        read(book, sheet="absent")


def test_parquet_types_match_the_frame(read):
    frame = pl.DataFrame(
        {
            'a"; DROP': [1, None],
            "id": [2**60 + 1, None],
            "single": pl.Series([0.5, None], dtype=pl.Float32),
            "flag": [True, None],
            "day": [date(2024, 1, 2), None],
            "zoned": pl.Series([datetime(2024, 1, 2, tzinfo=UTC), None]).dt.convert_time_zone(
                "CET"
            ),
            "price": [Decimal("1.50"), None],
            "word": [" x ", None],
            "vector": [[1.0, 2.0], [3.0, None]],
        }
    )
    table, direct = read(parquet(frame)), as_table(frame)
    assert list(table.cells) == list(direct.cells)
    assert table.cells["single"].dtype == np.float32
    for name, cells in table.cells.items():
        ours, theirs = parse_column(name, cells), parse_column(name, direct.cells[name])
        assert ours.kind == theirs.kind
        np.testing.assert_array_equal(ours.values, theirs.values)


def test_parquet_folder_and_patterns_in_names(tmp_path):
    for name, value in [("a[1]", 1), ("a1", 2), ("_hidden", 3)]:
        (tmp_path / "part=x").mkdir(exist_ok=True)
        pl.DataFrame({"n": [value]}).write_parquet(tmp_path / "part=x" / f"{name}.parquet")
    assert listed(read_table(tmp_path / "part=x" / "a[1].parquet")) == {"n": [1]}
    assert listed(read_table(tmp_path)) == {"n": [2, 1], "part": ["x", "x"]}


def test_parquet_folders_lose_no_column(tmp_path):
    folder = tmp_path / "label=v2" / "data"
    for place, n in [("site=007", 1), ("site=a%20b", 2)]:
        (folder / place).mkdir(parents=True)
        pl.DataFrame({"n": [n], "label": ["yes"]}).write_parquet(folder / place / "0.parquet")
    pl.DataFrame({"n": [3], "label": ["no"], "site": ["own"]}).write_parquet(folder / "z.parquet")
    assert listed(read_table(folder)) == {
        "n": [1, 2, 3],
        "label": ["yes", "yes", "no"],
        "site": ["007", "a b", "own"],
    }
    assert listed(read_table(folder / "site=007" / "0.parquet")) == {"n": [1], "label": ["yes"]}


def test_names_that_differ_only_in_case(read):
    cells = {"x": [1, 2], "X": [3, 4]}
    assert listed(read('{"x": 1, "X": 3}\n{"X": 4, "x": 2}')) == cells
    assert listed(read(parquet(pl.DataFrame(cells)))) == cells


def test_json_vectors_and_nested_objects(read):
    table = read('{"v": [1, 2.5], "o": {"a": [1.10, "b"]}}\n{"v": [3, 4], "o": [1]}\n')
    assert listed(table) == {"v[1]": [1, 3], "v[2]": [2.5, 4], "o": ['{"a":[1.10,"b"]}', "[1]"]}


@pytest.mark.parametrize("stray", ["Z1048576", "XFD1048576"])
def test_a_stray_cell_far_outside_a_sheet(read, stray):
    book = openpyxl.load_workbook(io.BytesIO(RESAVINGS["xlsx"]))
    book.active[stray] = "oops"
    book.save(stream := io.BytesIO())
    table = read(stream.getvalue())
    assert listed(table) == CELLS
    assert stray in table.notes[0]


@pytest.mark.parametrize("name", ["gzip", "Markdown", "JSON array", "xlsx", "Parquet"])
def test_batches_hold_every_row_once(read, tmp_path, name):
    content = RESAVINGS[name]
    (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    batches = list(read_batches(tmp_path / "t", 3))
    assert [batch.n_rows for batch in batches] == [3, 1]
    for column, cells in CELLS.items():
        joined = [spell(cell) for batch in batches for cell in batch.cells[column]]
        assert joined == list(map(spell, cells))


def test_compressed_files_are_refused_before_they_are_unpacked_whole(read, monkeypatch):
    monkeypatch.setattr(sources, "_ENOUGH_TO_PROJECT", 2**19)
    monkeypatch.setattr(limits, "MAX_BYTES", 2**22)
    digits = np.random.default_rng(0).integers(48, 58, 2**23, dtype=np.uint8).tobytes()
    packed = gzip.compress(digits, 0)
    with pytest.raises(InputError, match="limit"):
        read(packed[: 2**21] + bytes(len(packed) - 2**21))  # damaged well before the limit


def test_json_keeps_dates_and_mixed_cells_as_written(read):
    table = read('{"d": "01-02-2024", "m": 1}\n{"d": "03-04-2024", "m": "x", "late": true}\n')
    assert listed(table) == {
        "d": ["01-02-2024", "03-04-2024"],
        "m": ["1", "x"],
        "late": [None, "true"],
    }


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        (CLEAN, {"sheet": "x"}, "sheet="),
        (CLEAN, {"encoding": "rot13"}, "unknown"),
        (RESAVINGS["gzip"][:-12], {}, "cut short"),
        (RESAVINGS["xlsx"][:-40], {}, "cut short"),
        (RESAVINGS["Parquet"][:-12], {}, "not valid Parquet"),
        (JSON_LINES + "{oops\n", {}, "not valid JSON"),
        (zipped(a=CLEAN, b=CLEAN), {}, "unpack"),
        ("% by us\n@relation towns\n@data\n1,2\n", {}, "ARFF"),
        (b"\x93NUMPY\x01\x00", {}, "damaged"),
        (json.dumps(RECORDS)[:-1], {}, "not valid JSON"),
        (np.random.default_rng(0).bytes(3000), {}, "is binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(40)), {}, "is binary"),
        (pickle.dumps([1, 2]), {}, "pickle"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8"),
    ],
    ids=range(16),
)
def test_refusals_name_the_file_and_cause(read, content, options, message):
    with pytest.raises(InputError, match=rf"a\[1\]\.csv: .*{message}"):
        read(content, **options)


def test_absent_paths(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"no \.parquet files"):
        read_table(tmp_path)


@pytest.mark.parametrize(
    ("limit", "format_name"),
    [
        ("MAX_ROWS", "gzip"),
        ("MAX_ROWS", "Parquet"),
        ("MAX_COLUMNS", "gzip"),
        ("MAX_CELLS", "JSON Lines"),
        ("MAX_BYTES", "gzip"),
        ("MAX_WORKBOOK_BYTES", "xlsx"),
    ],
)
def test_limits(read, monkeypatch, limit, format_name):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="limit"):
        read(RESAVINGS[format_name])


def test_reading_imports_no_frame_library(tmp_path):
    names = ["gzip", "xlsx", "JSON Lines", "Parquet"]
    for name in names:
        content = RESAVINGS[name]
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    script = (
        "import sys; from bayesbound.io.files import read_table\n"
        f"for name in {names}: read_table(name)\n"
        "print({'pandas', 'polars', 'pyarrow', 'sklearn', 'torch'} & set(sys.modules))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout == "set()\n", run.stderr


def test_find_column():
    table = as_table({"Age": [1], "age": [1], "Total Charges": [1], "1": [1], "y": [1]})
    specs = ["age", " total  charges", "1", "3", "first", "LAST"]
    found = [find_column(table, spec, option="--target") for spec in specs]
    assert found == ["age", "Total Charges", "1", "Total Charges", "Age", "y"]
    for spec, message in [("AGE", "exactly"), ("TotalCharge", "'Total Charges'"), ("0", "1 to 5")]:
        with pytest.raises(InputError, match=f"--target .*{message}"):
            find_column(table, spec, option="--target")
    with pytest.raises(InputError, match="header=True"):
        find_column(as_table([[1, 2]]), "y", option="--target")


CODES = st.from_regex(r"[+-]?[0-2]{1,3}(\.[0-2]{1,3})?([eE][0-2])?", fullmatch=True)


@pytest.mark.parametrize("form", ["small", "large", "JSON", "xlsx"])
@settings(max_examples=15)
@given(codes=st.lists(CODES, min_size=1, max_size=8), repeats=st.sampled_from([1, 10]))
@example(codes=["1.10", "1.20"], repeats=10)
@example(codes=["2E2", "3E1"], repeats=1)
@example(codes=["007", "7", "7.0", "-0"], repeats=10)
@example(codes=["0.0", "-0.0", "1.5"], repeats=10)
@example(codes=[f"{i}.{i % 3}0" for i in range(50)], repeats=1)
def test_labels_codes_and_identifiers_arrive_as_written(read, form, codes, repeats):
    codes = codes * repeats
    rows = [["code", "n"], *([code, "1"] for code in codes)]
    content = "".join(",".join(row) + "\n" for row in rows)
    if form == "JSON":
        content = json.dumps([{"code": code} for code in codes])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(separated, "LARGE", 0 if form == "large" else 10**9)
        table = read(workbook(data=rows) if form == "xlsx" else content, header=True)
    assert list(map(spell, table.cells["code"])) == codes


@pytest.mark.parametrize("style", ["{!r}", "{:.6f}", "{:.18e}", "{:.4g}", "{:+.5f}"])
def test_measurements_are_numbers_and_a_large_tidy_file_needs_no_second_reader(read, style):
    scales = 10.0 ** np.arange(-6, 3).repeat(10)
    texts = list(map(style.format, (np.random.default_rng(0).normal(size=90) * scales).tolist()))
    content = "x,y\n" + "".join(f"{text},a\n" for text in texts) + "NA,b\n\n"
    whole = read(content.removesuffix("NA,b\n\n")).cells["x"]
    assert parse_column("x", whole).values.tolist() == list(map(float, texts))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(separated, "LARGE", 0)
        patch.setattr(separated, "data_rows", None)
        large = read(content)
    for table in (read(content), large):
        values = parse_column("x", table.cells["x"]).values
        np.testing.assert_array_equal(values, [*map(float, texts), np.nan])


def test_a_late_whole_number_does_not_send_a_large_column_through_text(read, monkeypatch):
    values = [*np.random.default_rng(0).uniform(0.1, 0.9, 500).round(6).tolist(), 0.0]
    monkeypatch.setattr(separated, "LARGE", 0)
    monkeypatch.setattr(separated.columns, "from_texts", None)
    table = read("x,y\n" + "".join(f"{value},1\n" for value in values))
    assert table.cells["x"].tolist() == values


ODD_CELLS = ["", "NA", " 7 ", "007", "1_0", "inf", "1e300", "9007199254740993", "x", "1,5", "1.500"]
ODD_CELLS += ["Total", "-0", "3.250", "2E2", "\u0663"]
ODD_CELLS += ['"4"', '"a\nb"', '"open', ' "p" ', '""']
ODD_LINES = ["", "{0}{0}{0}", "a{0}b{0}c{0}d", "1{0}2", "1{0}2{0}x{0}3{0}{0}", "1{0}2{0}x{0}3{0}4"]


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
@settings(max_examples=20)
@given(
    cells=st.lists(
        st.tuples(st.integers(210, 399), st.integers(0, 3), st.sampled_from(ODD_CELLS)), max_size=3
    ),
    lines=st.lists(st.tuples(st.integers(210, 399), st.sampled_from(ODD_LINES)), max_size=2),
)
def test_large_files_read_like_small_ones(read, separator, mark, cells, lines):
    rows = [[f"{i}{mark}25", str(i % 7), "uvw"[i % 3], str(-i)] for i in range(400)]
    for row, column, text in cells:
        rows[row][column] = text
    texts = [separator.join(row) for row in [list("abcd"), *rows]]
    for row, text in lines:
        texts.insert(row, text.format(separator))

    def outcome():
        try:
            table = read("\n".join(texts))
        except InputError as error:
            return str(error)
        return repr(listed(table)), table.notes

    small = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(separated, "LARGE", 0)
        assert outcome() == small


def assert_table_or_refusal(read, content):
    with suppress(InputError):
        table = read(content)
        assert table.n_rows > 0
        for name, cells in table.cells.items():
            assert parse_column(name, cells).values.shape == (table.n_rows,)


PIECES = [*",,;\t\n\n\n \"'\\#{}:.-%10a\0\ufeff", "NA", "sep=", "1,5", "2024-01-02", "Total", "²"]


@given(st.binary(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_junk_ends_in_a_table_or_a_refusal(read, content):
    assert_table_or_refusal(read, content)


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zip", "xlsx", "Parquet"])
@given(where=st.floats(0, 1), patch=st.binary(max_size=3), cut=st.booleans())
def test_damaged_files_end_in_a_table_or_a_refusal(read, name, where, patch, cut):
    content = RESAVINGS[name]
    at = int(where * len(content))
    assert_table_or_refusal(
        read, content[:at] + patch + (b"" if cut else content[at + len(patch) :])
    )
