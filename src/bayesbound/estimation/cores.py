"""Keeping the maths libraries from starting threads of their own while fits run side by side."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits = ExitStack()
_users = 0


@cache
def _thread_pools(torch_loaded: bool) -> ThreadpoolController:
    """Find the loaded libraries. The search is slow, so repeat it only when PyTorch joins."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def cores_each(cores: int) -> Iterator[None]:
    """The limits are the whole process's, so the last thread to leave is the one to lift them."""
    global _users
    with _lock:
        torch = sys.modules.get("torch")
        _limits.enter_context(_thread_pools(torch is not None).limit(limits=cores))
        if torch is not None:
            _limits.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(cores)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limits.close()
