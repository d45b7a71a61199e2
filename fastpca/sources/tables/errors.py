"""Errors that name their file."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import Unreadable


class NoRows(ValueError):
    """A file has no rows of numbers. Beside other files, it may be an empty shard."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the path before the message of any error that is about the file's content."""
    try:
        yield
    except Unreadable:
        raise
    except NoRows as error:
        raise NoRows(f"{path}: {error}") from None
    except (ValueError, OSError, EOFError, NotImplementedError, zlib.error) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise Unreadable(f"{path}: {error}") from None
