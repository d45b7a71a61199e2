"""Rows and cells that do not agree with what the first rows showed."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .samples import BODY, CLEAN, DEEP, HEADER, X, assert_settled_by, text, values

TOTAL = ["All", *X.sum(axis=0)]


UNCLEAR = {
    "subtotal": (
        text([HEADER, *BODY[:3], ["Subtotal", 1, 2, 3], *BODY[3:]]),
        "--skip-rows 5",
        {"skip_rows": [5]},
    ),
    "short first row": ("1.5,2\n" + text(X), "--skip-rows 1", {"skip_rows": [1]}),
    "total": (text([HEADER, *BODY, TOTAL]), "--skip-rows 8", {"skip_rows": [8]}),
    "total on top": (text([HEADER, TOTAL, *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "mean": (text([HEADER, *BODY, ["Mean", 1, 2, 3]]), "--skip-rows 8", {"skip_rows": [8]}),
    "footer": (CLEAN + "Source: a survey\n", "--skip-rows 8", {"skip_rows": [8]}),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_odd_row_names_the_flag_that_settles_it(read, case):
    assert_settled_by(read, *UNCLEAR[case])


MEASURED = np.random.default_rng(0).normal([170, 70, 40], [8, 9, 3], (30, 3)).round(1)
NAMED = [[f"p{at}", *row] for at, row in enumerate(MEASURED)]
STATISTICS = [
    ["Median", *np.median(MEASURED, axis=0)],
    ["Mittelwert", *MEASURED.mean(axis=0).round(1)],
    ["Std. dev.", *MEASURED.std(axis=0).round(1)],
    ["SD", *MEASURED.std(axis=0, ddof=1).round(1)],
    ["min:", *MEASURED.min(axis=0)],
    ["Max", *MEASURED.max(axis=0)[:2], ""],
]


@pytest.mark.parametrize("row", STATISTICS, ids=lambda row: row[0])
def test_a_row_of_statistics_is_not_analysed_unasked(read, row):
    with pytest.raises(ValueError, match="--skip-rows 32,"):
        values(read(text([HEADER, *NAMED, row])))


def test_rows_of_statistics_are_named_together(read):
    content = text([HEADER, *NAMED, *STATISTICS])
    with pytest.raises(ValueError, match="--skip-rows 32,33,34,35,36,37,"):
        values(read(content))
    assert_array_equal(values(read(content, skip_rows=range(32, 38))), MEASURED)


@pytest.mark.parametrize("name", ["Max", "Min", "SD"])
def test_a_person_or_a_state_is_no_statistic(read, name):
    assert_array_equal(values(read(text([HEADER, *NAMED[:-1], [name, *MEASURED[-1]]]))), MEASURED)


def test_a_row_like_a_total_can_be_kept(read):
    assert_array_equal(values(read(text([HEADER, *BODY, TOTAL]), keep_rows=[8]))[-1], TOTAL[1:])


@pytest.mark.parametrize("header", [[HEADER], []])
@pytest.mark.parametrize("row", [0, 3])
def test_one_stray_cell_drops_neither_its_column_nor_its_row(read, row, header):
    content, expected = text([*header, *BODY]).replace(BODY[row][2], "ca. 70"), X.copy()
    expected[row, 1] = np.nan
    with pytest.raises(ValueError, match=rf"Row {row + 1 + len(header)}\b.*ca\. 70"):
        read(content)
    assert_array_equal(values(read(content, na=["ca. 70"])), expected)


@pytest.mark.parametrize(
    "line, message",
    [
        (b"x,1.5,oops,", rf"Row {DEEP + 3}, column 'b' holds 'oops'.*--na"),
        (b'x,1.5,"2,5",', rf"Row {DEEP + 3}, column 'b'.*--decimal"),
        (b"x,1.5,inf,", rf"Row {DEEP + 3}, column 'b' is infinite"),
        (b"x,1.5", rf"Row {DEEP + 3} has 2 cell.*--skip-rows"),
        (b"x,1,5,2,5", rf"Row {DEEP + 3} has 5 cell"),
        (b"Ren\xe9e,1.5,2,", "--encoding"),
        (b"x,1.5,2,7", rf"'c' starts without numbers.*row {DEEP + 3}.*--include"),
        (b'x,1.5,2,"open', rf"Row {DEEP + 3} opens a quote"),
    ],
)
def test_trouble_deep_in_a_file(read, line, message):
    row = b"x,0.5,2.5,\n"
    with pytest.raises(ValueError, match=message):
        values(read(b"n,a,b,c\n\n" + row * DEEP + line + b"\n" + row * 3, encoding="utf-8"))
