"""What the benchmark scripts share: tables, the folder of public data, and timed commands."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

RSS_UNIT = 1 if sys.platform == "darwin" else 1024  # bytes
TARGETS = {
    "adult-train.csv": "last",
    "bank-additional-full.csv": "y",
    "covtype-sample.csv": "Cover_Type",
    "ecoli.csv": "last",
    "fars.csv.gz": "INJURY_SEVERITY",
    "german.csv": "last",
    "haberman.csv": "last",
    "letter.csv": "lettr",
    "mammography.csv": "last",
    "mushroom.csv": "type",
    "phoneme.csv": "last",
    "pima.csv": "last",
    "telco-churn.csv": "Churn",
    "titanic.csv": "Survived",
    "waveform.csv": "class",
    "winequality-white.csv": "last",
}


def data_parser(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    default = os.environ.get("BAYESBOUND_DATA")
    parser.add_argument("--data", type=Path, default=default, required=default is None)
    return parser


def print_table(title: str, rows) -> None:
    """Print dictionaries as a Markdown table, each as soon as it is ready."""
    print(f"\n### {title}\n")
    for place, row in enumerate(rows):
        for cells in (row, ["---"] * len(row), row.values())[2 * bool(place) :]:
            spelt = (cell if isinstance(cell, str) else f"{cell:.2f}" for cell in cells)
            print("| " + " | ".join(spelt) + " |", flush=True)


def run_command(*arguments) -> tuple[str, float, float]:
    """Run `bayesbound` afresh. Return its output, its seconds and its peak memory in GB."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "bayesbound", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return output, time.perf_counter() - start, usage.ru_maxrss * RSS_UNIT / 1e9
