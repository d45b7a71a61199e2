"""xlsx and Parquet."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from fastpca import open_data

from .samples import BODY, HEADER, NAMES, X, values


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_workbooks(tmp_path):
    rows = [["Survey"], [], HEADER, *BODY]
    table = open_data(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows))
    assert table.names == NAMES
    assert_array_equal(values(table), X)
    path = workbook(tmp_path / "b.xlsx", first=rows[:-1], second=rows)
    with pytest.raises(ValueError, match="--sheet"):
        open_data(path)
    assert_array_equal(values(open_data(path, sheet="second")), X)


def test_parquet(tmp_path):
    columns = {"id": [5, 3, 9, 1, 7, 2], "kind": pa.array(list("ababab")).dictionary_encode()}
    columns |= dict(zip(NAMES, X.T.astype("f4"), strict=True))
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = open_data(tmp_path / "a.parquet")
    assert (table.names, table.name_column, table.label_column) == (NAMES, "id", "kind")
    assert (table.rows, values(table).dtype) == (6, np.float32)
    assert_array_equal(values(table), X)
