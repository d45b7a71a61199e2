"""The command line. Nothing heavy is imported until the arguments have been read."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .arguments import parse

USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)
# Exit statuses. A shell reports 128 plus the number of the signal that ended a program.
FAILED = 1
INTERRUPTED = 130
BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")  # a console may lack a name's script
    arguments = parse(argv)
    try:
        with warnings.catch_warnings(), _unwinding_on_termination():
            warnings.showwarning = _show_warning
            command = import_module(f".{arguments.module}", __name__)
            status = command.run(arguments)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # the reader has seen enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except KeyboardInterrupt:
        _say("interrupted")
        return INTERRUPTED
    except USER_ERRORS as error:
        _say(f"error: {_in_words(error)}")
        return FAILED


def _say(message: str) -> None:
    print(f"fastpca: {message}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _say(f"warning: {message}")


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    return str(error)


@contextmanager
def _unwinding_on_termination() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that half-written temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
