"""Fits of files, beside reading each whole with its own library, and then scikit-learn."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp
import zarr
from pyarrow import FixedSizeListArray, parquet, table
from safetensors.numpy import load_file, save_file
from sklearn.decomposition import PCA as SklearnPCA

from fastpca import PCA, open_data

from .. import workloads
from .pairs import Case, Pair


def pairs(case: Case) -> Iterator[Pair]:
    x = case.x
    k = case.k

    def write_hdf5(path: Path) -> None:
        with h5py.File(path, "w") as file:
            file["x"] = x

    def write_sparse(path: Path) -> None:
        sp.save_npz(path, workloads.counts(*x.shape, "float32", density=0.1))

    def fit_opened(path: Path) -> None:
        PCA(k).fit(open_data(path))

    def fit_read(read: Callable[[Path], Any], path: Path) -> None:
        SklearnPCA(k).fit(read(path))

    frame = pl.DataFrame(x)
    vectors = table({"x": FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])})
    formats = {  # how to write each, and how to read it
        "x.npy": (lambda path: np.save(path, x), np.load),
        "sparse.npz": (write_sparse, sp.load_npz),
        "x.h5": (write_hdf5, lambda path: h5py.File(path)["x"][:]),
        "x.zarr": (lambda path: zarr.create_array(path, data=x), lambda path: zarr.open(path)[:]),
        "x.safetensors": (partial(save_file, {"x": x}), lambda path: load_file(path)["x"]),
        "lists.parquet": (
            partial(parquet.write_table, vectors),
            lambda path: pl.read_parquet(path)["x"].to_numpy(),
        ),
        "columns.parquet": (frame.write_parquet, pd.read_parquet),
        "x.csv": (frame.write_csv, pd.read_csv),
    }
    with tempfile.TemporaryDirectory() as folder:
        for name, (write, read) in formats.items():
            path = Path(folder, name)
            yield Pair(
                f"open_data, {name}",
                ours=partial(fit_opened, path),
                theirs=partial(fit_read, read, path),
                prepare=partial(write, path),
            )
