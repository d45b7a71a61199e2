"""Durations, periods, dates and times of typed formats go with their rows, unanalysed."""

import datetime
import subprocess
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from fastpca import open_data

from .samples import NAMES, X, column, values

TICKS = [1500, 20, None, 7, 86_000, 31]
FRAME = pd.DataFrame(X, columns=NAMES)


def text_of_when(path):
    """Checks that only the measurements are analysed, and returns the other column."""
    table = open_data(path)
    assert table.names == NAMES
    assert list(table.set_aside) == ["when"]
    assert_array_equal(values(table), X)
    return column(table, "when")


def saved_with(when, path):
    pq.write_table(pa.table(FRAME).append_column("when", when), path)
    return path


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_keep_their_exact_value(tmp_path, unit):
    durations = pa.array(TICKS, pa.duration(unit))
    text = text_of_when(saved_with(durations, tmp_path / "a.parquet"))
    assert pd.to_timedelta(text).equals(pd.to_timedelta(TICKS, unit))


def test_durations_of_polars(tmp_path):
    when = pl.Series("when", TICKS).cast(pl.Duration("ms"))
    pl.DataFrame(X, NAMES).with_columns(when).write_parquet(tmp_path / "a.parquet")
    assert text_of_when(tmp_path / "a.parquet")[0] == "1500ms"


@pytest.mark.parametrize(
    "kind", [pa.time32("s"), pa.time64("ns"), pa.date32(), pa.timestamp("ms", "UTC")], ids=str
)
def test_dates_and_times(tmp_path, kind):
    text_of_when(saved_with(pa.array(TICKS, kind), tmp_path / "a.parquet"))


def save_periods(frequency, path):
    days = ["2020-05-14", "1969-02-03", None, "2021-12-31", "1999-07-01", "2003-03-03"]
    FRAME.assign(when=pd.to_datetime(days).to_period(frequency)).to_parquet(path)
    return path


@pytest.mark.filterwarnings("ignore::FutureWarning")  # pandas is retiring business days
@pytest.mark.parametrize(
    "frequency, expected",
    [
        ("Y", ["year 2020", "year 1969"]),
        ("Q", ["2020Q2", "1969Q1"]),
        ("Q-MAR", ["2021Q1", "1969Q4"]),
        ("M", ["2020-05", "1969-02"]),
        ("2M", ["2020-05", "1969-02"]),
        ("W", ["2020-05-17", "1969-02-09"]),
        ("W-MON", ["2020-05-18", "1969-02-03"]),
        ("W-WED", ["2020-05-20", "1969-02-05"]),
        ("W-SAT", ["2020-05-16", "1969-02-08"]),
        ("B", ["2020-05-14", "1969-02-03"]),
        ("D", ["2020-05-14", "1969-02-03"]),
        ("min", ["2020-05-14T00:00", "1969-02-03T00:00"]),
    ],
)
def test_periods(tmp_path, frequency, expected):
    assert text_of_when(save_periods(frequency, tmp_path / "a.parquet"))[:3] == [*expected, ""]


def test_periods_in_a_process_that_has_not_used_pandas(tmp_path):
    program = "import sys, fastpca; print(*fastpca.open_data(sys.argv[1]).names)"
    command = [sys.executable, "-c", program, save_periods("M", tmp_path / "a.parquet")]
    assert subprocess.check_output(command, text=True).split() == NAMES


@pytest.mark.parametrize("style", ["[h]:mm:ss", "mm:ss", "hh:mm", "yyyy-mm-dd", "mmm yy"])
def test_cells_of_a_workbook_with_a_format_of_time(tmp_path, style):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*NAMES, "when"])
        for number, row in enumerate(X, 1):
            sheet.write_row(number, 0, row)
            when = datetime.timedelta(hours=7 * number**2)
            sheet.write_datetime(number, 3, when, book.add_format({"num_format": style}))
    text_of_when(tmp_path / "a.xlsx")
