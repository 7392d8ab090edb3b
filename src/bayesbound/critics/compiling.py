"""How the critics' inner loops are compiled."""

from typing import cast

import numpy as np
from numba import njit

# No fastmath: with it, freshly compiled and cached code round differently, and so would results.
compiled = njit(cache=True, nogil=True, error_model="numpy")

# Passing a plain 0 has the callee compiled a second time, for that constant.
ZERO = cast(int, np.int64(0))
