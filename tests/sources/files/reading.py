"""Files of each format, and all that a dataset holds."""

import h5py
import numpy as np
import pandas as pd
import zarr
from safetensors.numpy import save_file
from scipy import sparse

from fastpca import Batch


def write_hdf5(path, x):
    with h5py.File(path, "w") as file:
        file["x"] = x


ARRAYS = {
    "x.npy": np.save,
    "dense.npz": np.savez,
    "csr.npz": lambda path, x: sparse.save_npz(path, sparse.csr_array(x)),
    "x.h5": write_hdf5,
    "x.zarr": lambda path, x: zarr.create_array(path, data=x),
    "x.safetensors": lambda path, x: save_file({"x": x}, path),
    "x.parquet": lambda path, x: pd.DataFrame({"vector": list(x)}).to_parquet(path),
}


def values(data):
    return data.whole().dense().values


def identifiers(data):
    whole = Batch.join(list(data.batches(size=200)))
    return {name: cells.to_pylist() for name, cells in whole.identifiers.items()}
