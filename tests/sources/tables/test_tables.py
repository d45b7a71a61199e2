"""A table as people save it reads like the clean one, or the error names the flag to use."""

import csv
import gzip
import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastpca.sources.tables import open_table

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


def text(rows, delimiter=",", **options):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return file.getvalue()


def respelled(spell):
    return [[row[0], *(spell(float(cell)) for cell in row[1:])] for row in BODY]


def values(table):
    return table.whole().block.values


def column(table, name):
    return [cell for piece in table.pieces() for cell in piece.text[name].to_pylist()]


@pytest.fixture
def read(tmp_path):
    def read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return open_table(tmp_path / name, **options)

    return read


CLEAN = text([HEADER, *BODY])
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


def test_gzip_and_gbk(read):
    assert_array_equal(values(read(gzip.compress(CLEAN.encode()), "data.csv.gz")), X)
    table = read(",收入,支出\n北京,1.5,2\n天津,3,4.5\n河北,5,1\n".encode("gbk"))
    assert table.names == ["收入", "支出"]
    assert column(table, table.name_column) == ["北京", "天津", "河北"]


@pytest.mark.parametrize(
    "heading, encoding",
    [
        ("Größe,Höhe,Länge", "cp1252"),
        ("prix €,année,Temp (°C)", "cp1252"),
        ("身高,体重,年龄", "gbk"),
        ("рост,вес,возраст", "cp1251"),
        ("身長,体重,年齢", "cp932"),
        ("身高,体重,年龄", "utf-16-le"),
    ],
)
def test_a_few_words_among_many_digits_keep_their_letters(read, heading, encoding):
    assert read(f"{heading}\n{text(X) * 20}".encode(encoding)).names == heading.split(",")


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


@pytest.mark.parametrize("cell", ["", "NA", "?", "n/a", "NaN", " ", "#DIV/0!"])
@pytest.mark.parametrize("header", [[HEADER], []])
def test_missing_cells(read, cell, header):
    expected = X.copy()
    expected[0, 1] = np.nan
    assert_array_equal(values(read(text([*header, *BODY]).replace("1260.25", cell))), expected)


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


def prefixed(heading, cells):
    return text([[heading, *NAMES], *([c, *row] for c, row in zip(cells, X, strict=True))])


SERIALS = [842302, 842517, 84300903, 8510426, 8511133, 851509]
TOTAL = ["All", *X.sum(axis=0)]
UNCLEAR = {
    "year line": (
        text([HEADER, ["", 2015, 2015, 2015], *BODY]),
        "--skip-rows 2",
        {"skip_rows": [2]},
    ),
    "units": (text([HEADER, ["", "m", "kg", "y"], *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "no units": (text([HEADER, ["-"] * 4, *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "subtotal": (
        text([HEADER, *BODY[:3], ["Subtotal", 1, 2, 3], *BODY[3:]]),
        "--skip-rows 5",
        {"skip_rows": [5]},
    ),
    "short first row": ("1.5,2\n" + text(X), "--skip-rows 1", {"skip_rows": [1]}),
    "doses": (
        text([[5, 10, 1, "kind"], *([*row, "a"] for row in X)]),
        "--header",
        {"header": True},
    ),
    "total": (text([HEADER, *BODY, TOTAL]), "--skip-rows 8", {"skip_rows": [8]}),
    "total on top": (text([HEADER, TOTAL, *BODY]), "--skip-rows 2", {"skip_rows": [2]}),
    "mean": (text([HEADER, *BODY, ["Mean", 1, 2, 3]]), "--skip-rows 8", {"skip_rows": [8]}),
    "footer": (CLEAN + "Source: a survey\n", "--skip-rows 8", {"skip_rows": [8]}),
    "years": (text([["name", 2019, 2020, 2021], *BODY]), "--header", {"header": True}),
    "wavelengths": (text([[400, 402, 404], *X]), "--header", {"header": True}),
    "serials": (prefixed("patient", SERIALS), "--row-names 'patient'", {"row_names": "patient"}),
    "units in cells": (prefixed("d", ["5 km"] * 6), "--exclude 'd'", {"exclude": ["d"]}),
    "spaces and commas": (text(X, " ").replace(".", ","), "--delimiter", {"delimiter": "space"}),
}


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_unclear_file_names_the_flag_that_settles_it(read, case):
    content, flag, options = UNCLEAR[case]
    with pytest.raises(ValueError, match=re.escape(flag)):
        read(content)
    assert_array_equal(values(read(content, **options)), X)


def test_a_row_like_a_total_can_be_kept(read):
    assert_array_equal(values(read(text([HEADER, *BODY, TOTAL]), keep_rows=[8]))[-1], TOTAL[1:])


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


@pytest.mark.parametrize("header", [[HEADER], []])
@pytest.mark.parametrize("row", [0, 3])
def test_one_stray_cell_drops_neither_its_column_nor_its_row(read, row, header):
    content, expected = text([*header, *BODY]).replace(BODY[row][2], "ca. 70"), X.copy()
    expected[row, 1] = np.nan
    with pytest.raises(ValueError, match=rf"Row {row + 1 + len(header)}\b.*ca\. 70"):
        read(content)
    assert_array_equal(values(read(content, na=["ca. 70"])), expected)


def test_a_number_can_stand_for_missing(read):
    assert np.isnan(values(read(CLEAN.replace("72.5", "-999.0"), na=["-999"]))[1, 1])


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


def test_a_large_file_streams_in_bounded_blocks(read, monkeypatch):
    monkeypatch.setattr("fastpca.sources.tables.table.HELD_BYTES", 0)
    expected = np.random.default_rng(0).integers(-9999, 9999, (DEEP, 3)) / 4
    lines = text(expected.tolist()).splitlines()
    lines.insert(DEEP - 5000, "  ")  # the fast parser stops here
    table = read("\n".join(["a,b,c", *lines]))
    table.block_bytes = 100_000
    blocks = list(table.blocks())
    assert table.rows is None
    assert max(block.values.nbytes for block in blocks) <= 2 * table.block_bytes
    assert_array_equal(np.concatenate([block.values for block in blocks]), expected)


def test_choosing_columns(read):
    assert_array_equal(values(read(CLEAN, columns=["AGE", "height"])), X[:, [2, 0]])
    assert read(CLEAN, columns=["height:weight"]).names == NAMES[:2]
    assert read(CLEAN, exclude=["height,age"]).set_aside["age"] == "excluded"
    assert read(CLEAN, label="age").names == NAMES[:2]
    with pytest.raises(ValueError, match=r"no column 'size'.*'height'"):
        read(CLEAN, columns=["size"])


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index + 1, 1, row)
    return path


def test_workbooks(tmp_path):
    rows = [["Survey"], [], HEADER, *BODY]
    table = open_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows))
    assert table.names == NAMES
    assert_array_equal(values(table), X)
    path = workbook(tmp_path / "b.xlsx", first=rows[:-1], second=rows)
    with pytest.raises(ValueError, match="--sheet"):
        open_table(path)
    assert_array_equal(values(open_table(path, sheet="second")), X)


def test_parquet(tmp_path):
    columns = {"id": [5, 3, 9, 1, 7, 2], "kind": pa.array(list("ababab")).dictionary_encode()}
    columns |= dict(zip(NAMES, X.T.astype("f4"), strict=True))
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    table = open_table(tmp_path / "a.parquet")
    assert (table.names, table.name_column, table.label_column) == (NAMES, "id", "kind")
    assert (table.rows, values(table).dtype) == (6, np.float32)
    assert_array_equal(values(table), X)


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet"])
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
        table = open_table(path)
    except ValueError as error:
        assert "--" in str(error)
        table = open_table(path, delimiter=delimiter, header=header)
    assert_array_equal(values(table), expected)
