"""More than one pass over an X that may be an iterator."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from .matrices import Matrix


@contextmanager
def rereadable(X: Matrix) -> Iterator[Matrix]:
    """X, or a function that gives an iterator's batches again from a nameless temporary file."""
    if not isinstance(X, Iterator):
        yield X
        return
    with tempfile.TemporaryFile() as file:
        starts = []
        for batch in X:
            starts.append(file.tell())
            pickle.dump(batch, file, pickle.HIGHEST_PROTOCOL)
        yield partial(_batches, file, starts)


def _batches(file: IO[bytes], starts: list[int]) -> Iterator[Matrix]:
    for start in starts:
        file.seek(start)
        yield pickle.load(file)
