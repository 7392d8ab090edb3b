import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba import njit

from bayesbound.critics import lanes

LEFT, RIGHT = np.random.default_rng(0).uniform(0.1, 9, size=(2, 8)).astype(np.float32)


def test_lanes_compute_what_numpy_does():
    @njit
    def compute(left, right, out):
        a, b = lanes.load(left, 0), lanes.load(right, 0)
        lanes.store(out, 0, (a + b) * (a - 2) / (3 - b))
        lanes.store(out, 8, lanes.fused(a, b, lanes.load_one(left, 5)))
        lanes.store(out, 16, lanes.root(lanes.greater(a, b)))
        lanes.store(out, 24, lanes.if_below(a, b, 1, a))
        lanes.store(out, 32, lanes.decayed(0 - a))
        return lanes.total(a), lanes.greatest(b)

    out = np.zeros((5, 8), np.float32)
    assert compute(LEFT, RIGHT, out) == pytest.approx((LEFT.sum(), RIGHT.max()))
    expected = [
        (LEFT + RIGHT) * (LEFT - 2) / (3 - RIGHT),
        LEFT * RIGHT + LEFT[5],
        np.sqrt(np.maximum(LEFT, RIGHT)),
        np.where(LEFT < RIGHT, 1, LEFT),
        np.exp(-LEFT),
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("outside", [-1, 3])
def test_bounds_are_checked_on_request(outside):
    summed = njit(lambda array, at: lanes.total(lanes.load(array, at)), boundscheck=True)
    assert summed(np.arange(10, dtype=np.uint8), 2) == sum(range(2, 10))
    with pytest.raises(IndexError):
        summed(np.arange(10, dtype=np.uint8), outside)


def test_no_compiled_loop_leaves_its_arrays(tmp_path):
    """Unchecked, a stray index damages memory in silence. So run the odd cases again, checked."""
    contract = Path(__file__).with_name("test_contract.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-pno:cacheprovider", contract, "-k", "finite"],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
