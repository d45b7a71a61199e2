"""Errors that name their file, and files that change while they are open."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class FileError(ValueError):
    """Its message names the file already."""


class NoRows(ValueError):
    """A file has no rows of numbers. Beside other files, it may be an empty shard."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the path before the message of any error that is about the file's content."""
    try:
        yield
    except FileError:
        raise
    except NoRows as error:
        raise NoRows(f"{path}: {error}") from None
    except (ValueError, OSError, EOFError, NotImplementedError, zlib.error) as error:
        if isinstance(error, OSError) and error.filename:
            raise
        raise FileError(f"{path}: {error}") from None


class Stamp:
    """The sizes and times that some files had when they were opened."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._states = {file: _state(file) for file in files}

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Raise if a file changes before or during a pass, in place of any error that causes."""
        self._require_unchanged()
        try:
            yield
        except Exception:
            self._require_unchanged()
            raise
        self._require_unchanged()

    def _require_unchanged(self) -> None:
        for file, state in self._states.items():
            if _state(file) != state:
                message = f"{file} has changed since it was opened. Open it again."
                raise FileError(message) from None


def _state(file: Path) -> tuple[int, int, int]:
    status = file.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns
