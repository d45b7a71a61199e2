"""What `open_data` does for every format: shards, identifiers, chosen columns and missing cells."""

import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, Batch, open_data
from fastpca.backends import HOST

from .reading import ARRAYS, identifiers, values

X = np.random.default_rng(0).normal(size=(30, 4)).round(3)
NAMES = list("abcd")
FRAME = pd.DataFrame(X, columns=NAMES)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("dtype, code", [("i1", -1), ("u1", 0), ("f4", -999.9)])
@pytest.mark.parametrize("path", ARRAYS)
def test_a_code_for_missing_cells_in_an_array(path, dtype, code):
    calls = np.random.default_rng(0).integers(1, 4, (30, 4))
    is_gap = X > 1.2
    ARRAYS[path](path, np.where(is_gap, code, calls).astype(dtype))
    data = open_data(path, na=code)
    assert_array_equal(values(data), np.where(is_gap, np.nan, calls))
    assert data.dtype == values(data).dtype == ("f4" if dtype == "f4" else "f8")

    complete = open_data(path, na=["NA", str(code)], missing="drop")
    kept = np.flatnonzero(~is_gap.any(axis=1))
    batch = Batch.join(list(complete.batches(size=100)))
    assert_array_equal(batch.numbers, kept + 1)
    assert_array_equal(batch.block.dense().values, calls[kept])
    assert (complete.shape[0], complete.dropped_rows) == (len(kept), 30 - len(kept))


@pytest.mark.parametrize("path", ARRAYS)
def test_columns_of_an_array(path):
    ARRAYS[path](path, X)
    data = open_data(path, columns=[3, "x0:x1"], exclude="x1")
    assert_array_equal(values(data), X[:, [3, 0]])
    assert (data.names, list(data.set_aside)) == (["x3", "x0"], ["x1", "x2"])
    assert_array_equal(values(open_data(path, match=data.names)), X[:, [3, 0]])
    by_position = open_data(path, match=NAMES)
    assert_array_equal(values(by_position), X)
    assert by_position.names == NAMES
    with pytest.raises(ValueError, match="4 numeric columns, but 3"):
        open_data(path, match=NAMES[:3])
    with pytest.raises(ValueError, match="--skip-rows is only for tables"):
        open_data(path, skip_rows=[1])
    assert_array_equal(values(open_data(path, columns=np.arange(4) != 1)), X[:, [0, 2, 3]])
    assert_array_equal(values(open_data(path, columns=[2, 0])), X[:, [2, 0]])
    with pytest.raises(ValueError, match="The mask has 3 values"):
        open_data(path, columns=[True, False, True])


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "name, write",
    [
        ("nothing.csv", lambda path: Path(path).touch()),
        ("headings.csv", lambda path: FRAME[:0].to_csv(path)),
        ("headings.tsv", lambda path: FRAME[:0].to_csv(path, sep="\t", index=False)),
        ("title.csv", lambda path: Path(path).write_text("Survey\n\na,b,c,d\n")),
        ("empty.parquet", lambda path: FRAME[:0].astype(object).to_parquet(path)),
        ("empty.npy", lambda path: np.save(path, X[:0])),
    ],
)
def test_an_empty_shard_adds_no_rows(name, write, position):
    FRAME[:20].astype("f4").to_parquet("1.parquet", index=False)
    FRAME[20:].astype("f4").to_parquet("2.parquet", index=False)
    write(name)
    paths = ["1.parquet", "2.parquet"]
    paths.insert(position, name)
    data = open_data(paths)
    assert (data.shape, data.names, data.dtype) == (X.shape, NAMES, "f4")
    assert_array_equal(values(data), X.astype("f4"))
    with pytest.raises(ValueError, match=name):
        open_data([name, name])


@pytest.mark.parametrize("content", ["Not Found\n", "a,b,c,d\nx,y,z,w\n"])
def test_a_shard_of_something_else_is_not_empty(content):
    FRAME.to_csv("1.csv", index=False)
    Path("odd.csv").write_text(content)
    for paths in ["1.csv", "odd.csv"], ["odd.csv", "1.csv"]:
        with pytest.raises(ValueError, match=r"odd\.csv"):
            open_data(paths)


def test_shards_are_matched_by_name():
    np.save("0.npy", X[:10])
    FRAME[10:20].to_csv("1.csv", index=False)
    FRAME[20:].iloc[:, ::-1].rename(columns=str.upper).to_parquet("2.parquet")
    data = open_data(["0.npy", "1.csv", "2.parquet"])
    assert data.names == NAMES
    assert_array_equal(values(data), X)


@pytest.mark.parametrize(
    "first, second, message",
    [
        (FRAME, FRAME.drop(columns="c"), "2.csv: There is no column 'c'"),
        (FRAME, FRAME.rename(columns={"c": "z"}), "2.csv: There is no column 'c'"),
        (FRAME.drop(columns="c"), FRAME, "2.csv has numbers in the column 'c', which 1.csv lacks"),
        (FRAME.assign(c=np.nan), FRAME, "'c', which is empty in 1.csv"),
    ],
)
def test_shards_with_other_columns(first, second, message):
    first.to_csv("1.csv", index=False)
    second.to_csv("2.csv", index=False)
    with pytest.raises(ValueError, match=message):
        open_data("?.csv")
    assert_array_equal(values(open_data("?.csv", columns=["b", "a"])), np.r_[X, X][:, [1, 0]])


def test_shards_keep_their_dtypes_and_share_that_of_the_results():
    parts = [X[:10].astype("f4"), (10 * X[10:20]).astype("i1"), X[20:].astype("f2")]
    for index, part in enumerate(parts):
        np.save(f"{index}.npy", part)
    data = open_data("?.npy")
    assert [block.dtype for block in data.blocks()] == ["f4", "i1", "f2"]
    whole = np.concatenate(parts, dtype="f8")
    pca = PCA(2).fit(data.load())
    assert pca.components_.dtype == np.float64
    scores = np.concatenate([pca.transform(batch) for batch in data.batches()])
    assert_allclose(scores, PCA(2).fit_transform(whole), atol=1e-9)
    assert_allclose(PCA(2).fit_transform(data), scores, atol=1e-9)


def test_identifiers_come_from_every_file():
    codes = [f"s{row}" for row in range(10)]
    counts = list(range(10, 20))  # which alone might be measurements
    FRAME[:10].assign(code=codes).to_csv("1.csv", index=False)
    FRAME[10:20].assign(code=counts).to_parquet("2.parquet", index=False)
    FRAME[20:].assign(site="north").to_csv("3.csv", index=False)
    data = open_data(["1.csv", "2.parquet", "3.csv"])
    assert list(data.set_aside) == ["code", "site"]
    assert identifiers(data) == {
        "code": [*codes, *map(str, counts), *[None] * 10],
        "site": [None] * 20 + ["north"] * 10,
    }


@pytest.mark.parametrize("cell, missing", [(np.nan, "raise"), (np.inf, "drop")])
def test_a_bad_cell_is_placed_in_its_file(cell, missing):
    x = X.copy()
    x[7, 2] = cell
    x[3, 0] = np.nan if missing == "drop" else 0
    np.save("x.npy", x)
    with pytest.raises(ValueError, match=r"x\.npy: Row 8, column 3"):
        PCA().fit(open_data("x.npy", missing=missing).load())


TABLES = {
    "x.csv": lambda path, frame: frame.to_csv(path, index=False),
    "x.xlsx": lambda path, frame: frame.to_excel(path, index=False, engine="xlsxwriter"),
    "x.parquet": lambda path, frame: frame.to_parquet(path),
    "vectors.parquet": lambda path, frame: ARRAYS["x.parquet"](path, frame.to_numpy()),
}


@pytest.mark.parametrize("path", ["x.csv", "x.xlsx", "x.parquet"])
def test_a_mask_of_a_table_s_columns(path):
    TABLES[path](path, FRAME.assign(site="north"))
    for mask in [True, False, True, False], [True, False, True, False, False]:
        assert_array_equal(values(open_data(path, columns=mask)), X[:, [0, 2]])
    with pytest.raises(ValueError, match="2 values, but there are 5 columns, and 4 to analyse"):
        open_data(path, columns=[True, True])
    with pytest.raises(ValueError, match="only True and False"):
        open_data(path, columns=[True, "a"])


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("path", TABLES)
def test_a_table_that_changes_raises(path, held, monkeypatch):
    if not held:
        monkeypatch.setattr("fastpca.sources.tables.table.HELD_BYTES", 0)
    TABLES[path](path, FRAME)
    data = open_data(path)
    TABLES[path](path, FRAME[:-5])
    with pytest.raises(ValueError, match=f"{path} has changed"):
        PCA(2).fit(data)
    batches = open_data(path).batches(size=200)
    next(batches)
    Path(path).write_bytes(Path(path).read_bytes()[:100])
    with pytest.raises(ValueError, match=f"{path} has changed"):
        list(batches)


@pytest.mark.parametrize("path", ["x.csv", "x.parquet", "vectors.parquet", "x.npy"])
def test_reading_keeps_to_the_memory_limit(path, monkeypatch):
    monkeypatch.setattr("fastpca.sources.tables.table.HELD_BYTES", 0)
    limit = 8_000_000
    x = np.random.default_rng(0).integers(0, 99, (150_000, 20), "i1")  # 24 MB as float64
    if path == "x.npy":
        np.save(path, x)
    else:
        TABLES[path](path, pd.DataFrame(x).add_prefix("v"))
    data = open_data(path, na=-1)
    before = pa.total_allocated_bytes()
    data.block_bytes = limit // 4
    tracemalloc.start()
    arrow_peak = max(pa.total_allocated_bytes() - before for _ in data.blocks())
    _, numpy_peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert arrow_peak + numpy_peak < limit


def test_vectors_that_take_few_bytes_in_their_file_are_not_kept(monkeypatch):
    monkeypatch.setattr("fastpca.sources.tables.parquet_files.HELD_BYTES", 1_000_000)
    x = np.zeros((2000, 500))
    x[::100, 7] = 1
    TABLES["vectors.parquet"]("vectors.parquet", pd.DataFrame(x))
    before = pa.total_allocated_bytes()
    data = open_data("vectors.parquet")
    assert sum(batch.values.sum() for batch in data.batches(size=400_000)) == 20
    assert pa.total_allocated_bytes() - before < x.nbytes / 8


@pytest.mark.parametrize("held_bytes", [0, 1 << 20])
def test_parquet_in_small_batches_keeps_its_range_index(held_bytes, monkeypatch):
    monkeypatch.setattr("fastpca.sources.tables.parquet_files.HELD_BYTES", held_bytes)
    x = np.random.default_rng(0).normal(size=(300, 2))
    pd.DataFrame(x, pd.RangeIndex(5, 605, 2, name="time"), ["a", "b"]).to_parquet("x.parquet")
    whole = Batch.join(list(open_data("x.parquet").batches(size=4000)))
    assert np.array_equal(whole.values, x)
    assert whole.identifiers["time"].to_pylist() == list(range(5, 605, 2))


def test_many_small_tables_are_not_all_kept(monkeypatch):
    FRAME.to_csv("x.csv")
    monkeypatch.setattr(
        "fastpca.sources.tables.table.HELD_TOTAL_BYTES", 3 * Path("x.csv").stat().st_size
    )
    assert open_data(["x.csv"] * 2).rows == 2 * len(FRAME)
    streamed = open_data(["x.csv"] * 4)
    assert streamed.rows is None
    assert PCA(1, backend="numpy").fit(streamed).n_samples_ == 4 * len(FRAME)


@pytest.mark.parametrize("columns, most_blocks", [(None, 8), ([0, 1, 2], 16)])
def test_blocks_grow_where_each_decodes_the_same_chunks(columns, most_blocks):
    x = np.random.default_rng(0).normal(size=(1600, 4))
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x, chunks=(1600, 1), compression="lzf")
    data = open_data("x.h5", columns=columns)
    data._parts[0]._stored.block_bytes = data.block_bytes = 320
    blocks = [block.values for block in data.placed(HOST).blocks()]
    assert len(blocks) <= most_blocks
    assert np.array_equal(np.concatenate(blocks), x[:, : data.columns])
