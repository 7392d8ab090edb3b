"""From the rows of a text file or a sheet to a table: titles, names, ragged rows and footers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from bayesbound.data.cells import counted, examples, unique_names, unpadded
from bayesbound.data.headers import guess_header, is_value
from bayesbound.data.numerals import decimal_mark, typed_cells
from bayesbound.data.table import Table
from bayesbound.data.table_limits import check_shape
from bayesbound.errors import InputError

Row = tuple[int, list[str]]  # the line on which a row starts, from 1, and its cells

SAMPLE_ROWS = 200
_MOST_TITLES = 30
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """Where the table lies among the rows."""

    headings: list[str] | None  # the header row as written
    width: int
    start: int  # how many rows come before the data, not counting empty ones
    decimal: str
    notes: tuple[str, ...]


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Leave out rows with nothing in them."""
    return (row for row in rows if any(map(str.strip, row[1])))


def find_layout(sample: Sequence[Row], header: bool | None, decimal: str = ".") -> Layout:
    """Work out the layout from the first filled rows. `decimal` applies if they leave it open."""
    if not sample:
        raise InputError("The file is empty; give a table with at least one row.")
    rows = [[unpadded(cell) for cell in cells] for _, cells in sample]
    start = _count_titles(rows)
    notes = []
    if start:
        titles = [next(filter(None, row), "") for row in rows[:start]]
        notes.append(f"Skipped {counted(start, 'line')} above the table: {examples(titles)}.")
    first, *body = rows[start:]
    width = max(len(first), _usual(map(len, body)))
    check_shape(0, width)
    if width > 2 and len(first) == width - 1 and all(len(r) == width and r[-1] for r in body):
        first = ["", *first]  # R leaves out the heading of its row names
    if first[0].startswith("# "):
        first[0] = first[0][2:]  # NumPy writes its header as a comment

    rows = [(row + [""] * width)[:width] for row in (first, *body)]
    if header is None:
        header, sure = guess_header(rows)
        if not sure:
            role, option = ("column names", "--no-header") if header else ("data", "--header")
            notes.append(
                f"The first row ({examples(first)}) was assumed to be {role}; if it is not, pass "
                f"{option} (--header/--no-header)."
            )
    cells = islice(chain.from_iterable(rows[header:]), 20_000)
    decimal = decimal_mark(set(cells)) or decimal
    return Layout(rows[0] if header else None, width, start + header, decimal, tuple(notes))


def _usual(counts: Iterable[int]) -> int:
    tally = Counter(counts)
    return max(tally, key=lambda count: (tally[count], count), default=0)


def _count_filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _count_titles(rows: Sequence[list[str]]) -> int:
    """Count the leading rows that hold a title, a comment or a label with its value."""
    usual = _usual(map(_count_filled, rows[len(rows) // 2 :]))
    width = _usual(map(len, rows[len(rows) // 2 :]))
    for index, row in enumerate(rows[: min(_MOST_TITLES, len(rows) - 1)]):
        filled = _count_filled(row)
        lead = next(filter(None, row), "")
        recurs = any(other[0] == lead for other in rows[index + 1 :])
        comment = lead.startswith("#") and len(row) != width
        sparse = 2 * filled < usual and filled <= 3
        short = len(row) < width - 1 and 2 * filled <= usual
        alone = filled == 1 and usual > 1 and bool(row[0])
        if not comment and (is_value(lead) or recurs or not (sparse or short or alone)):
            return index
    return min(_MOST_TITLES, len(rows) - 1)


def read_rows(rows: Iterable[Row], layout: Layout) -> tuple[list[np.ndarray], list[str]]:
    """Return the columns of the filled rows below the header, and notes on what was repaired."""
    kept: list[list[str]] = []
    short: list[int] = []
    repeats = 0
    shared: dict[str, str] = {}
    for line, cells in rows:
        if layout.headings and _repeats_header(cells, layout.headings):
            repeats += 1
            continue
        if len(cells) > layout.width and any(map(str.strip, cells[layout.width :])):
            raise InputError(
                f"Line {line} has {len(cells)} cells where the table has {layout.width}; put "
                "quotes around any cell that holds the separator, or remove the extra cells."
            )
        if len(cells) < layout.width:
            short.append(line)
        cells = cells[: layout.width] + [""] * (layout.width - len(cells))
        kept.append(list(map(shared.setdefault, cells, cells)))
        check_shape(len(kept), layout.width)

    notes = []
    if footers := count_footers(kept):
        texts = [next(filter(None, row)) for row in kept[-footers:]]
        notes.append(f"Skipped {counted(footers, 'line')} below the table: {examples(texts)}.")
        short = short[: len(short) - sum(map(_is_remark, kept[-footers:]))]
        del kept[-footers:]
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'line')} repeating the header.")
    if short:
        notes.append(
            f"{counted(len(short), 'row')} ended early (the first on line {short[0]}); the cells "
            "left over count as empty."
        )
    return [typed_cells(cells, layout.decimal) for cells in zip(*kept, strict=True)], notes


def _repeats_header(cells: list[str], headings: list[str]) -> bool:
    if len(headings) < 2 or unpadded(cells[0]) != headings[0]:
        return False
    return list(map(unpadded, cells)) == headings and not any(map(is_value, headings))


def _is_remark(row: Sequence[str]) -> bool:
    return (
        len(row) > 2 and _count_filled(row) == 1 and " " in row[0].strip() and not is_value(row[0])
    )


def count_footers(rows: Sequence[list[str]]) -> int:
    """Count the closing rows that hold a total or a remark."""
    count = 0
    for row in reversed(rows[2:][-_MOST_TITLES:]):
        if not (_is_remark(row) or (_TOTAL.fullmatch(row[0].strip()) and len(row) > 1)):
            break
        if sum(other[0] == row[0] for other in rows) > 1 or _is_remark(rows[0]):
            break
        count += 1
    return count


def assemble(columns: Sequence[np.ndarray], layout: Layout, notes: Iterable[str]) -> Table:
    """Name the columns, leaving out those at the edges that have neither a name nor a cell."""
    if not columns or not len(columns[0]):
        raise InputError(
            "The file has a header but no rows; add rows, or pass --no-header if that line is data."
        )
    headings = layout.headings or [""] * layout.width
    used = [
        index
        for index, cells in enumerate(columns)
        if headings[index] or cells.dtype != object or any(cells)
    ]
    if not used:
        raise InputError("The file is empty; give a table with at least one row.")
    kept = slice(used[0], used[-1] + 1)
    names, renamed = unique_names(headings[kept])
    return Table(
        dict(zip(names, columns[kept], strict=True)),
        len(columns[0]),
        has_header=layout.headings is not None,
        notes=(*layout.notes, *notes, *renamed),
    )


def read_grid(rows: Iterable[Row], header: bool | None, decimal: str = ".") -> Table:
    """Turn rows of texts into a table."""
    rows = filled_rows(rows)
    sample = list(islice(rows, SAMPLE_ROWS))
    layout = find_layout(sample, header, decimal)
    columns, notes = read_rows(chain(sample[layout.start :], rows), layout)
    return assemble(columns, layout, notes)
