"""Files give the answer of an in-memory fit, and damaged ones name themselves."""

import h5py
import ml_dtypes
import numpy as np
import pytest
import scipy.sparse as sp
import zarr
from pyarrow import FixedSizeListArray, parquet, table
from safetensors.numpy import save_file

from fastpca import PCA, open_data
from tests.contract import SOLVERS, assert_contract, assert_scores, decaying, sparse_counts

X = decaying(3000, 12, "f4") + 100
X = X[np.argsort(X[:, 0])]  # so that no block is like the whole
COUNTS = sparse_counts(3000, 12, "f4")
GENES = [f"gene {i}" for i in range(12)]
SMALL = {"memory_limit": "100KB"}


def write_hdf5(path, x):
    with h5py.File(path, "w") as file:
        file.create_dataset("deep/x", data=x, chunks=(70, 4), compression="gzip")
        file["labels"] = np.arange(len(x))


def write_h5ad(path, x):
    with h5py.File(path, "w") as file:
        if sp.issparse(x):
            file.create_group("X").attrs.update(
                {"encoding-type": f"{x.format}_matrix", "shape": x.shape}
            )
            file["X"].update(data=x.data, indices=x.indices, indptr=x.indptr)
        else:
            file["X"] = x
        file["obsm/umap"] = X[:, :2]
        for axis, names in ("var", GENES), ("obs", [f"cell {i}" for i in range(x.shape[0])]):
            file[f"{axis}/_index"] = names
            file[axis].attrs["_index"] = "_index"


def write_parquet(path, x, **more):
    vectors = FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    parquet.write_table(
        table({"id": np.arange(len(x)), "vector": vectors, **more}), path, row_group_size=700
    )


FILES = {
    "x.npy": (np.save, X),
    "fortran.npy": (np.save, np.asfortranarray(X)),
    "big endian.npy": (np.save, X.astype(">f4")),
    "dense.npz": (lambda path, x: np.savez_compressed(path, x=x, y=x[0]), X),
    "fortran.npz": (np.savez, np.asfortranarray(X)),
    "csr.npz": (sp.save_npz, COUNTS),
    "csc.npz": (sp.save_npz, COUNTS.tocsc()),
    "coo.npz": (sp.save_npz, COUNTS.tocoo()),
    "x.h5": (write_hdf5, X),
    "dense.h5ad": (write_h5ad, X),
    "csr.h5ad": (write_h5ad, COUNTS),
    "csc.h5ad": (write_h5ad, COUNTS.tocsc()),
    "array.zarr": (lambda path, x: zarr.create_array(path, data=x, chunks=(500, 5)), X),
    "group.zarr": (lambda path, x: zarr.open_group(path).create_array("a/b", data=x), X),
    "x.safetensors": (lambda path, x: save_file({"w": x, "b": x[0]}, path), X),
    "bf16.safetensors": (
        lambda path, x: save_file({"w": x}, path),
        (X - 100).astype(ml_dtypes.bfloat16),
    ),
    "x.parquet": (write_parquet, X),
}


@pytest.mark.parametrize("name", FILES)
def test_formats(tmp_path, backend, name):
    write, x = FILES[name]
    write(tmp_path / name, x)
    pca = PCA(3, backend=backend, **SMALL)
    scores = pca.fit_transform(open_data(tmp_path / name))
    assert_contract(pca, x)
    assert_scores(pca, x, scores)
    assert pca.fit_report_.passes == 1


@pytest.mark.parametrize("solver", SOLVERS)
def test_every_solver_on_shards(tmp_path, solver):
    for index, part in enumerate(np.split(X[::10], [0, 1, 40, 50, 60, 70, 80, 90, 95, 99, 200])):
        np.save(tmp_path / f"part-{index}.npy", part.astype("f8") if index == 3 else part)
    pca = PCA(3, svd_solver=solver)
    scores = pca.fit_transform(open_data(tmp_path / "part-*.npy"))
    assert_contract(pca, X[::10].astype("f8"))
    assert_scores(pca, X[::10].astype("f8"), scores)


@pytest.mark.parametrize("limit, solver", [(None, "gram_eigh"), ("9MB", "lanczos")])
def test_wide_file(tmp_path, limit, solver):
    np.save(tmp_path / "x.npy", x := decaying(300, 3000))
    pca = PCA(2, memory_limit=limit).fit(open_data(tmp_path / "x.npy"))
    assert_contract(pca, x)
    assert pca.fit_report_.solver == solver


def test_names_of_cells_and_genes(tmp_path):
    write_h5ad(tmp_path / "x.h5ad", COUNTS)
    source = open_data(tmp_path / "x.h5ad")
    assert PCA(2).fit(source).feature_names_in_.tolist() == GENES
    assert source.row_names()[7] == "cell 7"
    assert open_data(tmp_path / "x.h5ad", key="obsm/umap").columns == 2


def test_several_arrays_are_listed(tmp_path):
    np.savez(tmp_path / "x.npz", train=X, test=X[:9])
    save_file({"train": X, "test": X[:9]}, tmp_path / "x.safetensors")
    write_parquet(tmp_path / "x.parquet", X, test=X[:, :2].tolist())
    for name in "x.npz", "x.safetensors", "x.parquet":
        with pytest.raises(ValueError, match=r"needs a key.*'test' \("):
            open_data(tmp_path / name)
        assert open_data(tmp_path / name, key="test").columns in (2, 12)


@pytest.mark.parametrize("name", [name for name in FILES if "zarr" not in name])
def test_truncated_file(tmp_path, name):
    write, x = FILES[name]
    write(path := tmp_path / name, x)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(ValueError, match=rf"{name}.*truncated" + ".*row 2989" * (name == "x.npy")):
        PCA(2).fit(open_data(path))


def test_bad_shards(tmp_path):
    bad = X.copy()
    bad[2717, 5] = np.nan
    for name, x in ("good", X), ("narrow", X[:, 1:]), ("bad", bad):
        np.save(tmp_path / name, x)
    with pytest.raises(ValueError, match=r"narrow\.npy has 11 columns"):
        open_data([tmp_path / "good.npy", tmp_path / "narrow.npy"])
    with pytest.raises(ValueError, match=r"bad\.npy contains NaN at row 2717, column 5"):
        PCA(2, **SMALL).fit(open_data([tmp_path / "good.npy", tmp_path / "bad.npy"]))
    with pytest.raises(FileNotFoundError, match="absent"):
        open_data(tmp_path / "absent*.npy")


def test_ragged_lists(tmp_path):
    parquet.write_table(table({"v": [[1.0, 2], [3, 4], [5], [6, 7, 8]]}), tmp_path / "x.parquet")
    with pytest.raises(ValueError, match=r"x\.parquet has 1 values at row 2"):
        PCA().fit(open_data(tmp_path / "x.parquet"))


def test_open_arrays_in_and_out(tmp_path):
    np.save(tmp_path / "x.npy", X)
    expected = PCA(2).fit_transform(X)
    with h5py.File(tmp_path / "in.h5", "w") as given, h5py.File(tmp_path / "out.h5", "w") as taken:
        inputs = (
            X,
            np.load(tmp_path / "x.npy", "r"),
            given.create_dataset("x", data=X),
            zarr.array(X),
        )
        mapped = np.lib.format.open_memmap(tmp_path / "out.npy", "w+", "f8", expected.shape)
        for x in inputs:
            for out in (
                mapped,
                taken.require_dataset("y", expected.shape, "f4"),
                zarr.zeros(expected.shape),
            ):
                out[:] = 0
                assert PCA(2, **SMALL).fit(x).transform(x, out=out) is out
                np.testing.assert_allclose(out[:], expected, atol=1e-4)


def test_out_is_checked(tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    pca, x = PCA().fit(X), X.copy()
    for data, out, message in [
        (X, np.empty(X.shape, int), "floats"),
        (X, np.empty((3000, 2)), "shape"),
        (iter([X]), np.empty((3001, 12)), "3001 rows"),
        (x, x[::-1], "shares memory"),
        (open_data(path), np.load(path, "r+"), "a file"),
        (np.load(path, "r"), np.load(path, "r+"), "a file"),
    ]:
        with pytest.raises(ValueError, match=message):
            pca.transform(data, out=out)
    assert np.array_equal(np.load(path), X)
