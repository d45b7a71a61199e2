"""`out` never overwrites the input, and is ordered against its owner's stream."""

import sys
import threading
from contextlib import nullcontext
from types import SimpleNamespace

import dask
import dask.array as da
import h5py
import numpy as np
import pytest
import zarr

from fastpca import PCA
from fastpca.blocks import unconverted
from tests.contract import decaying

X = decaying(200, 6)
FITTED = PCA().fit(X)


def assert_refused(data, out):
    with pytest.raises(ValueError, match="shares memory or a file"):
        FITTED.transform(data, out=out)
    assert np.array_equal(out[:], X)


def lazily(read):
    return da.from_delayed(dask.delayed(read)(), X.shape, X.dtype)


@pytest.mark.parametrize("inline", [False, True])
def test_dask_over_the_same_zarr_array(tmp_path, inline):
    out = zarr.create_array(tmp_path / "x.zarr", data=X, chunks=(50, 6))
    assert_refused(da.from_zarr(tmp_path / "x.zarr", inline_array=inline)[::-1] * 2, out)
    assert_refused(da.from_zarr(str(tmp_path / "x.zarr"), inline_array=inline), out)
    in_memory = zarr.array(X)
    assert_refused(da.from_zarr(in_memory, inline_array=inline), in_memory)
    assert_refused(in_memory, in_memory)


def test_dask_over_the_same_hdf5_file(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        out = file.create_dataset("x", data=X)
        assert_refused(da.from_array(file["x"], (50, 3), lock=threading.Lock()), out)
        assert_refused(lazily(lambda: out[:]), out)


def test_dask_over_the_same_memmap(tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    out = np.load(path, "r+")
    other_map = np.load(path, "r")
    assert_refused(lazily(lambda: other_map), out)
    assert_refused(da.from_delayed(dask.delayed(np.load)(str(path), "r"), X.shape, X.dtype), out)


class OnDisk:
    """As a variable of a file that xarray has opened without Dask."""

    def __init__(self, array):
        self.array = array
        self.shape = array.shape

    def __array__(self, dtype=None, copy=None):
        return self.array[:]


def test_an_array_protocol_over_the_same_store(tmp_path):
    out = zarr.create_array(tmp_path / "x.zarr", data=X)
    assert_refused(OnDisk(zarr.open(tmp_path / "x.zarr")), out)


def test_batches_and_converted_rows_over_the_same_memory(monkeypatch):
    x = X.copy()
    assert_refused(iter(np.split(x[::-1], 4)), x)
    monkeypatch.setattr(unconverted, "LARGE", 1)
    assert_refused(np.ma.masked_greater(x, 3, copy=False), x)


def test_another_array_of_the_same_zarr_group(tmp_path):
    group = zarr.open_group(tmp_path / "group.zarr")
    x = group.create_array("x", data=X, chunks=(50, 6))
    out = group.create_array("scores", shape=X.shape, dtype="f8")
    FITTED.transform(da.from_zarr(x), out=out)
    np.testing.assert_allclose(out[:], FITTED.transform(X), atol=1e-12)


def test_a_gpu_tensor_is_written_between_its_librarys_work(monkeypatch):
    """On a mock of CuPy, so this shows the order of the calls and is no GPU result."""
    calls = []
    written = np.empty(X.shape)

    class DeviceArray:
        device = nullcontext()

        def __setitem__(self, span, values):
            calls.append("write")
            written[span] = values

    class Tensor:
        shape = X.shape
        dtype = "float64"
        __cuda_array_interface__ = "which names no stream"

        def __dlpack_device__(self):
            return 2, 0

    def from_dlpack(tensor):
        calls.append("wait for the tensor's stream")
        return DeviceArray()

    stream = SimpleNamespace(synchronize=lambda: calls.append("wait for CuPy's stream"))
    cupy = SimpleNamespace(
        ndarray=DeviceArray,
        asarray=np.asarray,
        from_dlpack=from_dlpack,
        cuda=SimpleNamespace(get_current_stream=lambda: stream),
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    FITTED.transform(X, out=Tensor())
    assert calls[-3:] == ["wait for the tensor's stream", "write", "wait for CuPy's stream"]
    assert np.array_equal(written, FITTED.transform(X))
