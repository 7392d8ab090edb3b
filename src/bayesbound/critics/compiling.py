"""How the critics' inner loops are compiled."""

from numba import njit

# No fastmath: with it, freshly compiled and cached code round differently, and so would results.
compiled = njit(cache=True, nogil=True, error_model="numpy")
