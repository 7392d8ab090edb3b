"""Rows of text cells, from any format that holds such rows, as one table or as batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from bayesbound.errors import InputError
from bayesbound.io.columns import END, Style, find_style, from_joined, from_texts
from bayesbound.table.cells import factorize, text_cells, unique_names
from bayesbound.table.limits import check_shape
from bayesbound.table.table import Table

EMPTY = "The file is empty; give a table with at least one row."
_CELLS_AT_ONCE = 2**19

ColumnReaders = Mapping[str, Callable[[Sequence[str]], np.ndarray]]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What the top of a file says about its table."""

    headings: list[str] | None  # the header row as written
    width: int
    sample: Sequence[Sequence[str]]  # the first rows of data
    filled_width: int = 0  # not counting trailing separators
    start: int = 0  # how many rows come before the data, not counting empty ones
    decimal: str = "."
    categorical: frozenset[int] = frozenset()  # columns that the file declares to be categories
    notes: list[str] = field(default_factory=list)

    def styles(self, loosest: bool = False) -> list[Style | None]:
        """Return how each column of numbers is written, and None for the other columns."""
        return [
            None if index in self.categorical else find_style(cells, self.decimal, loosest)
            for index, cells in enumerate(zip(*self.sample, strict=True))
        ] or [None] * self.width

    def table(self, columns: Sequence[np.ndarray], used: Sequence[int] | None = None) -> Table:
        """Name the columns, leaving out those at the edges that have neither a name nor a cell."""
        headings = self.headings or [""] * self.width
        if used is None:
            used = [i for i, c in enumerate(columns) if headings[i] or c.dtype != object or any(c)]
        if not used:
            raise InputError(EMPTY)
        kept = range(used[0], used[-1] + 1)
        names, renamed = unique_names([headings[index] for index in kept])
        named = dict(zip(names, kept, strict=True))
        return Table(
            {name: columns[index] for name, index in named.items()},
            len(columns[0]),
            has_header=self.headings is not None,
            categorical=frozenset(name for name in names if named[name] in self.categorical),
            notes=(*self.notes, *renamed),
            decimal=self.decimal,
        )


@dataclass(frozen=True)
class Rows:
    """A table that is read row by row.

    `rows` goes through the data from the top. It may add to the notes of the layout it is given.
    """

    layout: Layout
    rows: Callable[[Layout], Iterator[Sequence[str]]]

    def read(self) -> Table:
        layout = replace(self.layout, notes=list(self.layout.notes))
        # One long string a column takes a sixth of the memory that one string a cell does.
        pieces: list[list[str]] = [[] for _ in range(layout.width)]
        rows, n_rows = self.rows(layout), 0
        while block := list(islice(rows, max(_CELLS_AT_ONCE // layout.width, 20))):
            n_rows += len(block)
            check_shape(n_rows, layout.width)
            for column, cells in zip(pieces, zip(*block, strict=True), strict=True):
                column.append(END.join(cells))
        if not n_rows:
            raise InputError(
                "The file has a header but no rows; add rows, or pass header=False if that line "
                "is data."
            )
        columns = []
        for index, style in enumerate(layout.styles()):
            joined, pieces[index] = END.join(pieces[index]), []
            if index in layout.categorical:
                columns.append(from_texts(joined.split(END), layout.decimal, declared=True))
            else:
                columns.append(from_joined(joined, style, layout.decimal))
        return layout.table(columns)

    def batches(self, n_rows: int, readers: ColumnReaders | None = None) -> Iterator[Table]:
        layout = replace(self.layout, notes=list(self.layout.notes))
        top = [layout.headings or [""] * layout.width, *layout.sample]
        used = [index for index, cells in enumerate(zip(*top, strict=True)) if any(cells)]
        places = layout.table([np.array([index]) for index in range(layout.width)], used).cells
        own = {places[name][0]: read for name, read in (readers or {}).items()}
        rows, n_rows = self.rows(layout), min(n_rows, max(8 * _CELLS_AT_ONCE // layout.width, 1))
        block = list(islice(rows, n_rows))
        while block:
            columns = [
                own[index](cells) if index in own else text_cells(*factorize(cells))
                for index, cells in enumerate(zip(*block, strict=True))
            ]
            block = list(islice(rows, n_rows))  # so that the last batch has every note
            yield layout.table(columns, used)
