"""Missing cells, and decimal and thousands marks."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .samples import BODY, CLEAN, HEADER, X, text, values


@pytest.mark.parametrize("cell", ["", "NA", "?", "n/a", "NaN", " ", "#DIV/0!"])
@pytest.mark.parametrize("header", [[HEADER], []])
def test_missing_cells(read, cell, header):
    expected = X.copy()
    expected[0, 1] = np.nan
    assert_array_equal(values(read(text([*header, *BODY]).replace("1260.25", cell))), expected)


def test_a_number_can_stand_for_missing(read):
    assert np.isnan(values(read(CLEAN.replace("72.5", "-999.0"), na=["-999"]))[1, 1])


@pytest.mark.parametrize("delimiter, last", [("\t", "7.125"), (";", "7.125"), (",", "870")])
def test_a_point_that_may_be_either(read, delimiter, last):
    content = text([["a", "b"], ["1.350", 5], ["2.500", 3], [last, 9]], delimiter)
    with pytest.raises(ValueError, match="--decimal"):
        read(content)
    assert_array_equal(values(read(content, decimal=","))[:2, 0], [1350, 2500])


def test_an_exponent_settles_the_mark(read):
    table = read("a\tb\n1.350E+03\t5\n2.500E+00\t3\n")
    assert_array_equal(values(table)[:, 0], [1350, 2.5])


def test_a_comma_that_may_be_either(read):
    content = 'a,b\n"1,234",5\n"2,500",3\n"7,125",9\n'
    with pytest.raises(ValueError, match=r"'a' has values like '1,234'.*--decimal"):
        read(content)
    assert_array_equal(values(read(content, decimal="."))[:, 0], [1234, 2500, 7125])
    assert_array_equal(values(read(content, decimal=","))[:, 0], [1.234, 2.5, 7.125])


def test_fortran_exponents(read):
    table = read("a b\n0.15D+03 1.5\n-0.25d-01 2.5\n0.50D+00 0.5\n", "fort.dat")
    assert values(table).tolist() == [[150, 1.5], [-0.025, 2.5], [0.5, 0.5]]
