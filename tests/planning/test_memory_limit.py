"""`memory_limit` bounds every call on every kind of input, beyond the result itself."""

import tracemalloc
from functools import cache
from zipfile import ZipExtFile

import dask
import dask.array as da
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from fastpca import PCA, IncrementalPCA, open_data
from fastpca.blocks import sparse, sparse_batches, unconverted
from fastpca.fitting import one_pass
from fastpca.model import filling
from fastpca.planning import mapping
from fastpca.sources import stream
from fastpca.sources.files import raw
from fastpca_kernels.cpu.sparse import division

# Everything is a sixteenth of life size, so that the tests are quick: the sizes that count as
# scratch too. A copy of the data in float64 is twice what is allowed, and so are all its scores.
SHRINK = 16
LIMIT = 4 << 20
SCRATCH = (64 << 20) // SHRINK
N, D, K = 64_000, 32, 30
X = np.random.default_rng(0).integers(1, 100, (N, D), "i1")


@pytest.fixture(autouse=True)
def shrunk(monkeypatch):
    for owner, name in [
        (unconverted, "LARGE"),
        (sparse_batches, "SCANNED_VALUES"),
        (mapping, "FEWEST_BYTES"),
        (one_pass, "BUFFER_BYTES"),
        (raw, "READ_BYTES"),
        (sparse, "CHECKED_CELLS"),
        (division, "SLAB_ENTRIES"),
        (stream, "JOINED_BYTES"),
        (ZipExtFile, "MAX_SEEK_READ"),
    ]:
        monkeypatch.setattr(owner, name, getattr(owner, name) // SHRINK)
    with dask.config.set(scheduler="synchronous"):
        yield


def unsorted(x):
    x = sp.csr_array(x[:, ::-1])
    x.indices = x.shape[1] - 1 - x.indices
    return x


def mixed_frame(x):
    return pd.DataFrame(x).astype({0: "i4", 1: "f4"})


def saved(name, save):
    def source(x, folder):
        save(folder / name, x)
        return open_data(folder / name)

    return source


def save_packed(path, x):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=x.astype("i1")).attrs["scale_factor"] = 0.5


IN_MEMORY = {
    "array": np.asarray,
    "big-endian": lambda x: x.astype(">f8"),
    "longdouble": lambda x: x.astype(np.longdouble),
    "objects": lambda x: x.astype("i1").astype(object),
    "list of rows": list,
    "mixed frame": mixed_frame,
    "nullable frame": lambda x: pd.DataFrame(x.astype("i1")).astype("Int8").astype({0: "Float64"}),
    "Polars": lambda x: pl.from_numpy(x).cast({"column_0": pl.Int32}),
    "Arrow": lambda x: pa.table(pd.DataFrame(x).add_prefix("c")),
    "CSR": sp.csr_array,
    "unsorted CSR": unsorted,
    "CSC": sp.csc_array,
    "COO": sp.coo_array,
    "small batches": lambda x: lambda: iter(np.split(x, 100)),
    "one big-endian batch": lambda x: [x.astype(">f8")].__iter__,
    "Dask": lambda x: da.from_array(x, (4000, -1)),
    "Dask by columns": lambda x: da.from_array(x, (4000, 8)),
}
FILES = {
    ".npy": saved("x.npy", np.save),
    "Fortran .npz": saved("x.npz", lambda path, x: np.savez(path, np.asfortranarray(x))),
    "packed .h5": saved("x.h5", save_packed),
    "CSR .npz": saved("x.npz", lambda path, x: sp.save_npz(path, sp.csr_array(x), False)),
    "CSC .npz": saved("x.npz", lambda path, x: sp.save_npz(path, sp.csc_array(x), False)),
    "COO .npz": saved("x.npz", lambda path, x: sp.save_npz(path, sp.coo_array(x), False)),
}


@pytest.fixture(scope="module", params=[*IN_MEMORY, *FILES])
def data(request, tmp_path_factory):
    x = X.astype(float)
    if request.param in IN_MEMORY:
        return IN_MEMORY[request.param](x)
    return FILES[request.param](x, tmp_path_factory.mktemp("limit"))


@cache
def fitted(k, **options):
    return PCA(k, memory_limit=LIMIT, n_threads=1, **options).fit(X[:500])


def row_norms(rows):
    return np.linalg.norm(rows.values(), axis=1, keepdims=True)


CALLS = {
    "fit": lambda x, _, **more: PCA(3, memory_limit=LIMIT, n_threads=1, **more).fit(x),
    "partial_fit": lambda x, _: IncrementalPCA(3, memory_limit=LIMIT, n_threads=1).partial_fit(x),
    "transform": lambda x, _, **more: fitted(K, **more).transform(x),
    "transform to out": lambda x, out, **more: fitted(K, **more).transform(x, out=out).shape,
    "inverse_transform": lambda x, _: fitted(D).inverse_transform(x),
    "denoise": lambda x, _, **more: fitted(K, **more).denoise(x),
    "score_samples": lambda x, _, **more: fitted(K, **more).score_samples(x),
    "map_rows": lambda x, _, **more: fitted(K, **more).map_rows(row_norms, x, width=1),
}


def working_memory(call, data, **options):
    """The peak, less the result. A lazy result is reduced, as Dask would copy it to join it."""
    out = np.empty((N, K))
    tracemalloc.start()
    try:
        result = call(data, out, **options)
        if isinstance(result, da.Array):
            result = result.sum().compute()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    return peak - getattr(result, "nbytes", 0)


def assert_within_the_limit(call, data, **options):
    allowed = LIMIT + SCRATCH
    if working_memory(call, data, **options) > allowed:  # it may have imported or compiled
        assert working_memory(call, data, **options) <= allowed


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("call", CALLS)
def test_every_call_on_every_input(call, data):
    assert_within_the_limit(CALLS[call], data)


def with_gaps(kind):
    """A quarter of the rows have one of two patterns of gaps, so that EM is quick."""
    mask = np.zeros(X.shape, bool)
    mask[::8, 3] = mask[1::8, 5:7] = True
    return np.ma.array(X, mask=mask) if kind == "masked" else np.where(mask, np.nan, X)


@pytest.mark.parametrize("call", ["transform", "transform to out", "denoise", "score_samples"])
@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("kind", ["masked", "NaN"])
def test_applying_a_model_to_gaps(call, missing, kind):
    assert_within_the_limit(CALLS[call], with_gaps(kind), missing=missing)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("missing", ["mean", "em"])
@pytest.mark.parametrize("kind", ["masked", "NaN"])
def test_fitting_with_gaps(missing, kind):
    assert_within_the_limit(CALLS["fit"], with_gaps(kind), missing=missing, max_iter=2)


def test_the_result_of_rows_with_gaps_is_held_once(monkeypatch):
    monkeypatch.setattr(filling, "FILLED_CELLS", filling.FILLED_CELLS // SHRINK**2)
    x = np.where(X == 1, np.nan, X)
    pca = PCA(3, missing="mean", backend="numpy").fit(x[:500])
    tracemalloc.start()
    pca.denoise(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes + SCRATCH


def test_a_dense_array_is_not_converted_whole_by_default(monkeypatch):
    monkeypatch.setattr(stream, "ENOUGH_ROWS", N // SHRINK)
    monkeypatch.setattr(stream, "ENOUGH_BYTES", 1 << 20)
    assert_within_the_limit(lambda x, _: PCA(3, n_threads=1).fit(x), X.astype(">f8"))


@pytest.mark.parametrize("convert", [lambda x: x.astype(">f8"), sp.csc_array, mixed_frame])
def test_wide_data_that_fits_takes_the_gram_route(convert):
    wide = X.reshape(512, -1)
    assert PCA(500).fit(convert(wide)).fit_report_.solver == "gram_eigh"
