"""The named problems, in two halves: one to tune an estimator on, one to test it on."""

from collections.abc import Callable
from functools import cache

from bayesbound.errors import InputError
from bayesbound.problems import clusters, patterns, published, tables
from bayesbound.problems.problem import Law, Problem

Entries = dict[str, tuple[str, Callable[[], Law]]]

_TUNE: Entries = {
    "fukunaga-i-i": ("Unit Gaussians 2.56 apart", published.fukunaga_i_i),
    "fukunaga-i-lambda": ("Gaussians of unlike means and variances", published.fukunaga_i_lambda),
    "ringnorm": ("A narrow Gaussian off the centre of a wide one", published.ringnorm),
    "led": ("Seven lamps that each fail 10% of the time, and 17 random ones", published.led),
    "sparse": ("Five useful columns among 200", clusters.sparse),
    "heavy-tails": ("Clusters of infinite variance, classes 75:20:5", clusters.heavy_tails),
    "xor": ("The signs of two columns among 20, with label noise", patterns.xor),
    "wave": ("A probability that swings 12 times along one column", patterns.wave),
    "spirals": ("Two arms that barely touch, rotated into 8 columns", patterns.spirals),
    "network": ("Labels drawn from a random two-layer network", patterns.network),
    "mixed-table": (
        "Five numbers and three categories, 10% of cells missing",
        lambda: tables.customer_segments(5, [3, 5, 12], [0, 0, 0, 0, 1, 1], 0.1, seed=9),
    ),
    "no-signal": ("Noise, classes 70:30", lambda: patterns.no_signal(10, [0.7, 0.3])),
}
_TEST: Entries = {
    "twonorm": ("Unit Gaussians 4 apart along the diagonal", published.twonorm),
    "fukunaga-i-4i": ("Gaussians of one mean and variances 1 and 4", published.fukunaga_i_4i),
    "waveform": ("Noisy blends of two of three triangular waves", published.waveform),
    "rotated": ("Four faint directions among 100 correlated columns", clusters.rotated_gaussians),
    "log-normal": ("Skewed columns, classes from 36% down to 2%", clusters.log_normal),
    "islands": ("Twelve tilted clusters that barely touch", clusters.islands),
    "product": ("Log-odds that are a product of two hidden directions", patterns.product),
    "checkerboard": ("A 4 by 4 board and an idle column, with label noise", patterns.checkerboard),
    "swiss-roll": ("Stripes on a rolled sheet, rotated into 10 columns", patterns.swiss_roll),
    "rules": ("A list of threshold rules on 5 of 12 columns, with label noise", patterns.rules),
    "categories": (
        "One number and eight categories of up to 26 levels, 5% of cells missing",
        lambda: tables.customer_segments(1, [2, 2, 3, 4, 6, 8, 15, 26], [0, 1, 2] * 2, 0.05, 10),
    ),
    "coin-flips": ("Noise, classes 50:50", lambda: patterns.no_signal(30, [0.5, 0.5])),
}
_SPLITS = {None: _TUNE | _TEST, "tune": _TUNE, "test": _TEST}


def names(split: str | None = None) -> list[str]:
    """List the problems: all of them, or the half called "tune" or "test"."""
    if split not in _SPLITS:
        raise InputError(f'There is no split "{split}"; choose "tune" or "test".')
    return list(_SPLITS[split])


@cache
def get(name: str) -> Problem:
    """Return the problem of this name."""
    if name not in names():
        raise InputError(f'There is no problem "{name}"; choose from {", ".join(names())}.')
    description, build = _SPLITS[None][name]
    return Problem(name, description, build())
