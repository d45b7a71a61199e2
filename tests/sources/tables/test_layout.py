"""Titles, headings and the first row of data."""

import pytest
from numpy.testing import assert_array_equal

from .samples import BODY, HEADER, NAMES, X, assert_settled_by, text, values


@pytest.mark.parametrize("title", ["", "Measurements\n", "# made in 2024\n"])
@pytest.mark.parametrize("delimiter", [",", " ", ";"])
def test_without_headings_the_first_row_is_data(read, title, delimiter):
    table = read(title + text([[*row[1:], "ab"[i % 2]] for i, row in enumerate(BODY)], delimiter))
    assert_array_equal(values(table), X)
    assert table.label_column == "column_4"


@pytest.mark.parametrize("delimiter", [",", " "])
def test_numpy_header(read, delimiter):
    table = read("# " + text([NAMES, *X], delimiter))
    assert table.names == NAMES
    assert_array_equal(values(table), X)


def test_pandas_default_headings_and_index(read):
    table = read(text([["", 0, 1, 2], *([i, *row] for i, row in enumerate(X))]))
    assert table.names == ["0", "1", "2"]
    assert_array_equal(values(table), X)


UNCLEAR = {
    "year line": (
        text([HEADER, ["", 2015, 2015, 2015], *BODY]),
        "--skip-rows 2",
        {"skip_rows": [2]},
    ),
    "units": (text([HEADER, ["", "m", "kg", "y"], *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "no units": (text([HEADER, ["-"] * 4, *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "doses": (
        text([[5, 10, 1, "kind"], *([*row, "a"] for row in X)]),
        "--header",
        {"header": True},
    ),
    "years": (text([["name", 2019, 2020, 2021], *BODY]), "--header", {"header": True}),
    "wavelengths": (text([[400, 402, 404], *X]), "--header", {"header": True}),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_unclear_header_names_the_flag_that_settles_it(read, case):
    assert_settled_by(read, *UNCLEAR[case])


@pytest.mark.parametrize("first", ["NA,2.5", "1.5,", "2.5"])
def test_a_coded_first_row_of_few_measurements_is_data(read, first):
    width = first.count(",") + 1
    rest = [
        [code, *row[:width]] for code, row in zip([101, 102, "QC2", 104, 107, 105], X, strict=True)
    ]
    table = read(f"{text([['sample', *NAMES[:width]]])}QC1,{first}\n{text(rest)}")
    assert (table.names, table.row_names()[0]) == (NAMES[:width], "QC1")
    assert_array_equal(values(table)[1:], X[:, :width])
