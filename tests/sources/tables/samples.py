"""One small table, and ways to write it and to read it back."""

import csv
import io
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

NAMES = ["height", "weight", "age"]
X = np.array(
    [
        [1.5, 1260.25, 31],
        [-2.25, 72.5, 45],
        [1.75, 3080.5, 28],
        [0.5, 55.75, 52],
        [3.125, 91.5, 39],
        [2.5, 68.25, 60],
    ]
)
PEOPLE = ["Zoë", "Gabès", "René", "Müller", "Béja", "Françoise"]
HEADER = ["name", *NAMES]
BODY = [[person, *(f"{x:g}" for x in row)] for person, row in zip(PEOPLE, X, strict=True)]
DEEP = 60_000  # rows, which is past those that the guesses come from


def text(rows, delimiter=",", lineterminator="\n", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=lineterminator, **options).writerows(rows)
    return file.getvalue()


CLEAN = text([HEADER, *BODY])


def prefixed(heading, cells):
    """The clean table, with these cells in place of the names."""
    return text([[heading, *NAMES], *([c, *row] for c, row in zip(cells, X, strict=True))])


def values(table):
    return table.whole().values


def column(table, name):
    return [cell for batch in table.batches() for cell in batch.identifiers[name].to_pylist()]


def assert_settled_by(read, content, flag, options):
    """The content is refused with a message that names the flag, and reads right with it."""
    with pytest.raises(ValueError, match=re.escape(flag)):
        read(content)
    assert_array_equal(values(read(content, **options)), X)
