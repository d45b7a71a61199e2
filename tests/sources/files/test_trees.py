"""HDF5 files and Zarr stores are read as xarray and anndata would show them."""

import base64
import struct

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import zarr

from fastpca import PCA, open_data
from tests.blocks.shown import GAPPY, GAPS, X, assert_read_as

CELLS = [f"cell {i}" for i in range(len(X))]
GENES = list("abcd")
PACKED = {
    "scaled": (
        np.where(GAPS, -32767, X).astype("i2"),
        {"_FillValue": -32767, "scale_factor": 0.25, "add_offset": 285.0},
        GAPPY / 4 + 285,
    ),
    "attributes as arrays": (
        np.where(GAPS, np.where(X > 0, 99, -99), X).astype(">i4"),
        {"missing_value": [99, -99], "scale_factor": [2.0]},
        GAPPY * 2,
    ),
    "floats": (np.where(GAPS, 1e20, X), {"_FillValue": 1e20}, GAPPY),
    "unsigned": (
        np.where(GAPS, 255, X + 150).astype("u1").view("i1"),
        {"_FillValue": -1, "_Unsigned": "true"},
        GAPPY + 150,
    ),
}


@pytest.mark.parametrize("case", PACKED)
def test_fill_values_and_packing(tmp_path, case):
    stored, attributes, expected = PACKED[case]
    with h5py.File(tmp_path / "x.nc", "w") as file:
        file.create_dataset("x", data=stored).attrs.update(attributes)
        assert_read_as(file["x"], expected)
    array = zarr.create_array(tmp_path / "x.zarr", data=stored, attributes=attributes)
    for data in array, open_data(tmp_path / "x.nc"), open_data(tmp_path / "x.zarr"):
        assert_read_as(data, expected)


@pytest.mark.parametrize(
    ("dtype", "fill_value"),
    [("f4", 9.96921e36), ("f8", 9.969209968386869e36), (">i2", -32767), ("i8", 2 - 2**63)],
)
def test_netcdfs_own_fill_values(tmp_path, dtype, fill_value):
    stored = X.astype(dtype)
    stored[GAPS] = fill_value
    with h5py.File(tmp_path / "x.nc", "w") as file:
        file.create_dataset("x", data=stored).attrs["_Netcdf4Coordinates"] = [0, 1]
        file.create_dataset("plain", data=stored)
    assert_read_as(open_data(tmp_path / "x.nc", key="x"), GAPPY, "f4" if dtype == "f4" else "f8")
    assert (
        next(open_data(tmp_path / "x.nc", key="plain").batches()).values[GAPS][0] == stored[GAPS][0]
    )


def test_long_integers_with_a_fill_value_keep_their_digits(tmp_path):
    with h5py.File(tmp_path / "x.nc", "w") as file:
        file.create_dataset("x", data=X.astype("i8") + 2**60).attrs["_FillValue"] = -1
    pca = PCA(2).fit(open_data(tmp_path / "x.nc"))
    np.testing.assert_allclose(pca.explained_variance_, PCA(2).fit(X).explained_variance_)


def test_fill_values_as_xarray_keeps_them_in_zarr(tmp_path):
    stored = np.where(GAPS, 1e20, X).astype("f4")
    encoded = base64.b64encode(struct.pack("<d", 1e20)).decode()
    assert_read_as(zarr.array(stored, attributes={"_FillValue": encoded}), GAPPY, "f4")
    older = zarr.array(stored, zarr_format=2, fill_value=1e20)
    older.attrs["_ARRAY_DIMENSIONS"] = ["time", "place"]
    assert_read_as(older, GAPPY, "f4")
    assert_read_as(zarr.array(X, zarr_format=2, fill_value=X[0, 0]), X)  # not xarray's


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["x.h5ad", "x.zarr"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix, sp.csc_matrix])
@pytest.mark.parametrize("index", [object, "category", "string"])
def test_what_anndata_writes(tmp_path, name, form, index):
    anndata = pytest.importorskip("anndata")
    data = anndata.AnnData(form(X), layers={"twice": form(2 * X)}, obsm={"X_pca": X[:, ::-1]})
    data.obs.index = pd.Index(CELLS, dtype=index, name="barcode")
    data.var.index = pd.Index(GENES, dtype=index)
    data.raw = data.copy()
    data.uns = {"log1p": {"base": None}, "text": "x", "table": pd.DataFrame({"a": [1]})}
    with anndata.settings.override(allow_write_nullable_strings=True):
        (data.write_zarr if name == "x.zarr" else data.write_h5ad)(tmp_path / name)
    for key, expected, genes in [
        (None, X, GENES),
        ("/layers/twice", 2 * X, GENES),
        ("raw/X", X, GENES),
        ("obsm/X_pca", X[:, ::-1], None),
    ]:
        source = open_data(tmp_path / name, key)
        assert_read_as(source, expected)
        assert source.names == genes
        assert source.row_names() == CELLS
    with pytest.raises(ValueError, match=r"no array 'counts'. It holds 'X' \(120, 4\)"):
        open_data(tmp_path / name, "counts")


def test_the_layout_before_anndata_0_7(tmp_path):
    x = sp.csr_array(X)
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        group = file.create_group("X")
        group.attrs.update(h5sparse_format=np.bytes_("csr"), h5sparse_shape=x.shape)
        group.update(data=x.data, indices=x.indices, indptr=x.indptr)
        file["obs"] = np.array([(cell,) for cell in CELLS], [("index", "S10")])
        file["var"] = np.array([(gene,) for gene in GENES], [("index", "S10")])
    source = open_data(tmp_path / "x.h5ad")
    assert_read_as(source, X)
    assert source.names == GENES
    assert source.row_names() == CELLS


def test_links_and_shapeless_arrays_beside_the_matrix(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["group/x"] = X
        file["group/loop"] = file["group"]
        file["nowhere"] = h5py.ExternalLink("absent.h5", "x")
        file["none"] = h5py.Empty("f4")
        file["type"] = np.dtype("f4")
    assert_read_as(open_data(tmp_path / "x.h5"), X)


def test_sound_files_are_not_called_damaged(tmp_path):
    np.save(tmp_path / "objects.npy", X.astype(object))
    np.savez(tmp_path / "cube.npz", np.ones((4, 3, 2)))
    (tmp_path / "classic.nc").write_bytes(b"CDF\x01" + bytes(28))
    (tmp_path / "folder.npy").mkdir()
    (tmp_path / "plain.zarr").mkdir()
    with h5py.File(tmp_path / "plugin.h5", "w") as file:
        x = file.create_dataset(
            "x", X.shape, "f8", chunks=X.shape, compression=32001, allow_unknown_filter=True
        )
        x.id.write_direct_chunk((0, 0), X.tobytes())
    for name, cause in {
        "objects.npy": "pickled",
        "cube.npz": "activations",
        "classic.nc": "classic NetCDF",
        "folder.npy": "directory",
        "plain.zarr": "not a Zarr folder",
        "plugin.h5": "hdf5plugin",
    }.items():
        with pytest.raises(ValueError, match=cause) as caught:
            PCA(2).fit(open_data(tmp_path / name))
        assert "or damaged" not in str(caught.value)
