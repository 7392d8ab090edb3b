"""Is the forecast for twice the rows closer to what then happens than "no change" is?

python benchmarks/forecast.py --rows 1000
"""

import argparse

import numpy as np
from common import print_table

import bayesbound as bb


def errors(name: str, n_rows: int, seed: int) -> tuple[float, float, float]:
    """Return the error achieved, the forecast, and the error achieved once the rows double."""
    X, y = bb.problems.get(name).sample(2 * n_rows, np.random.default_rng([seed, *name.encode()]))
    before, after = bb.estimate(X[:n_rows], y[:n_rows]), bb.estimate(X, y)
    return before.achieved, next(p.error for p in before.curve if p.forecast), after.achieved


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    names = bb.problems.names("test")
    runs = [errors(name, options.rows, seed) for name in names for seed in range(options.seeds)]
    now, forecast, outcome = 100 * np.array(runs).T
    guesses = {"our forecast": forecast, "no change": now}
    print_table(
        f"{len(runs)} samples, doubled from {options.rows:,} rows",
        (
            {"guess": k, "mean miss in points": np.abs(v - outcome).mean()}
            for k, v in guesses.items()
        ),
    )
