"""Time `bb.decide`, validation included, beside the bare NumPy expression.

python benchmarks/decide.py [--rows 10000000] [--classes 10] [--repeats 5]
"""

import argparse
import time

import numpy as np

import bayesbound as bb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--classes", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    drawn = rng.standard_exponential((options.rows, options.classes))
    drawn /= drawn.sum(axis=1, keepdims=True)
    drawn_costs = rng.uniform(1, 10, (options.classes,) * 2) * (1 - np.eye(options.classes))
    methods = {"numpy": lambda p, c: (p @ c).argmin(1), "decide": bb.decide}

    print(f"{options.rows:,} rows, {options.classes} classes, median of {options.repeats} runs\n")
    print("| type | `(p @ c).argmin(1)` | `decide` | ratio | CPU time ratio | rows that differ |")
    print("|---|---|---|---|---|---|")
    for dtype in (np.float64, np.float32):
        posterior, costs = drawn.astype(dtype, copy=False), drawn_costs.astype(dtype)
        answers = [method(posterior, costs) for method in methods.values()]  # also the warm-up
        times = {name: [] for name in methods}
        for _ in range(options.repeats):
            for name, method in methods.items():
                time.sleep(0.2)  # BLAS threads spin for a while after a product
                wall, cpu = time.perf_counter(), time.process_time()
                method(posterior, costs)
                times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
        bare, ours = (np.median(times[name], axis=0) for name in methods)
        print(
            f"| {dtype.__name__} | {bare[0]:.3f} s | {ours[0]:.3f} s | {ours[0] / bare[0]:.2f} "
            f"| {ours[1] / bare[1]:.2f} | {np.count_nonzero(answers[0] != answers[1])} |"
        )


if __name__ == "__main__":
    main()
