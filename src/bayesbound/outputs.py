"""Writing files so that a failure or Ctrl-C never leaves half of one."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesbound.errors import InputError


def check_output(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is an input."""
    if str(path) == "-" or path.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"Output cannot go to {path}; name a file such as out.csv or report.html.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist; create it or choose another.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name for the output.")
    if path.exists() and any(s is not None and s.exists() and path.samefile(s) for s in inputs):
        raise InputError(f"{path} is also an input; choose another name for the output.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path, with the same ending, that replaces `path` if the block succeeds."""
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
