"""The one way in for every table file: separated text, workbooks, Parquet and JSON Lines."""

import difflib
import gzip
import re
import shutil
import sys
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from bayesbound.data.cells import examples, spell
from bayesbound.data.delimited import Splitter, find_dialect
from bayesbound.data.grid import read_grid
from bayesbound.data.table import Table
from bayesbound.errors import InputError


def read_table(
    path: Path, *, header: bool | None = None, sheet: str | None = None, encoding: str | None = None
) -> Table:
    """Read a file, a folder of Parquet files, or standard input (`-`)."""
    with TemporaryDirectory(prefix="bayesbound-") as folder:
        if str(path) == "-":
            path = Path(folder) / "input"
            with path.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
        if not path.exists():
            raise InputError(f"The file {path} does not exist; check the path.")
        from bayesbound.data import columnar

        if path.is_dir():
            return columnar.read_parquet(sorted(path.rglob("*.parquet")))
        with path.open("rb") as stream:
            magic = stream.read(4)
        if magic == b"PAR1":
            return columnar.read_parquet([path])
        if magic == b"PK\x03\x04":
            from python_calamine import CalamineWorkbook

            book = CalamineWorkbook.from_path(path)
            rows = (
                book.get_sheet_by_name(sheet) if sheet else book.get_sheet_by_index(0)
            ).to_python()
            return read_grid(enumerate(([spell(c) for c in r] for r in rows), 1), header)
        if magic[:1] == b"{":
            return columnar.read_json(path)
        opener = gzip.open if magic[:2] == b"\x1f\x8b" else open
        with opener(path, "rt", encoding=encoding or "utf-8-sig") as text:
            head = text.readlines(2**16)
            splitter = Splitter(chain(head, text), find_dialect(head))
            return read_grid(splitter, header)


def find_column(table: Table, spec: str, *, option: str) -> str:
    """Return the column that a user means by a name, a position from 1, `first` or `last`."""
    names = list(table.cells)
    if spec in table.cells:
        return spec
    wanted = _folded(spec)
    matches = [name for name in names if _folded(name) == wanted]
    if len(matches) > 1:
        raise InputError(f"{option} {spec!r} fits {examples(matches)}; spell one of them exactly.")
    if matches:
        return matches[0]
    if wanted in ("first", "last"):
        return names[0 if wanted == "first" else -1]
    if re.fullmatch(r"[0-9]{1,9}", wanted) and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]

    choices = f"a position from 1 to {len(names)}, first or last"
    if not table.has_header:
        raise InputError(
            f"{option} {spec!r} is not a column, as the table was read without a header; give "
            f"{choices}, or pass --header if the first row holds names."
        )
    by_fold = {_folded(name): name for name in names}
    if close := [by_fold[match] for match in difflib.get_close_matches(wanted, by_fold)]:
        raise InputError(f"{option} {spec!r} is not a column; did you mean {examples(close)}?")
    raise InputError(
        f"{option} {spec!r} is not a column; give a name ({examples(names, most=12)}), {choices}."
    )


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
