"""Files with a sample in each column."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastpca import PCA, Batch, open_data
from fastpca.blocks.join import side_by_side

from .reading import ARRAYS, identifiers, values

X = np.random.default_rng(0).normal(size=(7, 30)).round(3)
SAMPLES = [f"s{index}" for index in range(7)]
GENES = [f"g{index}" for index in range(30)]
STORED = pd.DataFrame(X.T, pd.Index(GENES, name="gene"), SAMPLES)
TABLES = {
    "x.csv": STORED.to_csv,
    "x.tsv": lambda path: STORED.to_csv(path, sep="\t", index_label=False),  # as R writes it
    "x.xlsx": lambda path: STORED.to_excel(path, engine="xlsxwriter"),
    "table.parquet": STORED.to_parquet,
    "x.h5ad": lambda path: pytest.importorskip("anndata").AnnData(STORED).write_h5ad(path),
}
OTHER_ARRAYS = {
    "fortran.npy": lambda path, x: np.save(path, np.asfortranarray(x)),
    "csc.npz": lambda path, x: sparse.save_npz(path, sparse.csc_array(x)),
    "coo.npz": lambda path, x: sparse.save_npz(path, sparse.coo_array(x)),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_holds(data, expected):
    """Whichever way it is read."""
    data.block_bytes = 600
    assert data.shape == expected.shape
    assert_array_equal(values(data), expected)
    rows = Batch.join(list(data.batches(size=1000)))
    assert_array_equal(rows.block.dense().values, expected)
    assert_array_equal(rows.numbers, np.arange(len(expected)) + 1)
    if data.by_columns:
        blocks = list(data.column_blocks())
        assert len(blocks) > 1
        assert_array_equal(side_by_side(blocks).dense().values, expected)


@pytest.mark.parametrize("path", ARRAYS | OTHER_ARRAYS)
def test_an_array(path):
    stored = X.T.copy()
    stored[4, 2] = -1
    (ARRAYS | OTHER_ARRAYS)[path](path, stored)
    assert_holds(open_data(path, transpose=True), stored.T)
    chosen = open_data(path, transpose=True, columns=[29, "x3:x5"], exclude="x3", na=-1)
    assert_holds(chosen, np.where(stored == -1, np.nan, stored).T[:, [29, 4, 5]])
    assert chosen.names == ["x29", "x4", "x5"]
    with pytest.raises(ValueError, match="Sample 3, variable 5 "):
        open_data(path, transpose=True, na=-1, missing="raise").load()
    complete = open_data(path, transpose=True, na=-1, missing="drop")
    assert_array_equal(values(complete), np.delete(X, 2, axis=0))


@pytest.mark.parametrize("path", TABLES)
def test_a_table_names_its_samples_and_variables(path):
    TABLES[path](path)
    data = open_data(path, transpose=True)
    assert_holds(data, X)
    assert (data.names, data.row_names(), data.by_columns) == (GENES, SAMPLES, True)
    assert identifiers(data) == {data.name_column: SAMPLES}
    assert_holds(open_data(path, transpose=True, match=["G20", "g1"]), X[:, [20, 1]])
    assert_holds(open_data(path, transpose=True, columns=X[0] > 0), X[:, X[0] > 0])


def test_exclude_names_rows_or_columns():
    STORED.assign(start=np.arange(30) * 7 % 11, end=12.5, strand="+").to_csv("x.csv")
    data = open_data("x.csv", transpose=True, exclude=["start:end", "g0:g9", "s0"])
    assert_holds(data, X[1:, 10:])
    assert data.set_aside == {
        "gene": "names the variables",
        "strand": "text",
        **dict.fromkeys(["s0", "start", "end", *GENES[:10]], "excluded"),
    }
    with pytest.raises(ValueError, match="no column 'g99'"):
        open_data("x.csv", transpose=True, exclude="g99")
    STORED.rename(index={"g3": "s1"}).to_csv("x.csv")
    with pytest.raises(ValueError, match="both a row and a column 's1'"):
        open_data("x.csv", transpose=True, exclude="s1")


def test_a_missing_cell_is_named():
    STORED.replace(X[2, 4], np.nan).to_csv("x.csv")
    with pytest.raises(ValueError, match="Sample 's2', variable 'g4' is missing"):
        open_data("x.csv", transpose=True, missing="raise").load()


def test_a_row_labels_the_samples():
    heading, *lines = STORED.to_csv().splitlines()
    groups = ["ill", "well"] * 3 + ["ill"]
    Path("x.csv").write_text("\n".join([heading, ",".join(["Group", *groups]), *lines]))
    data = open_data("x.csv", transpose=True, label="group", exclude="s0")
    assert_holds(data, X[1:])
    assert data.label_column == "Group"
    assert identifiers(data) == {"sample": SAMPLES[1:], "Group": groups[1:]}
    with pytest.raises(ValueError, match="None of the first rows starts with 'kind'"):
        open_data("x.csv", transpose=True, label="kind")


def test_numbers_that_may_name_the_samples():
    counts = (100 * abs(STORED)).astype(int).set_axis([104, 22, 187, 31, 90, 12, 77], axis=1)
    counts.to_csv("x.csv")
    with pytest.raises(ValueError, match="--header or --no-header"):
        open_data("x.csv", transpose=True)
    assert open_data("x.csv", transpose=True, header=True).row_names()[:2] == ["104", "22"]


def test_several_files_hold_successive_samples():
    STORED[SAMPLES[:3]].to_csv("1.csv")
    STORED[SAMPLES[3:]][::-1].to_parquet("2.parquet")
    data = open_data(["1.csv", "2.parquet"], transpose=True)
    assert (data.names, data.row_names()) == (GENES, SAMPLES)
    assert_array_equal(values(data), X)


def test_long_integers_keep_their_digits():
    small = (10 * X).astype(int)
    pd.DataFrame(small.T + 2**60, GENES, SAMPLES).to_csv("x.csv")
    pca = PCA(2).fit(open_data("x.csv", transpose=True, include=SAMPLES))
    assert_allclose(pca.explained_variance_, PCA(2).fit(small).explained_variance_)
