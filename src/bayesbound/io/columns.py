"""Which columns of a text file become numbers.

A column stays text, as it was written, unless its numbers spell it out again exactly or it is a
measurement. So labels and identifiers such as 1.10, 2E2 and 007 are never changed.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import nan

import numpy as np

from bayesbound.table.cells import factorize, is_missing_word, objects, spell, text_cells
from bayesbound.table.numerals import is_whole, typed_cells

END = "\0"  # joins the cells of a column; a text file never holds it
GAPS = ("", "?", "NA", "N/A", "NaN", "nan", "null", "NULL")  # the usual ways to write no number
_GAP_VALUES = dict.fromkeys(GAPS, nan)
_WHOLE = "(?:0|[1-9][0-9]{0,%d})"  # a float holds 15 digits exactly
_FEWEST_LEVELS, _MOST_LEVELS = 30, 1000


@dataclass(frozen=True)
class Style:
    """A way to write numbers in which no number has two spellings."""

    pattern: str  # a regular expression that Python and DuckDB read alike
    write: Callable[[float], str] | None = None  # gives a cell back from its number
    places: int | None = None  # if every cell has this many

    def fits(self, joined: str, gaps: tuple[str, ...] = GAPS) -> bool:
        """Tell whether cells joined by END are all gaps or numbers in this style."""
        return _column_pattern(self.pattern, gaps).fullmatch(joined + END) is not None


@cache
def _column_pattern(pattern: str, gaps: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"(?:(?:{'|'.join([pattern, *map(re.escape, gaps)])}){END})*+")


@cache
def _styles(places: int, decimal: str) -> list[Style]:
    """List the styles that could have written a cell with this many decimal places."""
    mark, exponent = f"[{decimal}]", "[eE][-+]?[0-9]{1,2}"
    fixed = f"-?{_WHOLE % max(14 - places, 0)}{mark}[0-9]{{{places}}}"
    styles = [Style("0|-?[1-9][0-9]{0,14}", spell, 0)]
    if 0 < places <= 14:
        styles.append(Style(fixed, lambda value: f"{value:.{places}f}", places))
    lead = f"-?{_WHOLE % 10}{mark}"
    tiny = f"-?[1-9](?:{mark}[0-9]*[1-9])?[eE]-0?(?:[4-9]|[1-9][0-9]+)"
    # R writes 2 where pandas writes 2.0, and neither ends a fraction in 0.
    for whole, write in (("0|-?[1-9][0-9]{0,10}", spell), (f"{lead}0", repr)):
        styles.append(Style(f"{lead}[0-9]{{0,3}}[1-9]|{whole}", write))
        styles.append(Style(f"{lead}[0-9]*[1-9]|{whole}|{tiny}"))
    return [*styles, Style(f"-?[0-9]{mark}[0-9]{{{places}}}{exponent}")]


def find_style(sample: Sequence[str], decimal: str, loosest: bool = False) -> Style | None:
    """Return the strictest or `loosest` style that a column's first cells are in, if any."""
    first = next((cell for cell in sample if cell not in GAPS), "")
    if not first[-1:].isdigit():
        return None
    places = min(len(first.lower().partition("e")[0].partition(decimal)[2]), 30)
    joined = END.join(sample)
    styles = _styles(places, decimal)[:: -1 if loosest else 1]
    return next((style for style in styles if style.fits(joined)), None)


def from_joined(joined: str, style: Style | None, decimal: str) -> np.ndarray:
    """Return a column from its cells joined by END."""
    if style is not None and (values := _numbers(joined, style)) is not None:
        cells = from_numbers(values, style, decimal)
        if cells is not None:
            return cells
    return from_texts(joined.split(END), decimal)


def _numbers(joined: str, style: Style) -> np.ndarray | None:
    if style.places is not None and style.fits(joined, gaps=()):
        # Whole numbers parse five times as fast, and dividing one of 15 digits rounds exactly.
        digits = joined.replace(".", "").replace(",", "").replace(END, " ")
        values = np.fromstring(digits, np.int64, sep=" ") / 10.0**style.places
        if "-" + "0" * (style.places + 1) not in digits:  # -0.0 would lose its sign
            return values
    if not style.fits(joined):
        return None
    texts = joined.replace(",", ".").split(END)
    return np.fromiter(map(float, map(_GAP_VALUES.get, texts, texts)), float, len(texts))


def from_numbers(values: np.ndarray, style: Style, decimal: str) -> np.ndarray | None:
    """Return a column that was written in `style`, or None if its text is needed after all."""
    if style.write is spell or decimal == "," or _is_measurement(values):
        return values.astype(np.int64) if is_whole(values) else values
    if style.write is None:
        return None
    bits, codes = np.unique(values.view(np.int64), return_inverse=True)  # 0.0 is not -0.0
    levels = ["" if v != v else style.write(v) for v in bits.view(float).tolist()]
    return _from_levels(levels, codes, decimal)


def from_texts(
    cells: Sequence[str] | np.ndarray, decimal: str, declared: bool = False
) -> np.ndarray:
    """Return a column from its cells. A column that is `declared` a category stays text."""
    levels, codes = factorize(cells)
    return text_cells(levels, codes) if declared else _from_levels(levels, codes, decimal)


def _from_levels(levels: list[str], codes: np.ndarray, decimal: str) -> np.ndarray:
    numbers = typed_cells(objects(levels), decimal)
    if numbers.dtype != object and (
        # Only the whole file shows that its commas mark decimals, so they are read here.
        (decimal == "," and any("," in level or "." in level for level in levels))
        or all(spell(n) == t or is_missing_word(t) for n, t in zip(numbers, levels, strict=True))
        or (_is_measurement(numbers[codes]) and (numbers[np.isfinite(numbers)] % 1).any())
    ):
        return numbers[codes]
    return text_cells(levels, codes)


def _is_measurement(values: np.ndarray) -> bool:
    """Tell whether there are too many different numbers for labels, and they are no identifiers."""
    values = values[np.isfinite(values)]
    n_levels = len(np.unique(values))
    if n_levels <= min(max(len(values) // 2, _FEWEST_LEVELS), _MOST_LEVELS):
        return False
    hundredths = values % 1 * 100  # identifiers such as 1.10 never repeat, and are short
    return n_levels < len(values) or bool(np.abs(hundredths - hundredths.round()).max() > 1e-4)
