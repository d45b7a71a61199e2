"""The command line. Nothing heavy is imported until the arguments have been read."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .arguments import parser

USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a name's script
    arguments = parser().parse_args(argv)
    try:
        with warnings.catch_warnings(), _unwinding_on_termination():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status = import_module(f".{arguments.module}", __name__).run(arguments)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except USER_ERRORS as error:
        named = isinstance(error, OSError) and error.filename and error.strerror
        _say(f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")  # type: ignore[union-attr]
        return 1


def _say(message: str) -> None:
    print(f"fastpca: {message}", file=sys.stderr)


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """So that half-written temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
