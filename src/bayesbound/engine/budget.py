"""Fitting the job to the machine: a refusal past its memory, and a sample within a time limit."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from bayesbound.critics.warming import share_compiling
from bayesbound.engine.fitting import MOST_TRAINING_ROWS
from bayesbound.engine.run import Run, panel_for, target_of
from bayesbound.engine.settings import Settings
from bayesbound.errors import InputError
from bayesbound.plans.dealing import deal
from bayesbound.table.dataset import Dataset
from bayesbound.table.sampling import sampled, with_units

_FIRST_TRIAL = 1_000
_GROWTH = 4
_SAFETY = 0.75
# Where versions 2 and 1 of Linux's control groups show a container its own limit.
_CONTAINER_LIMITS = (
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
)


def free_memory() -> float:
    """Return the bytes that may still be used, on the machine and within a container's limit."""
    free = float(psutil.virtual_memory().available)
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or "max"
            free = min(free, int(limit.read_text()) - psutil.Process().memory_info().rss)
    return max(free, 0.0)


def check_memory(dataset: Dataset, settings: Settings) -> None:
    """Refuse a job whose working arrays would clearly not fit in the memory that is free."""
    features, n_rows = dataset.features, len(dataset.rows)
    cells = features.numbers.shape[1] + 8 * features.categories.shape[1]
    row_bytes = 20 * cells + (
        0 if features.counts is None else 40 * features.counts.nnz / len(features)
    )
    row_bytes += 0 if features.images is None else 3 * features.images[0].nbytes
    # Evidence is held for every critic a few times over, and so are predictions.
    evidence_bytes = 150 * max(target_of(dataset).loss.n_outputs, 2) + 400 * (not dataset.classes)
    encoded = min(n_rows, MOST_TRAINING_ROWS[settings.effort] + 0.6 * n_rows)
    needed, free = row_bytes * encoded + evidence_bytes * n_rows, free_memory()
    if needed > free:
        fitting = int(free / (row_bytes + evidence_bytes) * _SAFETY)
        raise InputError(
            f"This needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free; "
            f"max_rows={fitting} would fit."
        )


def within_time(dataset: Dataset, settings: Settings, deadline: float, by_class: bool) -> Dataset:
    """Return the dataset, or as large a sample as trial runs say will finish by the deadline.

    The trials use rows that the certificate will never score, so it does not depend on them.
    """
    n_rows = len(dataset.rows)
    if n_rows <= 2 * _FIRST_TRIAL:
        return dataset
    plan = deal(dataset, settings.seed, by_class=by_class)
    spare = dataset.units[plan.order[plan.span(0)]]
    quiet = replace(settings, progress=None)
    # Imports and compiling are not part of a trial's time.
    share_compiling([critic.name for critic in panel_for(dataset, plan, settings)], settings.cores)
    n_runs = 1 + len(dataset.doubts)  # each of the audit's guesses is measured by a refit

    size = _FIRST_TRIAL
    while True:
        tried = np.isin(np.arange(dataset.n_units), spare[:size])
        trial, start = with_units(dataset, tried), time.monotonic()
        Run.fit(trial, quiet)
        seconds, left = time.monotonic() - start, deadline - time.monotonic()
        affordable = int(_SAFETY * len(trial.rows) * left / (n_runs * seconds))
        if affordable >= n_rows:
            return dataset
        if size >= len(spare) or _GROWTH * seconds > left / 3:
            break
        size *= _GROWTH
    rest = with_units(dataset, ~tried)
    return sampled(rest, max(affordable, _FIRST_TRIAL), settings.seed, "to keep to the time limit")
