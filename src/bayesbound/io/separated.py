"""CSV and its relatives.

The head of the file gives its separator, titles and header. DuckDB then reads a large file whose
every line is a row of data. Others go through Python's `csv`, which starts sooner, takes any width
and can say which line is wrong. Both hand their columns to the same rules, in `columns.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from bayesbound.io import columns
from bayesbound.io.delimited import Dialect, Splitter, find_dialect
from bayesbound.io.grid import (
    SAMPLE_ROWS,
    data_rows,
    filled_rows,
    find_layout,
    is_footer,
    repeats_header,
)
from bayesbound.io.rows import Layout, Rows
from bayesbound.io.sources import Text
from bayesbound.table.cells import spell
from bayesbound.table.limits import check_shape
from bayesbound.table.table import Table

LARGE = 2**21  # bytes; below this, starting DuckDB takes longer than reading without it
_WIDEST = 2000  # DuckDB takes about 0.1 MB and 0.5 ms a column, whatever the rows
_TEXT_CELLS_AT_ONCE = 8_000_000
_FEWEST_SAMPLE_ROWS = 40


@dataclass(frozen=True)
class SeparatedRows(Rows):
    text: Text
    dialect: Dialect
    n_skipped: int  # lines above the data

    def read(self) -> Table:
        if (
            self.text.path.stat().st_size > LARGE
            and 1 < self.layout.width <= _WIDEST
            and self.dialect.separator != " "
            and self.dialect.escape is None
        ):
            found = self._read_by_duckdb()
            if found is not None and self._is_tidy(found):
                return self.layout.table(found)
        return super().read()

    def _read_by_duckdb(self) -> list[np.ndarray] | None:
        """Return the columns, or None unless each line is a row of the right width."""
        import duckdb

        from bayesbound.io.database import connect, file_literal, literal

        layout, quote = self.layout, literal(self.dialect.quote)
        n_rows = self.text.n_lines - self.n_skipped
        kinds = ", ".join(f"'c{index}': 'VARCHAR'" for index in range(layout.width))
        source = (
            f"read_csv({file_literal(self.text.path)}, columns = {{{kinds}}}, auto_detect = false, "
            f"delim = {literal(self.dialect.separator)}, quote = {quote}, escape = {quote}, "
            f"skip = {self.n_skipped}, header = false, compression = 'none', "
            "hive_partitioning = false, buffer_size = 4194304)"
        )
        gaps = ", ".join(map(literal, columns.GAPS))
        styles, loosest = (
            {i: style for i, style in enumerate(layout.styles(loose)) if style is not None}
            for loose in (False, True)
        )

        def number(index: int) -> str:
            """A number, NaN for a gap, and infinity for a cell that is not in the style."""
            cell, fits = f"c{index}", literal(f" *(?:{styles[index].pattern})")
            digits = f"replace({cell}, ',', '.')" if layout.decimal == "," else cell
            return (
                f"CASE WHEN regexp_full_match({cell}, {fits}) THEN {digits}::DOUBLE WHEN {cell} IS "
                f"NULL OR ltrim({cell}) IN ({gaps}) THEN 'nan'::DOUBLE ELSE 'inf'::DOUBLE END"
            )

        found: dict[int, Any] = dict.fromkeys(range(layout.width))
        numbers, step = list(styles), max(_TEXT_CELLS_AT_ONCE // max(n_rows, 1), 1)
        try:
            with connect() as connection:
                # Usually once. Much text, or a column that breaks its style, takes another pass.
                while wanted := [index for index in found if found[index] is None]:
                    texts = [index for index in wanted if index not in numbers][:step]
                    fields = [*map(number, numbers), *(f"coalesce(c{i}, '')" for i in texts)]
                    named = ", ".join(f"{field} AS f{at}" for at, field in enumerate(fields))
                    arrays = connection.execute(f"SELECT {named} FROM {source}").fetchnumpy()
                    for at, index in enumerate(numbers + texts):
                        cells = arrays.pop(f"f{at}")
                        if len(cells) != n_rows:
                            return None
                        if index in texts:
                            declared = index in layout.categorical
                            found[index] = columns.from_texts(cells, layout.decimal, declared)
                        elif not np.isinf(cells).any():
                            found[index] = columns.from_numbers(
                                cells, styles[index], layout.decimal
                            )
                    # The first rows may not show whether a whole number is written 2 or 2.0.
                    numbers = [i for i in numbers if found[i] is None and styles[i] != loosest[i]]
                    styles = loosest
        except (duckdb.InvalidInputException, duckdb.ConversionException):
            return None
        return list(found.values())

    def _is_tidy(self, found: list[np.ndarray]) -> bool:
        """Tell whether no row is empty, a header or a footer, and no quote mark is left over."""
        empty = np.ones(len(found[0]), dtype=bool)
        for cells in found:
            if cells.dtype == object:
                levels = set(cells.tolist())
                if any(level[0] == self.dialect.quote for level in levels if level):
                    return False
            if empty.any():
                empty &= (
                    np.equal(cells, np.array(None)) if cells.dtype == object else cells != cells
                )

        def row(index: int) -> list[str]:
            return [spell(cells[index]) for cells in found]

        if headings := self.layout.headings:
            name = next(filter(None, headings), "")
            suspects = np.flatnonzero(found[headings.index(name)] == np.array(name, dtype=object))
            if any(repeats_header(row(index), headings) for index in suspects.tolist()):
                return False
        return not (empty.any() or is_footer(row(-1)))


def read_separated(text: Text, header: bool | None) -> Rows:
    """Inspect the head of a file of separated text."""
    head, size = [], 0
    for line in filter(str.strip, text.lines()):
        head.append(line)
        size += len(line)
        if len(head) > 2 * SAMPLE_ROWS or (size > 2**19 and len(head) > _FEWEST_SAMPLE_ROWS):
            break
    dialect = find_dialect(head)
    sample = list(islice(filled_rows(Splitter(text.lines(), dialect)), min(SAMPLE_ROWS, len(head))))
    layout = find_layout(sample, header, dialect.separator)
    layout.notes[:0] = text.notes
    n_skipped = sample[layout.start][0] - 1 if sample[layout.start :] else text.n_lines
    check_shape(text.n_lines - n_skipped, layout.width)

    def rows(layout: Layout) -> Iterator[list[str]]:
        splitter = Splitter(text.lines(), dialect)
        yield from data_rows(splitter, layout)
        layout.notes.extend(splitter.notes())

    return SeparatedRows(layout, rows, text, dialect, n_skipped)
