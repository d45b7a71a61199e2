"""Each format that `open_data` takes: how to write a matrix in it, and how users read it whole."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp
import zarr
from bed_reader import open_bed, to_bed
from pyarrow import parquet
from safetensors.numpy import load_file, save_file

from . import workloads

DENSITY = 0.1
SHARDS = 8
PACKED_LARGEST = 30_000  # of the int16 in a NetCDF variable
PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")


class Format(NamedTuple):
    write: Callable[[Path, np.ndarray], Any]
    read: Callable[[Path], Any]
    most_cells: float = np.inf  # beyond which writing or reading it takes many seconds
    transpose: bool = False


def _counts(x: np.ndarray) -> Any:
    return workloads.counts(*x.shape, "float32", density=DENSITY)


def _genotypes(x: np.ndarray) -> np.ndarray:
    return np.digitize(x, np.quantile(x[:100], [0.5, 0.9])).astype(np.int8)


def _write_hdf5(path: Path, x: np.ndarray, **attributes: float) -> None:
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x).attrs.update(attributes)


def _read_hdf5(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["x"][:]


def _write_netcdf(path: Path, x: np.ndarray) -> None:
    scale = abs(x).max() / PACKED_LARGEST
    _write_hdf5(path, (x / scale).astype(np.int16), scale_factor=scale, _FillValue=-32767)


def _read_netcdf(path: Path) -> np.ndarray:
    """As xarray decodes a variable."""
    with h5py.File(path) as file:
        variable = file["x"]
        stored = variable[:]
        values = stored * np.float64(variable.attrs["scale_factor"])
        values[stored == variable.attrs["_FillValue"]] = np.nan
        return values


def _write_lists(path: Path, x: np.ndarray) -> None:
    vectors = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
    parquet.write_table(pa.table({"x": vectors}), path)


def _write_folder(path: Path, x: np.ndarray) -> None:
    path.mkdir()
    for index, rows in enumerate(np.array_split(x, SHARDS)):
        pl.DataFrame(rows).write_parquet(path / f"part-{index}.parquet")


def _write_aligned(path: Path, x: np.ndarray) -> None:
    np.savetxt(path, x, "%12.5f")


def _write_raw(path: Path, x: np.ndarray) -> None:
    samples = pl.Series([f"s{index}" for index in range(len(x))])
    pedigree = pl.DataFrame(dict(zip(PEDIGREE, [samples, samples, 0, 0, 1, -9], strict=True)))
    pedigree.hstack(pl.DataFrame(_genotypes(x))).write_csv(path, separator=" ")


def _write_transposed(path: Path, x: np.ndarray) -> None:
    genes = pl.DataFrame({"gene": [f"g{index}" for index in range(len(x))]})
    genes.hstack(pl.DataFrame(x)).write_csv(path, separator="\t")


FORMATS = {
    "x.npy": Format(np.save, np.load),
    "dense.npz": Format(np.savez, lambda path: np.load(path)["arr_0"]),
    "sparse.npz": Format(lambda path, x: sp.save_npz(path, _counts(x)), sp.load_npz),
    "x.h5": Format(_write_hdf5, _read_hdf5),
    "sparse.h5ad": Format(
        lambda path, x: anndata.AnnData(_counts(x)).write_h5ad(path),
        lambda path: anndata.read_h5ad(path).X,
    ),
    "packed.nc": Format(_write_netcdf, _read_netcdf),
    "x.zarr": Format(lambda path, x: zarr.create_array(path, data=x), lambda x: zarr.open(x)[:]),
    "x.safetensors": Format(
        lambda path, x: save_file({"x": x}, path), lambda path: load_file(path)["x"]
    ),
    "x.bed": Format(lambda path, x: to_bed(path, _genotypes(x)), lambda x: open_bed(x).read()),
    "lists.parquet": Format(_write_lists, lambda path: pl.read_parquet(path)["x"].to_numpy()),
    "columns.parquet": Format(lambda path, x: pl.DataFrame(x).write_parquet(path), pd.read_parquet),
    "folder": Format(_write_folder, pd.read_parquet),
    "x.csv": Format(lambda path, x: pl.DataFrame(x).write_csv(path), pd.read_csv, most_cells=1e7),
    "x.csv.gz": Format(
        lambda path, x: pl.DataFrame(x).write_csv(path, compression="gzip", compression_level=1),
        pd.read_csv,
        most_cells=4e6,
    ),
    "aligned.txt": Format(
        _write_aligned, partial(pd.read_csv, sep=r"\s+", header=None), most_cells=4e6
    ),
    "x.raw": Format(
        _write_raw, lambda path: pd.read_csv(path, sep=" ").iloc[:, len(PEDIGREE) :], most_cells=1e7
    ),
    "transposed.tsv": Format(
        _write_transposed,
        lambda path: pd.read_csv(path, sep="\t", index_col=0).T,
        most_cells=4e6,
        transpose=True,
    ),
    "x.xlsx": Format(
        lambda path, x: pl.DataFrame(x).write_excel(path),
        partial(pd.read_excel, engine="calamine"),
        most_cells=5e5,
    ),
}
