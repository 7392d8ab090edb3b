"""The command as a process: standard streams that may close, and signals that end it."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

CLOSED_OUTPUT = 141  # what a shell reports for a program that a closed pipe ended


class _Tolerant:
    """A stream that remembers a failed write instead of raising it, so that the work goes on."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()
        self._absent = stream is None
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        if self._absent and text:
            self.failure = BrokenPipeError()
        with self._remembering():
            if self.failure is None:
                self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._remembering():
            self._stream.flush()

    @contextmanager
    def _remembering(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error
            # Python flushes once more as it exits, and would report that failing too.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """Finish the work, and write its files, even if standard output fails. Then exit as failed."""
    before = sys.stdout, sys.stderr
    for stream in before:
        if isinstance(stream, io.TextIOWrapper):
            redirected = stream is sys.stdout and not stream.isatty()
            stream.reconfigure(encoding="utf-8" if redirected else None, errors="backslashreplace")
    out, err = map(_Tolerant, before)
    sys.stdout, sys.stderr = out, err
    try:
        yield
    except SystemExit as stop:
        out.flush()
        if out.failure is None or stop.code not in (None, 0, 1, 3):  # the answers of --check
            raise
        if isinstance(out.failure, BrokenPipeError):
            sys.exit(CLOSED_OUTPUT)
        print(f"Error: The result could not be printed ({out.failure.strerror}).", file=err)
        sys.exit(2)
    finally:
        err.flush()
        sys.stdout, sys.stderr = before


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Imports make many objects that never die. Searching them for garbage slows a short run."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@contextmanager
def orderly_termination() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind like Ctrl-C, which removes scratch files and stops workers."""
    received = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    # One that is ignored, as under nohup, stays so.
    taken = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            sys.exit(128 + received[0])
