"""A file of the user's own predictions: a column of labels, or of probabilities."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayesbound.costs import CostMatrix, match_names
from bayesbound.data.cells import spell
from bayesbound.data.files import read_table
from bayesbound.data.parsing import as_numbers
from bayesbound.data.probability_files import find_probabilities
from bayesbound.data.table import Table
from bayesbound.errors import InputError

_ANSWERS = re.compile(
    r"(y[_ ]?)?(pred|predicted|predictions?|decision|hat)([_ ](label|class))?", re.I
)
_BOOKKEEPING = ("row", "fold")


@dataclass(frozen=True)
class PredictionFile:
    """The file's rows in the data's order. What its columns mean depends on the classes."""

    table: Table

    def for_classes(self, costs: CostMatrix) -> np.ndarray:
        """Return a column of labels, or probabilities in the order of the classes."""
        cells = self.table.cells
        names = [name for name in cells if name.casefold() not in _BOOKKEEPING]
        answers = names if len(names) == 1 else [name for name in names if _ANSWERS.fullmatch(name)]
        if len(answers) == 1:
            values = cells[answers[0]]
            if len(names) > 1 or values.dtype.kind != "f" or np.all(values % 1 == 0):
                return values
        classes = [spell(name) for name in costs.classes]
        found = find_probabilities(self.table, names, expected=classes)
        places = match_names(found.classes, costs.classes)
        if None in places or len(places) != len(classes):
            raise InputError(
                "The predictions' columns do not match the classes; give one column of labels "
                'named "prediction", or one column of probabilities named for each class.'
            )
        return found.posterior[:, np.argsort(np.array(places))]


def read_predictions(path: Path, n_rows: int, encoding: str | None = None) -> PredictionFile:
    """Read one prediction for each row of the data. A column "row" may give their order."""
    table = read_table(path, encoding=encoding)
    if abs(table.n_rows - n_rows) == 1 and str(path) != "-":
        # The data's length settles whether the first line is a header.
        table = read_table(path, header=table.n_rows > n_rows, encoding=encoding)
    if table.n_rows != n_rows:
        raise InputError(
            f"{path} has {table.n_rows:,} predictions for {n_rows:,} rows; give one for each row."
        )
    if "row" in table.cells:
        numbers = as_numbers("row", table.cells["row"])
        order = np.argsort(numbers)
        if np.any(np.diff(numbers[order]) != 1):
            raise InputError(f'The column "row" of {path} must number every row once.')
        table = replace(table, cells={name: cells[order] for name, cells in table.cells.items()})
    return PredictionFile(table)
