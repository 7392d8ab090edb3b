"""Seconds for each feature, through Python (once warm) and through the command (start-up included).

    python benchmarks/features.py --data DIR

The tables are from the test half: `labsup` for classes and `nycflights` for numbers.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import data_parser, print_table, run_command
from tasks import real_tasks

import bayesbound as bb


def jobs(data: Path, folder: Path, n_rows: int) -> dict:
    """Map each feature to a Python call and the command that does the same."""
    tasks = {task.name: task for task in real_tasks(data, "test")}
    X, y = (part[:n_rows] for part in tasks["labsup:morekids"].load())
    flights, minutes = (part[:n_rows] for part in tasks["nycflights:air_time"].load())
    rng, half = np.random.default_rng(0), n_rows // 2
    shares = rng.dirichlet(np.ones(10), size=20 * n_rows)
    counts = rng.multinomial(10, shares[:n_rows])
    tables = {
        "classes": X.assign(y=y),
        "numbers": flights.assign(y=minutes),
        "a": X[:half],
        "b": X[half:],
        "shares": pd.DataFrame(shares).add_prefix("c").round(6),
        "counts": pd.DataFrame(counts).add_prefix("c"),
    }
    classes, numbers, a, b, shares_file, counts_file = (folder / f"{name}.csv" for name in tables)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    result, model, stored = bb.estimate(X, y), folder / "model", folder / "result"
    result.model.save(model)
    result.save(stored)
    estimate, out = ("estimate", classes, "--target", "y"), ("--out", folder / "out.csv")
    return {
        "`estimate`": (lambda: bb.estimate(X, y), estimate),
        "by AUC": (lambda: bb.estimate(X, y, metric="auc"), (*estimate, "--metric", "auc")),
        "quick": (lambda: bb.estimate(X, y, effort="quick"), (*estimate, "--effort", "quick")),
        "of numbers": (
            lambda: bb.estimate(flights, minutes),
            ("estimate", numbers, "--target", "y"),
        ),
        "a stored result's report": (
            lambda: bb.load_result(stored).to_html(),
            ("show", stored, "--html", folder / "report.html"),
        ),
        "`predict`, half the rows": (
            lambda: bb.load_model(model).predict(X[half:]),
            ("predict", model, b, *out),
        ),
        "`columns`": (lambda: bb.column_values(X, y), ("columns", *estimate[1:])),
        "`compare`": (lambda: bb.compare(X[:half], X[half:]), ("compare", a, b)),
        "`classify`": (
            lambda: bb.BayesClassifier().fit(X, y).predict(X[half:]),
            ("classify", classes, b, "--target", "y", *out),
        ),
        "`knn`": (lambda: bb.classical.knn(X, y), (*estimate, "--method", "knn")),
        "`mst`": (lambda: bb.classical.mst(X, y), (*estimate, "--method", "mst")),
        "`votes`": (lambda: bb.from_votes(counts), ("votes", counts_file)),
        "`exact`": (
            lambda: bb.decision.bayes_error(counts),
            ("exact", counts_file, "--objects", "none"),
        ),
        "`decide`, 20 times the rows": (lambda: bb.decide(shares), ("decide", shares_file, *out)),
    }


def seconds(call) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    data = data_parser(__doc__).parse_args().data
    rows: dict[str, dict] = {}
    with tempfile.TemporaryDirectory() as folder:
        for call, _ in jobs(data, Path(folder), 200).values():
            call()
        for n_rows in (1_000, 20_000):
            for name, (call, command) in jobs(data, Path(folder), n_rows).items():
                row = rows.setdefault(name, {"feature": name})
                row[f"Python, {n_rows:,} rows"] = seconds(call)
                row[f"command, {n_rows:,} rows"] = run_command(*command)[1]
    print_table("Features", rows.values())
    print(f"\n`--help` takes {min(run_command('--help')[1] for _ in range(3)):.2f} s.")
