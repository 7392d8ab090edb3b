"""Seconds for each feature, through Python (once warm) and through the command (start-up included).

python benchmarks/features.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table, run_command

import bayesbound as bb


def jobs(folder: Path, n_rows: int) -> dict:
    """Map each feature to a Python call and the command that does the same."""
    rng = np.random.default_rng(0)
    X, y = bb.problems.get("waveform").sample(n_rows)
    half = n_rows // 2
    shares = rng.dirichlet(np.ones(10), size=20 * n_rows)
    counts = rng.multinomial(10, shares[:n_rows])
    names = [f"c{k}" for k in range(10)]
    tables = {
        "data": pl.DataFrame(X).with_columns(y=y),
        "a": pl.DataFrame(X[:half]),
        "b": pl.DataFrame(X[half:]),
        "shares": pl.DataFrame(shares, schema=names),
        "counts": pl.DataFrame(counts, schema=names),
    }
    data, a, b, shares_file, counts_file = (folder / f"{name}.csv" for name in tables)
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv", float_precision=6)
    estimate, out = ("estimate", data, "--target", "y"), ("--out", folder / "out.csv")
    return {
        "`estimate`": (lambda: bb.estimate(X, y), estimate),
        "`estimate`, quick": (
            lambda: bb.estimate(X, y, effort="quick"),
            (*estimate, "--effort", "quick"),
        ),
        "`estimate`, quick, with a report": (
            lambda: bb.estimate(X, y, effort="quick").to_html(),
            (*estimate, "--effort", "quick", "--html", folder / "report.html"),
        ),
        "`compare`": (lambda: bb.compare(X[:half], X[half:]), ("compare", a, b)),
        "`classify`": (
            lambda: bb.BayesClassifier().fit(X, y).predict(X[half:]),
            ("classify", data, b, "--target", "y", *out),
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
    rows: dict[str, dict] = {}
    with tempfile.TemporaryDirectory() as folder:
        for call, _ in jobs(Path(folder), 200).values():
            call()
        for n_rows in (1_000, 20_000):
            for name, (call, command) in jobs(Path(folder), n_rows).items():
                row = rows.setdefault(name, {"feature": name})
                row[f"Python, {n_rows:,} rows"] = seconds(call)
                row[f"command, {n_rows:,} rows"] = run_command(*command)[1]
    print_table("Features", rows.values())
    print(f"\n`--help` takes {min(run_command('--help')[1] for _ in range(3)):.2f} s.")
