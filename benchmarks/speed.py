"""Wall-clock time beside doing it by hand, on one half of the real tasks.

    python benchmarks/speed.py --data DIR tasks command cores limit million

Run it while nothing else does. The baseline gets every core, in whichever way is fastest here.
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import peers
from common import RSS_UNIT, data_parser, print_table
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.model_selection import cross_val_predict
from tasks import RealTask, real_tasks

import bayesbound as bb

_SIZES = (1_000, 5_000, 20_000)
_BY_HAND = """
import sys, pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import scale
frame = pd.read_csv(sys.argv[1])
y = frame.pop("y")
X = scale(pd.get_dummies(frame.fillna(frame.mean(numeric_only=True))))
for model in LogisticRegression(), RandomForestClassifier(n_jobs=-1), LGBMClassifier(verbose=-1):
    print(cross_val_score(model, X, y).mean())
"""


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def tasks(listed: list[RealTask]) -> Iterator[dict]:
    """Give the tasks the three sizes in turn, or all their rows if they have fewer."""
    X, y = next(task for task in listed if task.kind == "classes" and task.n_rows > 5_000).load()
    ways = [way for way in peers.WAYS if way != peers.ONE_THREAD]
    trials = {
        way: [
            timed(peers.cross_validated, X[:n], y[:n], "classes", way=way)[1] for n in (500, 5_000)
        ]
        for way in ways
    }
    way, ratios = min(ways, key=lambda way: trials[way][1]), []
    for turn, task in enumerate(listed):
        X, y = (part[: _SIZES[turn % 3]] for part in task.load())
        models, seconds = timed(peers.cross_validated, X, y, task.kind, way=way)
        theirs = peers.least_losses(models, y).mean() ** (1 if task.kind == "classes" else 0.5)
        usual, quick = (
            timed(bb.estimate, X, y, task=task.kind, effort=e) for e in ("default", "quick")
        )
        ratios.append([usual[1] / seconds, quick[1] / seconds, quick[0].achieved / theirs])
        names = ("our time over it", "at `quick`", "`quick`'s loss over its")
        row = {"task": task.name, "rows": f"{len(y):,}", "baseline's seconds": seconds}
        yield row | dict(zip(names, ratios[-1], strict=True))
    means = np.exp(np.log(ratios).mean(axis=0))
    yield {"task": "geometric mean", "rows": "", "seconds": way} | dict(
        zip(names, means, strict=True)
    )


def command(listed: list[RealTask]) -> Iterator[dict]:
    X, y = next(task for task in listed if task.table in ("yrbss", "nassCDS")).load()
    compileall.compile_dir(Path(bb.__file__).parent, quiet=1)  # as pip does when it installs
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        X[:1_000].assign(y=y[:1_000]).to_csv(path, index=False)
        ours = [sys.executable, "-m", "bayesbound", "estimate", path, "--target", "y"]
        options = {
            "check": True,
            "capture_output": True,
            "env": os.environ | {"NUMBA_CACHE_DIR": folder},
        }
        first, *later = (timed(subprocess.run, ours, **options)[1] for _ in range(3))
        theirs = [sys.executable, "-c", _BY_HAND, path]
        by_hand = min(timed(subprocess.run, theirs, **options)[1] for _ in range(2))
    yield {"first run": first, "later runs": min(later), "a script by hand": by_hand}


def seconds_on(jobs: int, X, y, kind: str) -> float:
    return timed(bb.estimate, X, y, task=kind, jobs=jobs)[1]


def cores(listed: list[RealTask]) -> Iterator[dict]:
    for task in [task for task in listed if task.n_rows > 10_000][2::7]:
        X, y = (part[:10_000] for part in task.load())
        one, two = (min(seconds_on(jobs, X, y, task.kind) for _ in range(2)) for jobs in (1, 2))
        # Two whole runs at once share nothing but the machine, so nothing can scale better.
        rounds = [
            Parallel(2)(delayed(seconds_on)(1, X, y, task.kind) for _ in range(2)) for _ in range(3)
        ]
        yield {
            "task": task.name,
            "one core": one,
            "two": two,
            "times as fast": one / two,
            "serial share": 2 * two / one - 1,  # Amdahl's law
            "two separate runs": 2 * one / min(map(np.mean, rounds)),
        }


def limit(listed: list[RealTask]) -> Iterator[dict]:
    X, y = max(listed, key=lambda task: task.n_rows).load()
    for seconds in (5, 15):
        result, taken = timed(bb.estimate, X, y, time_limit=seconds)
        yield {"time limit": seconds, "taken": taken, "rows used": f"{result.n_rows:,}"}


def million_rows(kind: str) -> dict:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000_000, 50))
    score = 1.5 * np.tanh(X[:, :20] @ rng.normal(size=(20, 16)) / 3) @ rng.normal(size=16)
    y = rng.normal(score) if kind == "numbers" else 1 * (score + rng.logistic(size=len(X)) > 0)
    ours = timed(bb.estimate, X, y)[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_UNIT / 1e9
    booster = LGBMRegressor if kind == "numbers" else LGBMClassifier
    theirs = timed(cross_val_predict, booster(verbose=-1), X, y)[1]
    return {"target": kind, "our seconds": ours, "our GB": peak, "five folds of LightGBM": theirs}


def million(listed: list[RealTask]) -> Iterator[dict]:
    """Each kind gets a fresh process, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        yield from fresh.map(million_rows, ("classes", "numbers"))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tasks, command, cores, limit, million)}
    parser = data_parser(__doc__)
    parser.add_argument("parts", nargs="+", choices=list(parts))
    parser.add_argument("--half", choices=["tune", "test"], default="test")
    options = parser.parse_args()
    for name in ("mixed-table", "prices"):  # imports and compiles
        bb.estimate(*bb.problems.get(name).sample(300))
    for name in options.parts:
        print_table(name, parts[name](real_tasks(options.data, options.half)))
