"""Which columns are analysed, and why the others are set aside."""

import pytest
from numpy.testing import assert_array_equal

from .samples import CLEAN, DEEP, NAMES, X, assert_settled_by, column, prefixed, text, values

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


@pytest.mark.parametrize(
    "codes",
    [
        ["101", "102", "103a", "QC1", "107", "110"],
        ["QC1", "17", "4", "QC-2", "blank", "23"],
        ["S_01", "205", "311", "12", "98", "Pool 2"],
    ],
)
def test_a_first_column_of_mixed_codes_names_the_rows(read, codes):
    table = read(prefixed("sample", codes))
    assert table.name_column == "sample"
    assert column(table, "sample") == codes
    assert_array_equal(values(table), X)


@pytest.mark.parametrize(
    "cells",
    [
        ["101", "102", "103a", "103b", "107", "110"],
        ["101", "102", "QC1", "105", "107", "110"],
        ["101", "blank", "QC", "105", "107", "110"],
        ["1.1", "1.2", "QC1", "QC2", "2.1", "2.2"],
        ["101", "101", "QC1", "QC2", "102", "102"],
        ["101 A", "101 B", "102 A", "102 B", "103 A", "103 B"],
        ["170", "165", "172cm", "181cm", "158", "190"],
        ["170", "165", "ca.70", "ca.80", "158", "190"],
    ],
)
def test_a_first_column_that_may_be_codes_is_told_of_row_names(read, cells):
    content = prefixed("sample", cells)
    assert_settled_by(read, content, "--row-names 'sample'", {"row_names": "sample"})


@pytest.mark.parametrize(
    "early, late",
    [(["7", "3"], ["QC1"]), (["QC1", "QC2"], ["7"] * 4 * DEEP)],
    ids=["code", "number"],
)
def test_codes_that_change_deep_in_a_file_are_told_of_row_names(read, early, late):
    names = early * (DEEP // 2) + late
    content = "sample,a,b\n" + "".join(f"{name},0.5,2.5\n" for name in names)
    with pytest.raises(ValueError, match="--row-names 'sample'"):
        read(content)
    assert column(read(content, row_names="sample"), "sample") == names
