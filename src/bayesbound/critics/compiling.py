"""How inner loops are compiled, and kept on disk for the next run where that is possible."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib.resources import files
from typing import Any, TypeVar

from numba import njit
from numba.core import caching, serialize
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: with it, freshly compiled and cached code round differently, and so would results.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
# A loop that is handed all its arrays need not count references to them. That compiles sooner.
_LEAN = {"_nrt": False, "no_rewrites": True}
_CALLED_FROM_OTHER_FILES = ("lanes.py", "forms/trees.py")


class _Checksummed(caching.CompileResultCacheImpl):
    """Damaged machine code would crash the process, so check it before loading it."""

    def reduce(self, result: Any) -> tuple[bytes, bytes]:
        payload = serialize.dumps(super().reduce(result))
        return sha256(payload).digest(), payload

    def rebuild(self, context: Any, stored: tuple[bytes, bytes]) -> Any:
        digest, payload = stored
        if sha256(payload).digest() != digest:
            raise ValueError("the cached code is damaged")
        return super().rebuild(context, pickle.loads(payload))


class _ForgivingCache(caching.FunctionCache):
    """Numba's own cache stops the program if its files are damaged or cannot be written."""

    _impl_class = _Checksummed

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        # Numba notices a change only in the function's own file, and not in the code that it calls.
        called = [
            files(__package__).joinpath(name).read_bytes() for name in _CALLED_FROM_OTHER_FILES
        ]
        self._cache_file._source_stamp = (
            self._cache_file._source_stamp,
            sha256(b"".join(called)).digest(),
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self._allocates:  # the others need none of Numba's runtime, which is slow to load
            context.refresh()
        try:
            return self._load_overload(signature, context)
        except Exception:  # reading a damaged file can raise almost anything
            with suppress(OSError):
                self.flush()
            return None

    def is_empty(self) -> bool:
        try:
            return not self._cache_file._load_index()
        except Exception:
            return True

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, result)


def compiled(function: Function, allocates: bool = False, **options: Any) -> Function:
    """Compile on first use. `options` go to Numba's `njit`."""
    lean: dict[str, Any] = {} if allocates else _LEAN
    dispatcher: Any = njit(function, nogil=True, **(_OPTIONS | lean | options))
    with suppress(RuntimeError, OSError):  # no writable folder or no source: compile on every run
        dispatcher._cache = _ForgivingCache(function, allocates)
    return dispatcher


def awaits_caching(function: Any) -> bool:
    """Tell whether a compiled function has a cache on disk, and nothing in it yet."""
    cache = getattr(function, "_cache", None)
    return isinstance(cache, _ForgivingCache) and cache.is_empty()


def inner(function: Function) -> Function:
    """Let compiled code call a function, which takes less time than compiling it on its own."""
    return register_jitable(**_OPTIONS, **_LEAN)(function)
