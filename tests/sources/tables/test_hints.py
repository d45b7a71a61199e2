"""A heading sets a column of numbers aside only where its values agree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fastpca import open_data

from .samples import column, values

ROWS = 60
rng = np.random.default_rng(0)
OTHERS = pd.DataFrame(rng.normal(size=(ROWS, 2)).round(2), columns=["height", "weight"])
FRACTIONS = rng.normal(size=ROWS).round(2)
COUNTS = rng.integers(20, 60, ROWS)
DAYS = rng.permutation(pd.date_range("2023-01-01", periods=ROWS, freq="11D").to_numpy())
EXCEL_DAYS = (DAYS - np.datetime64("1899-12-30")) // np.timedelta64(1, "D")
UNIX_SECONDS = DAYS.astype("M8[s]").astype(np.int64)
SECONDS = np.arange(ROWS) / 4


def digits(pattern):
    return pd.DatetimeIndex(DAYS).strftime(pattern).astype(np.int64).to_numpy()


@pytest.fixture(params=["csv", "parquet"])
def save(request, tmp_path):
    """Writes a table with the cells as its first column."""

    def save(heading, cells):
        frame = OTHERS.copy()
        frame.insert(0, heading, cells)
        path = tmp_path / f"data.{request.param}"
        getattr(frame, f"to_{request.param}")(path, index=False)
        return path

    return save


@pytest.mark.parametrize(
    "heading, cells",
    [
        ("days_since_due_date", FRACTIONS),
        ("days_since_due_date", COUNTS),
        ("timestamp_jitter", FRACTIONS),
        ("date_difference", COUNTS - 40),
        ("Sales to date", COUNTS),
        ("height above datum", FRACTIONS),
        ("update", EXCEL_DAYS + 0.5),
        ("index", FRACTIONS),
        ("target", FRACTIONS),
        ("pipe ID", FRACTIONS),
    ],
)
def test_measurements_are_analysed_whatever_their_heading_mentions(save, heading, cells):
    table = open_data(save(heading, cells))
    assert table.set_aside == {}
    assert_array_equal(values(table), np.column_stack([cells, OTHERS]))


@pytest.mark.parametrize(
    "heading, cells, reason",
    [
        ("date", digits("%Y%m%d"), "dates"),
        ("date", np.where(np.arange(ROWS) == 3, np.nan, digits("%Y%m%d")), "dates"),
        ("date", np.where(np.arange(ROWS) == 3, 0, digits("%Y%m%d")), "dates"),
        ("date_visit", digits("%d%m%Y"), "dates"),
        ("date_key", digits("%y%m%d"), "dates"),
        ("Datum", digits("%Y%m"), "dates"),
        ("DateTime", digits("%Y%m%d%H%M%S"), "dates"),
        ("start_date", EXCEL_DAYS, "dates"),
        ("OrderDate", EXCEL_DAYS + 0.25, "dates"),
        ("Date of birth", EXCEL_DAYS - 20_000, "dates"),
        ("date_created", UNIX_SECONDS, "dates"),
        ("timestamp (ms)", UNIX_SECONDS * 1000, "dates"),
        ("timestamp", SECONDS, "dates"),
        ("date", 2000 + rng.permutation(SECONDS), "dates"),
        ("date_id", COUNTS, "identifiers"),
        ("patient_id", COUNTS, "identifiers"),
        ("id", rng.integers(-(2**62), 2**62, ROWS), "identifiers"),
        ("index", rng.permutation(1000)[:ROWS], "identifiers"),
        ("obs", np.arange(ROWS) % 20, "identifiers"),
        ("__index_level_0__", FRACTIONS, "identifiers"),
        ("", np.linspace(700, 400, ROWS), "row names"),
        ("Unnamed: 0", SECONDS, "row names"),
        ("", rng.permutation(ROWS), "row names"),
        ("class", rng.choice([2, 4], ROWS), "class numbers"),
        ("cluster", rng.integers(-1, 12, ROWS), "class numbers"),
        ("label", rng.permutation(ROWS) % 45, "class numbers"),
    ],
)
def test_values_that_agree_with_their_heading_are_set_aside(save, heading, cells, reason):
    table = open_data(save(heading, cells))
    assert table.set_aside[heading or "column_1"].startswith(reason)
    assert_array_equal(values(table), OTHERS)


@pytest.mark.parametrize(
    "heading, cells, flag",
    [
        ("flowering_date", COUNTS + 100, "--row-names"),
        ("timestamp", FRACTIONS, "--row-names"),
        ("sales_to_date", EXCEL_DAYS, "--row-names"),
        ("timestamp_offset", SECONDS, "--row-names"),
        ("index", COUNTS + 60, "--row-names"),
        ("obs", COUNTS, "--row-names"),
        ("offset_id", COUNTS - 40, "--row-names"),
        ("", FRACTIONS, "--row-names"),
        ("", COUNTS, "--row-names"),
        ("species", COUNTS, "--label"),
        ("label", rng.integers(0, 1000, ROWS), "--label"),
    ],
)
def test_a_heading_that_the_values_leave_in_doubt_names_the_flags(save, heading, cells, flag):
    path = save(heading, cells)
    name = heading or "column_1"
    with pytest.raises(ValueError, match=f"{flag} '{name}'.*--exclude '{name}'.*--include"):
        open_data(path)
    assert_array_equal(values(open_data(path, include=[name]))[:, 0], cells)
    assert_array_equal(values(open_data(path, exclude=[name])), OTHERS)
    option = flag.removeprefix("--").replace("-", "_")
    assert_array_equal(values(open_data(path, **{option: name})), OTHERS)


def test_a_doubtful_column_that_is_not_chosen_is_carried(save):
    table = open_data(save("species", COUNTS), columns=["height", "weight"])
    assert table.set_aside["species"] == "may be class numbers"
    assert [int(cell) for cell in column(table, "species")] == COUNTS.tolist()
