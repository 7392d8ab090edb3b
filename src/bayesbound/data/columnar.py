"""What DuckDB reads for us: Parquet, JSON Lines, and the bulk of a large text file."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from bayesbound.data.cells import unique_names, unpadded
from bayesbound.data.frames import array_cells
from bayesbound.data.table import Table
from bayesbound.data.table_limits import check_shape
from bayesbound.errors import InputError

_NATIVE = {"boolean", "float", "double", "date", "timestamp", "timestamp_s", "timestamp_ms"} | {
    f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}


@contextmanager
def connect() -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a private database that prints nothing and never fetches an extension."""
    with TemporaryDirectory(prefix="bayesbound-") as spill:
        config: dict = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": spill,
        }
        with duckdb.connect(config=config) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection


def literal(text: str) -> str:
    """Quote text for SQL."""
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """Quote a path for SQL, so that it is neither a pattern nor an address."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute())))


def read_parquet(paths: Sequence[Path]) -> Table:
    """Read Parquet files as one table, matching their columns by name."""
    files = ", ".join(map(file_literal, paths))
    return _read(f"read_parquet([{files}], union_by_name = true)", "Parquet")


def read_json(path: Path) -> Table:
    """Read JSON Lines, or a JSON array of objects, from a UTF-8 file."""
    return _read(f"read_json({file_literal(path)}, records = true, sample_size = -1)", "JSON Lines")


def _read(source: str, format_name: str) -> Table:
    try:
        with connect() as connection:
            relation = connection.sql(f"FROM {source}")
            (n_rows,) = relation.count("*").fetchall()[0]
            check_shape(n_rows, len(relation.columns))
            names, notes = unique_names([unpadded(name) for name in relation.columns])
            fields = [
                f"{_expression(f'#{position}', kind.id)} AS c{position}"
                for position, kind in enumerate(relation.types, start=1)
            ]
            columns = relation.project(", ".join(fields)).fetchnumpy().values()
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"The file is not valid {format_name} ({cause}); save it again.") from None
    cells = dict(zip(names, map(array_cells, columns), strict=True))
    return Table(cells, n_rows, notes=tuple(notes))


def _expression(column: str, kind: str) -> str:
    if kind in _NATIVE:
        return column
    if kind.startswith("timestamp"):
        return f"make_timestamp(epoch_us({column}))"
    if kind == "interval":
        return f"epoch({column})"
    return f"CAST({column} AS {'DOUBLE' if kind == 'decimal' else 'VARCHAR'})"
