"""Score `bb.estimate` and its peers against known Bayes errors, on the same samples.

    python benchmarks/accuracy.py --rows 2000 --seeds 3 --split test

Needs the `bench` extra. Tables go to standard output, and errors are in percentage points.
"""

import argparse
import json
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import peers
from common import print_table
from joblib import cpu_count

import bayesbound as bb

OURS, BASELINE, RULE = "bayesbound", "do-it-yourself", "true Bayes rule"
_ROUNDING = 1e-9
_MOST_TRIAL_ROWS = 20_000


@dataclass(frozen=True)
class Run:
    """Every method's outputs and seconds on one sample."""

    problem: str
    seed: int
    truth: float
    outputs: dict[str, dict[str, float]]
    seconds: dict[str, float]


def measure(name: str, rows: int, seed: int, effort: str, way: str, dataeval: bool) -> Run:
    problem = bb.problems.get(name)

    def ours(X, y):
        result = bb.estimate(X, y, effort=effort, random_state=seed)
        fields = ("estimate", "achieved", "floor", "lower", "upper")
        return {field: float(getattr(result, field)) for field in fields}

    methods = {
        OURS: ours,
        BASELINE: lambda X, y: {"estimate": peers.do_it_yourself(X, y, seed, way)},
        RULE: lambda X, y: {"estimate": float(np.mean(bb.decide(problem.posterior(X)) != y))},
        **(peers.dataeval_methods() if dataeval else {}),
    }
    # Problems get unrelated samples, or their sampling errors would move together.
    X, y = problem.sample(rows, np.random.default_rng([seed, *name.encode()]))
    outputs, seconds = {}, {}
    for method, run in methods.items():
        outputs[method], seconds[method] = timed(run, X, y)
    return Run(name, seed, problem.bayes_error, outputs, seconds)


def timed(function, *arguments):
    time.sleep(0.1)  # the last method's idle threads spin for a while
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def fastest_way(name: str, rows: int) -> str:
    """Find how the baseline best uses this machine's cores, with each way warmed up."""
    X, y = bb.problems.get(name).sample(min(rows, _MOST_TRIAL_ROWS))
    seconds = {}
    for way in peers.WAYS:
        peers.do_it_yourself(X[:300], y[:300], 0, way)
        seconds[way] = timed(peers.do_it_yourself, X, y, 0, way)[1]
    return min(seconds, key=seconds.get)


def gaps(runs: list[Run], method: str, field: str = "estimate") -> np.ndarray:
    """Return an output less the truth, in points."""
    return np.array([100 * (run.outputs[method][field] - run.truth) for run in runs])


def error(runs: list[Run], method: str, field: str = "estimate") -> float:
    return float(np.abs(gaps(runs, method, field)).mean())


def mean_seconds(runs: list[Run], method: str) -> float:
    return float(np.mean([run.seconds[method] for run in runs]))


def covered(runs: list[Run], method: str, low: str | None, high: str | None) -> str:
    holds = np.ones(len(runs), dtype=bool)
    if low:
        holds &= gaps(runs, method, low) <= _ROUNDING
    if high:
        holds &= gaps(runs, method, high) >= -_ROUNDING
    return f"{holds.sum()} of {len(runs)}"


def width(runs: list[Run], method: str) -> float:
    return float((gaps(runs, method, "upper") - gaps(runs, method, "lower")).mean())


def report(runs: list[Run]) -> None:
    dataeval = [method for method in runs[0].outputs if method.startswith("DataEval")]
    outputs = [(method, field) for method in dataeval for field in ("lower", "upper")]
    best = sorted(outputs, key=lambda output: error(runs, *output))[:1]
    by_problem = {run.problem: [r for r in runs if r.problem == run.problem] for run in runs}

    print_table(
        "Mean absolute error by problem",
        [
            {
                "problem": name,
                "truth": 100 * some[0].truth,
                OURS: error(some, OURS),
                "our bias": gaps(some, OURS).mean(),
                BASELINE: error(some, BASELINE),
                **({"DataEval's best": error(some, *best[0])} if best else {}),
                RULE: error(some, RULE),
                "`upper` less truth": gaps(some, OURS, "upper").mean(),
                "`lower..upper` holds": covered(some, OURS, "lower", "upper"),
                "our seconds": mean_seconds(some, OURS),
                "baseline's seconds": mean_seconds(some, BASELINE),
            }
            for name, some in by_problem.items()
        ],
    )
    points = [(OURS, "estimate"), (OURS, "achieved"), (BASELINE, "estimate"), (RULE, "estimate")]
    print_table(
        "Overall",
        [
            {
                "output": f"{method}: {field}",
                "mean absolute error": error(runs, method, field),
                "bias": gaps(runs, method, field).mean(),
                "seconds": mean_seconds(runs, method),
            }
            for method, field in points + outputs
        ],
    )
    print_table(
        "Intervals",
        [
            {
                "method": method,
                "`lower..upper` holds": covered(runs, method, "lower", "upper"),
                "`upper` holds": covered(runs, method, None, "upper"),
                "`floor` holds": covered(runs, method, "floor", None) if method == OURS else "",
                "`upper` less truth": gaps(runs, method, "upper").mean(),
                "width": width(runs, method),
            }
            for method in (OURS, *dataeval)
        ],
    )
    print_table(
        "Ours divided by theirs",
        [
            {
                "peer": f"{method}: {field}",
                "mean absolute error": error(runs, OURS) / error(runs, method, field),
                "time": mean_seconds(runs, OURS) / mean_seconds(runs, method),
            }
            for method, field in ((BASELINE, "estimate"), *best)
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=3, help="samples of each problem")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--split", choices=["tune", "test"], help="by default, both")
    parser.add_argument("--problems", nargs="+", help="names, apart by spaces or commas")
    parser.add_argument("--effort", choices=["quick", "default", "thorough"], default="default")
    parser.add_argument("--dataeval", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--save", type=Path, help="append each run to this JSON Lines file")
    options = parser.parse_args()
    known = bb.problems.names(options.split)
    names = ",".join(options.problems or known).split(",")
    if unknown := set(names) - set(known):
        parser.error(f"unknown problems {sorted(unknown)}; choose from {', '.join(known)}")
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    way = fastest_way(names[0], options.rows)
    settings = options.effort, way, options.dataeval
    measure(names[0], min(options.rows, 2000), 0, *settings)  # imports and compiles
    runs = []
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        for name in names:
            runs.append(run := measure(name, options.rows, seed, *settings))
            print(f"{name}, seed {seed}: off by {gaps([run], OURS)[0]:+.2f}", file=sys.stderr)
            if options.save:
                with options.save.open("a") as stream:
                    print(json.dumps(asdict(run)), file=stream)
    print(
        f"{len(names)} problems, {options.rows:,} rows, seeds {options.first_seed} to {seed}, "
        f"effort {options.effort}, {cpu_count()} cores; the baseline ran with {way}."
    )
    report(runs)


if __name__ == "__main__":
    main()
