"""Plain-text tables of figures over several seeds."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from numpy.typing import ArrayLike


def table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Lay out left-aligned columns under a title.

    >>> print(table("Errors", ["task", "ours"], [["4 against 9", "0.3%"]]))
    Errors
      task          ours
      4 against 9   0.3%
    """
    widths = [max(map(len, column)) for column in zip_longest(header, *rows, fillvalue="")]
    lines = ("   ".join(map(str.ljust, row, widths)) for row in (header, *rows))
    return "\n".join([title, *(f"  {line}".rstrip() for line in lines)])


def over_seeds(figures: ArrayLike, style: str) -> str:
    """Return the mean, and the range if there are several figures.

    >>> over_seeds([0.003, 0.005], ".1%")
    '0.4% (0.3% to 0.5%)'
    """
    values = np.asarray(figures)
    extent = f" ({values.min():{style}} to {values.max():{style}})" if values.size > 1 else ""
    return f"{values.mean():{style}}{extent}"
