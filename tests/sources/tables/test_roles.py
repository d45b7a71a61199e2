"""Which columns are analysed, and why the others are set aside."""

import pytest
from numpy.testing import assert_array_equal

from .samples import CLEAN, NAMES, X, assert_settled_by, column, prefixed, text, values

SERIALS = [842302, 842517, 84300903, 8510426, 8511133, 851509]


@pytest.mark.parametrize(
    "heading, cells",
    [
        ("ID", [842302, 842517, 84300903, 8510426, 8511133, 851509]),
        ("patient_id", [7, 7, 3, 3, 9, 9]),
        ("n", [1, 2, 3, 4, 5, 6]),
        ("", [4, 9, 2, 17, 5, 30]),
        ("site", ["00731", "04410", "10001", "02134", "90210", "60601"]),
        ("date", [45292, 45299, 45310, 45320, 45333, 45340]),
        ("class", [0, 1, 0, 1, 1, 0]),
    ],
)
def test_numbers_that_measure_nothing_are_set_aside(read, heading, cells):
    content = text([[heading, *NAMES], *([c, *row] for c, row in zip(cells, X, strict=True))])
    table, name = read(content), heading or "column_1"
    assert table.names == NAMES
    assert column(table, name) == list(map(str, cells))
    assert_array_equal(values(read(content, include=[name]))[:, 0], list(map(float, cells)))


def test_choosing_columns(read):
    assert_array_equal(values(read(CLEAN, columns=["AGE", "height"])), X[:, [2, 0]])
    assert read(CLEAN, columns=["height:weight"]).names == NAMES[:2]
    assert read(CLEAN, exclude=["height,age"]).set_aside["age"] == "excluded"
    assert read(CLEAN, label="age").names == NAMES[:2]
    with pytest.raises(ValueError, match=r"no column 'size'.*'height'"):
        read(CLEAN, columns=["size"])


UNCLEAR = {
    "serials": (prefixed("patient", SERIALS), "--row-names 'patient'", {"row_names": "patient"}),
    "units in cells": (prefixed("d", ["5 km"] * 6), "--exclude 'd'", {"exclude": ["d"]}),
    "spaces and commas": (text(X, " ").replace(".", ","), "--delimiter", {"delimiter": "space"}),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_unclear_column_names_the_flag_that_settles_it(read, case):
    assert_settled_by(read, *UNCLEAR[case])
