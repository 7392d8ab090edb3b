"""The first run after installing must compile the critics' loops. Two processes share that work.

Numba compiles one function at a time in a process, but processes can hand over through its cache.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from bayesbound.critics.compiling import awaits_caching
from bayesbound.critics.panel import built_in
from bayesbound.critics.protocol import Design, Task
from bayesbound.targets.losses import LogLoss

_HERE, _ELSEWHERE = ("trees",), ("network", "forest")  # each takes about as long to compile
_MOST_SECONDS = 120


def share_compiling(names: Collection[str], cores: int) -> None:
    """Whatever is not compiled by the time this returns is compiled when it is first called."""
    if cores > 1 and {*_HERE, *_ELSEWHERE} <= set(names):
        _share_once()


@cache
def _share_once() -> None:
    from bayesbound.critics.descent import take_steps

    # In a frozen or embedded program, the executable is not Python.
    if not awaits_caching(take_steps) or not Path(sys.executable or "").name.startswith("python"):
        return
    paths = os.pathsep.join(map(str, sys.path))
    with (
        suppress(OSError),  # this program may not be allowed to start another
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as helper,
    ):
        try:
            _exercise(_HERE)
            with suppress(subprocess.TimeoutExpired):
                helper.wait(_MOST_SECONDS)
        finally:
            helper.kill()


def _exercise(names: Collection[str]) -> None:
    labels = np.arange(32) % 2
    bins = np.column_stack([labels, labels]).astype(np.uint8)
    design = Design(bins.astype(np.float32), bins, np.zeros(2, bool), None, None)
    for name in names:
        model = built_in(name).fit(Task(design, labels, np.ones(32, "f"), LogLoss(2), "quick", 0))
        if name in _HERE:
            model.scores(design)


if __name__ == "__main__":
    gc.disable()
    _exercise(_ELSEWHERE)
    os._exit(0)  # tidying up would keep the first process waiting
