"""A table as people save it reads like the clean one, or the error names the flag to use."""

import csv
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastpca import open_data

from .samples import (
    BODY,
    CLEAN,
    HEADER,
    NAMES,
    PEOPLE,
    X,
    column,
    text,
    values,
)


def respelled(spell):
    return [[row[0], *(spell(float(cell)) for cell in row[1:])] for row in BODY]


SWAP = str.maketrans(".,", ",.")
FORMS = {
    "clean": CLEAN,
    "semicolons": text([HEADER, *BODY], ";"),
    "tabs": text([HEADER, *BODY], "\t"),
    "aligned": "".join("".join(f"{c:>12}" for c in row) + "\n" for row in [HEADER, *BODY]),
    "decimal commas": text([HEADER, *BODY], ";").replace(".", ","),
    "quoted decimal commas": text([HEADER, *respelled(lambda x: str(x).replace(".", ","))]),
    "thousands commas": text([HEADER, *respelled(lambda x: f"{x:,}")]),
    "thousands points": text([HEADER, *respelled(lambda x: f"{x:,}".translate(SWAP))], ";"),
    "thousands spaces": text([HEADER, *respelled(lambda x: f"{x:,}".replace(",", "\xa0"))]),
    "accounting": text([HEADER, *respelled(lambda x: f"(${-x})" if x < 0 else f"${x}")]),
    "percent": text([HEADER, *respelled(lambda x: f"{100 * x}%")]),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text([HEADER, *BODY], "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": text([HEADER, *BODY], quoting=csv.QUOTE_ALL).replace(",", ", "),
    "blank rows": text([HEADER, [], *BODY[:2], [""] * 4, ["  "], *BODY[2:], [""] * 4]),
    "title": "Survey of 2024\nRows,6\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "title on two lines": '"Survey\nof 2024"\n' + CLEAN,
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on data": text([HEADER, *([*row, ""] for row in BODY)]),
    "empty first heading": text([["", *NAMES], *BODY]),
    "absent first heading": text([NAMES, *BODY]),
    "as R writes": text([NAMES, *BODY], " ", quoting=csv.QUOTE_ALL),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_like_the_clean_file(read, form):
    table = read(FORMS[form])
    assert table.names == NAMES
    assert_array_equal(values(table), X)
    assert column(table, table.name_column) == PEOPLE


def test_an_opendocument_workbook(tmp_path):
    def cell(value):
        if isinstance(value, str):
            opening = '<table:table-cell office:value-type="string">'
            return f"{opening}<text:p>{value}</text:p></table:table-cell>"
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    lines = ["".join(map(cell, row)) for row in [NAMES, *X.tolist()]]
    rows = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="data">{rows}</table:table>')
    table = open_data(tmp_path / "a.ods")
    assert table.names == list(NAMES)
    assert_array_equal(values(table), X)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.xls", "a.parquet"])
@pytest.mark.parametrize("content", [b"", b"a,b\n", bytes(range(256))])
def test_no_table_at_all(read, name, content):
    with pytest.raises(ValueError, match=re.escape(name)):
        read(content, name)


@given(
    shape=st.tuples(st.integers(3, 30), st.integers(2, 6)),
    seed=st.integers(0, 1000),
    delimiter=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Results\n\n"]),
    header=st.booleans(),
    named=st.booleans(),
)
def test_any_dialect_reads_right_or_names_a_flag(
    tmp_path_factory, shape, seed, delimiter, mark, encoding, end, title, header, named
):
    expected = np.random.default_rng(seed).normal(0, 100, shape).round(2)
    rows = [[f"{x:.2f}".replace(".", mark) for x in row] for row in expected]
    rows = [[f"größe{j}" for j in range(shape[1])]] * header + rows
    rows = [[f"r{i}"] * named + row for i, row in enumerate(rows)]
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((title + text(rows, delimiter, lineterminator=end)).encode(encoding))
    try:
        table = open_data(path)
    except ValueError as error:
        assert "--" in str(error)
        table = open_data(path, delimiter=delimiter, header=header)
    assert_array_equal(values(table), expected)
