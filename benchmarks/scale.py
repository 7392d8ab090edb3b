"""Time and peak memory of `bayesbound estimate` on long, wide and many-class tables.

python benchmarks/scale.py 100000x50x2 1000000x50x2 5000x10000x2 50000x50x200
"""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from common import print_table, run_command
from scipy.special import softmax


def write_table(path: Path, n_rows: int, n_columns: int, n_classes: int) -> float:
    """Label rows by a random network of the first 20 columns. Return the Bayes error."""
    rng = np.random.default_rng(0)
    hidden, output = rng.normal(size=(20, 16)) / 3, rng.normal(size=(16, n_classes))
    X = rng.normal(size=(n_rows, n_columns))
    logits = 1.5 * np.tanh(X[:, :20] @ hidden) @ output
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    pl.DataFrame(X).with_columns(label=pl.Series(y).cast(str) + "c").write_parquet(path)
    return float(1 - softmax(logits, axis=1).max(axis=1).mean())


def measure(shape: str) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        # In another process, or the command would inherit this one's peak memory.
        with ProcessPoolExecutor(1) as other:
            truth = other.submit(write_table, path, *map(int, shape.split("x"))).result()
        output, seconds, memory = run_command("estimate", path, "--target", "label", "--json")
    result = json.loads(output)
    figures = {name: 100 * result[name] for name in ("estimate", "upper")}
    row = {"rows x columns x classes": shape, "seconds": seconds, "peak GB": memory}
    return row | {"truth": 100 * truth} | figures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="+", help="rows x columns x classes, as 5000x100x2")
    print_table("Scale", map(measure, parser.parse_args().shapes))
