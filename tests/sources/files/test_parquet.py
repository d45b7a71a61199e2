"""Parquet as its libraries write it: indexes, folders, vectors and nulls."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from fastpca import open_data

from .reading import identifiers, values

X = np.random.default_rng(0).normal(size=(24, 6))
NAMES = list("abcdef")
FRAME = pd.DataFrame(X, columns=NAMES)
DOCS = [f"doc {index}" for index in range(len(X))]
SPARK = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(**columns):
    pq.write_table(pa.table(columns), "x.parquet", row_group_size=10)
    return "x.parquet"


@pytest.mark.parametrize("vectors", [False, True])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index(np.linspace(400.25, 700.25, 24)),
        pd.Index(np.linspace(400.25, 700.25, 24), name="wavelength"),
        pd.Index(np.arange(24) % 3),
        pd.Index(DOCS),
        pd.RangeIndex(100, 148, 2),
        pd.RangeIndex(24, name="sample"),
        pd.MultiIndex.from_arrays([X[:, 0], np.arange(24) * 7]),
    ],
)
def test_a_pandas_index_names_the_rows(index, vectors):
    frame = pd.DataFrame({"vector": list(X)}) if vectors else FRAME
    frame.set_axis(index).to_parquet("x.parquet")
    data = open_data("x.parquet")
    assert_array_equal(values(data), X)
    innermost = index.get_level_values(-1)
    assert_array_equal(np.array(data.row_names(), innermost.dtype), innermost)
    assert len(data.set_aside) == index.nlevels


def test_the_most_varied_level_of_an_index_names_the_rows():
    samples = [f"s{row}" for row in range(len(FRAME))]
    FRAME.assign(sample=samples, site="north").set_index(["sample", "site"]).to_parquet("x.parquet")
    data = open_data("x.parquet")
    assert (data.row_names(), data.label_column) == (samples, "site")


def test_an_index_can_be_analysed_on_request():
    FRAME.set_index("f").to_parquet("x.parquet")
    assert_array_equal(values(open_data("x.parquet", include="f")), X)


def test_the_default_index_shows_only_beside_one_that_continues_it():
    FRAME[:10].to_parquet("1.parquet")
    FRAME[10:].to_parquet("2.parquet")
    first = open_data("1.parquet")
    assert (first.set_aside, first.row_names(), identifiers(first)) == ({}, None, {})
    assert open_data("?.parquet").row_names() == [str(row) for row in range(24)]


def test_short_lists_beside_numbers_need_a_choice():
    FRAME.assign(place=list(X[:, :2])).to_parquet("x.parquet")
    with pytest.raises(ValueError, match=r"'a', 'b'.*--key 'place'.*--exclude 'place'"):
        open_data("x.parquet")
    vectors = open_data("x.parquet", key="place")
    assert_array_equal(values(vectors), X[:, :2])
    assert list(vectors.set_aside) == list(identifiers(vectors)) == NAMES
    for choice in {"exclude": "place"}, {"columns": "a:f"}, {"match": NAMES}:
        table = open_data("x.parquet", **choice)
        assert_array_equal(values(table), X)
        assert (list(table.set_aside), identifiers(table)) == (["place"], {})


def test_other_lists_and_records_are_listed():
    data = open_data(save(**FRAME, tags=[["x"]] * 24, source=[{"page": 1}] * 24))
    assert data.set_aside == {"tags": "lists or records", "source": "lists or records"}
    assert (data.label_column, identifiers(data)) == (None, {})


def test_identifiers_beside_vectors():
    ids = 2**62 + np.arange(24)
    path = save(kind=["x", "y"] * 12, id=ids, vector=list(X), doc=DOCS, tags=[["x"]] * 24)
    data = open_data(path)
    assert (list(data.set_aside), data.name_column) == (["kind", "id", "doc", "tags"], "id")
    assert identifiers(data) == {"kind": ["x", "y"] * 12, "id": list(ids), "doc": DOCS}
    data = open_data(path, exclude=["id", "x0"], row_names="doc", label="kind")
    assert (data.row_names(), data.label_column) == (DOCS, "kind")
    assert list(identifiers(data)) == ["kind", "doc"]
    assert_array_equal(values(data), X[:, 1:])


def write_like_spark(path):
    Path(path).mkdir()
    for number, part in enumerate([FRAME[:0], FRAME[:9], FRAME[9:]]):
        name = f"part-{number:05}-c000.snappy.parquet"
        pq.write_table(pa.table(dict(part)), Path(path, name))
        Path(path, f".{name}.crc").write_bytes(b"crc")
    Path(path, "_SUCCESS").touch()
    Path(path, "_temporary").mkdir()
    FRAME.to_parquet(Path(path, "_temporary", "part.parquet"))


def write_like_hive(path):
    Path(path).mkdir()
    pq.write_table(pa.table(dict(FRAME)), Path(path, "000000_0"))
    Path(path, "000001_0").touch()
    Path(path, "README.md").write_text("Notes")


def write_with_dask(path):
    dd.from_pandas(FRAME, npartitions=12).to_parquet(path, write_metadata_file=True)


def write_with_arrow(path):
    limits = {"max_rows_per_file": 2, "max_rows_per_group": 2, "use_threads": False}
    ds.write_dataset(pa.table(dict(FRAME)), path, format="parquet", **limits)


@pytest.mark.parametrize("path", ["data.parquet", "data"])
@pytest.mark.parametrize(
    "write", [write_like_spark, write_like_hive, write_with_dask, write_with_arrow]
)
def test_folders(write, path):
    write(path)
    data = open_data(path)
    assert (data.shape, data.names) == (X.shape, NAMES)
    assert_array_equal(values(data), X)


def test_a_glob_passes_over_markers():
    write_with_dask("data")
    Path("data/_SUCCESS").touch()
    assert_array_equal(values(open_data("data/*")), X)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_partitions_are_identifiers(library):
    keys = {"year": np.repeat([9, 10], 12), "place": ["São Paulo/SP"] * 24}
    frame = FRAME.assign(**keys)
    if library == "pandas":
        frame.to_parquet("data", partition_cols=list(keys))
    else:
        pl.from_pandas(frame).write_parquet("data", partition_by=list(keys))
    data = open_data("data")
    assert_array_equal(values(data), X)
    found = identifiers(data)
    assert (list(map(int, found["year"])), found["place"]) == (list(keys["year"]), keys["place"])


def test_parts_of_a_folder_are_matched_by_name_and_widened():
    Path("data").mkdir()
    FRAME[:12].round().astype(int).assign(f=None).to_parquet("data/1.parquet", index=False)
    FRAME[12:].iloc[:, ::-1].to_parquet("data/2.parquet", index=False)
    expected = np.r_[X[:12].round(), X[12:]]
    expected[:12, -1] = np.nan
    assert_array_equal(values(open_data("data")), expected)
    FRAME.astype(str).to_parquet("data/3.parquet")
    with pytest.raises(ValueError, match="have different columns"):
        open_data("data")


def test_a_folder_that_keeps_deleted_rows_is_refused():
    write_like_spark("data")
    Path("data/_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        open_data("data")


def spark_vector(row, sparse):
    if not sparse:
        return {"type": 1, "values": row}
    indices = np.flatnonzero(row)
    return {"type": 0, "size": len(row), "indices": indices, "values": row[indices]}


@pytest.mark.parametrize("sparse_rows", [[], range(48), range(0, 48, 3), [47]])
def test_spark_vectors(sparse_rows):
    expected = np.maximum(np.r_[X, -X], 0)
    expected[6] = 0
    vectors = [spark_vector(row, index in sparse_rows) for index, row in enumerate(expected)]
    vectors[4] = None
    expected[4] = np.nan
    data = open_data(save(features=pa.array(vectors, SPARK)))
    assert_array_equal(values(data), expected)
    assert (data.density is not None) == (0 in sparse_rows)


@pytest.mark.parametrize("indices", [[0, 9], [0]])
def test_a_malformed_spark_vector(indices):
    vectors = [{"type": 0, "size": 3, "indices": indices, "values": [1.0, 2.0]}] * 2
    with pytest.raises(ValueError, match=r"x\.parquet.*(outside|fewer indices)"):
        values(open_data(save(features=pa.array(vectors, SPARK))))


@pytest.mark.parametrize("axes", [None, [1, 0, 2], [2, 0, 1]])
def test_tensors(axes):
    cubes = np.arange(5 * 24, dtype="f4").reshape(5, 2, 3, 4)
    kind = pa.fixed_shape_tensor(pa.float32(), [2, 3, 4], permutation=axes)
    stored = pa.FixedSizeListArray.from_arrays(cubes.ravel(), 24)
    data = open_data(save(image=pa.ExtensionArray.from_storage(kind, stored)))
    assert_array_equal(values(data), [cube.transpose(axes or (0, 1, 2)).ravel() for cube in cubes])
    assert data.dtype == np.float32


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda cell: pa.list_(cell, 2)])
@pytest.mark.parametrize("cell", [pa.int8(), pa.float32()])
def test_null_vectors_and_cells_are_missing(kind, cell):
    rows = [None] * 40 + [[1, 2], [None, 4], None, [5, 6]]
    expected = [[np.nan] * 2] * 40 + [[1, 2], [np.nan, 4], [np.nan] * 2, [5, 6]]
    path = save(vector=pa.array(rows, kind(cell)))
    assert_array_equal(values(open_data(path)), expected)
    assert_array_equal(values(open_data(path, missing="drop")), [[1, 2], [5, 6]])


def test_nulls_in_a_table_are_missing():
    late = [None] * 30 + [2.5, 1.5] * 1486
    counts = pa.array([None, 7, 3, 3] * 750 + [9, 2], pa.int16())
    data = open_data(save(count=counts, late=late, never=pa.nulls(3002, pa.float64())))
    assert data.set_aside == {"never": "empty"}
    assert_array_equal(values(data), np.array([counts.to_pylist(), late], float).T)


def test_only_a_damaged_file_is_called_damaged():
    path = Path(save(**FRAME))
    whole = path.read_bytes()
    for content in whole[:-100], whole[:4] + b"\xff" * 200 + whole[204:], b"":
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"x\.parquet cannot be read.*damaged"):
            values(open_data(path))
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=r"x\.parquet is not a Parquet file"):
        open_data(path)
    Path("empty").mkdir()
    with pytest.raises(ValueError, match="no Parquet files"):
        open_data("empty")


@pytest.mark.parametrize("kind", [pa.binary(), pa.binary(16)])
def test_identifiers_that_are_bytes(kind):
    ids = [bytes([255, row] * 8) for row in range(24)]
    data = open_data(save(key=pa.array(ids, kind), vector=list(X)))
    assert data.row_names() == [cell.hex() for cell in ids]


def test_a_block_says_how_each_column_was_rounded():
    data = open_data(save(a=X[:, 0].astype("f2"), b=X[:, 1].astype("f4"), c=X[:, 2]))
    assert (data.dtype, data.whole().storage) == ("f8", ["f2", "f4", "f8"])
