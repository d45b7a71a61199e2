"""Encodings, compression and streaming of delimited text."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from .samples import CLEAN, DEEP, X, column, text, values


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


@pytest.mark.parametrize("odd_line", ["", " \t ", '  "Le  Mans"  1.5\t2.5'])
@pytest.mark.parametrize("place", [3, 900, 2999])
def test_aligned_text_keeps_its_rows_and_their_numbers(read, odd_line, place):
    lines = [f"{f'n{row}':>6} {row / 4:8}\t{row % 7}.5 " for row in range(3000)]
    lines.insert(place, odd_line)
    table = read("\r\n".join(["name  a  b", *lines]), "data.txt", delimiter="space")
    expected = [[row / 4, row % 7 + 0.5] for row in range(3000)]
    if odd_line.strip():
        expected.insert(place, [1.5, 2.5])
        assert table.row_names()[place] == "Le  Mans"
    assert_array_equal(values(table), expected)
    assert list(table.batches())[-1].numbers[-1] == 3002


def test_a_short_row_of_aligned_text_is_an_error(read):
    lines = [f"  {row / 4}  {row % 7}.5  1.25" for row in range(3000)]
    lines[2000] = "  1.5     2.5"
    with pytest.raises(ValueError, match="Row 2001 has 2 cell"):
        read("\n".join(lines), "data.txt")
