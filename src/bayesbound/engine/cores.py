"""Running fits side by side, and keeping the maths libraries from starting threads of their own."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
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


def from_both_ends(batches: Iterator[Sequence[Callable[[], object]]], n_threads: int) -> None:
    """Run every job, drawing a batch only when the last is used up.

    This thread takes jobs from the end of a batch, and the others from its start. With the jobs
    that need Python's lock placed last, the threads seldom wait for one another.
    """
    waiting: deque[Callable[[], object]] = deque()
    drawing = threading.Lock()
    errors: list[BaseException] = []

    def work(take: Callable[[], Callable[[], object]]) -> None:
        try:
            while not errors:
                with drawing:
                    waiting.extend(() if waiting else next(filter(None, batches), ()))
                    if not waiting:
                        return
                    job = take()
                job()
                del job  # it holds its batch's data
        except BaseException as error:
            errors.append(error)

    # As daemons, they do not keep an interrupted program waiting for their fits.
    others = [
        threading.Thread(target=work, args=[waiting.popleft], daemon=True)
        for _ in range(n_threads - 1)
    ]
    for other in others:
        other.start()
    work(waiting.pop if others else waiting.popleft)
    for other in others:
        if not errors:
            other.join()
    if errors:
        raise errors[0]
