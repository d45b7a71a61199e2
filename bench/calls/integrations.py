"""`integrations`, beside each field's own tool. A row is left out if that is not installed."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from fastpca import integrations

from .pairs import Case, Pair

LATITUDES = 10  # it divides each case's columns
MAX_VALUE = 10  # as in scanpy's tutorials
SCALED_CELLS = 20_000  # at most: scanpy makes them dense


def pairs(case: Case) -> Iterator[Pair]:
    for peer, group in ("scanpy", _scanpy), ("eofs", _xarray), ("onnxruntime", _onnx):
        if find_spec(peer):
            yield from group(case)
        else:
            print(f"{peer} is not installed, so its rows are left out.", file=sys.stderr)


def _scanpy(case: Case) -> Iterator[Pair]:
    import scanpy
    from anndata import AnnData

    k = case.k
    cells = AnnData(case.counts.astype(np.float32))
    yield Pair(
        "scanpy.pca",
        ours=partial(integrations.scanpy.pca, cells, k),
        theirs=partial(scanpy.pp.pca, cells, k),
    )
    fewer = cells[:SCALED_CELLS].copy()
    yield Pair(
        "scanpy.pca, scaled",
        ours=partial(integrations.scanpy.pca, fewer, k, scale=True, max_value=MAX_VALUE),
        theirs=lambda: scanpy.pp.pca(scanpy.pp.scale(fewer, max_value=MAX_VALUE, copy=True), k),
    )


def _xarray(case: Case) -> Iterator[Pair]:
    import xarray as xr
    from eofs.xarray import Eof

    times = np.arange(len(case.x)).astype("datetime64[h]").astype("datetime64[ns]")
    field = xr.DataArray(
        case.x.reshape(len(times), LATITUDES, -1),
        dims=["time", "lat", "lon"],
        coords={"time": times, "lat": np.linspace(-80, 80, LATITUDES)},
    )

    def eofs() -> tuple[Any, Any]:
        solver = Eof(field, weights=np.sqrt(np.cos(np.deg2rad(field.lat.values)))[:, None])
        return solver.eofs(neofs=case.k), solver.pcs(npcs=case.k)

    ours = partial(integrations.xarray.eof, field, case.k, weights="coslat")
    yield Pair("xarray.eof", ours=ours, theirs=eofs)


def _onnx(case: Case) -> Iterator[Pair]:
    """Beside skl2onnx's own converter, of scikit-learn's PCA."""
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx

    integrations.onnx.register()
    ours, theirs = (partial(to_onnx, pca, case.x[:1]) for pca in (case.pca, case.peer))
    yield Pair("onnx, export", ours=ours, theirs=theirs)

    def running(graph: Any) -> Any:
        return partial(InferenceSession(graph.SerializeToString()).run, None, {"X": case.x})

    yield Pair("onnx, run", ours=running(ours()), theirs=running(theirs()))
