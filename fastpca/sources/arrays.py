"""Arrays, lists, data frames and tensors as a `Matrix`, without a copy where they allow it."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..backends import get_backend, on_device, to_host
from .source import Block, Matrix
from .sparse import canonical_csr

_DLPACK_GPUS = (2, 13)  # CUDA memory, and CUDA managed memory


def as_matrix(data: Any, label: str = "X", start: int = 0) -> Matrix:
    restore: Callable[[Any], Any] = to_host
    names = None
    if type(data) is np.ndarray:
        values = data
    elif hasattr(data, "tocsr"):
        check_form(data, label)
        values = canonical_csr(data, label)
        restore = get_backend("cupy").xp.asarray if on_device(values) else restore
    elif hasattr(data, "columns"):
        names, values = _from_frame(data, label)
    elif hasattr(data, "__dlpack_device__") and not isinstance(data, np.ndarray):
        values, restore = _from_tensor(data)
    elif hasattr(data, "__cuda_array_interface__"):
        restore = get_backend("cupy").xp.asarray
        values = restore(data)
    elif hasattr(data, "shape") and not (
        hasattr(data, "__array__") or isinstance(data, memoryview)
    ):
        # NumPy would take it apart item by item, which for an AnnData never ends.
        raise ValueError(
            f"{label} is of type {type(data).__name__}, not an array. Pass the matrix that it "
            "holds, "
            "such as an AnnData's X, or fastpca.open_data(path) for its file."
        )
    else:
        values = np.asarray(data)
    check_form(values, label)
    block = Block(values, start, None, label, names)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        values = np.where(
            data.mask, np.nan, values.astype(object) if values.dtype.kind in "US" else values
        )
        block = block._replace(values=values, masked=True)
    if values.dtype.kind in "OUST":
        block = block._replace(values=_from_objects(block))
    elif values.dtype.itemsize > 8 or not values.dtype.isnative:
        kind = "f8" if values.dtype.itemsize > 8 else values.dtype.newbyteorder("=")
        block = block._replace(values=values.astype(kind))
    return Matrix(block, restore)


def check_form(x: Any, label: str, empty_rows: bool = False) -> None:
    if len(x.shape) != 2:
        raise ValueError(
            f"{label} must be 2-D, with a row for each sample, but has shape {x.shape}. Reshape "
            "your "
            "data: reshape(1, -1) for one sample, reshape(len(X), -1) for one feature or for "
            "images."
        )
    if 0 in x.shape[empty_rows:]:
        what = "sample(s)" if x.shape[0] == 0 else "feature(s)"
        raise ValueError(
            f"{label} has 0 {what} (shape={x.shape}) while a minimum of 1 is required."
        )
    if x.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {label} is {x.dtype}.")
    if x.dtype.kind not in "fiubOUST" and x.dtype.name != "bfloat16":
        raise ValueError(f"{label} must hold real numbers, not {x.dtype}.")


def _from_objects(block: Block) -> np.ndarray:
    cells = block.values.astype(object, copy=False)
    for kinds, what in ((str, bytes), "text"), ((complex, np.complexfloating), "a complex number"):
        if any(issubclass(kind, kinds) for kind in set(map(type, cells.flat))):
            row, column = next(at for at, cell in np.ndenumerate(cells) if isinstance(cell, kinds))
            raise ValueError(block.describe(f"{what}, {cells[row, column]!r},", row, column))
    return cells.astype(np.float64)


def _from_frame(frame: Any, label: str) -> tuple[list[Any], Any]:
    """Column names and values of a pandas, Polars, Arrow or cuDF table."""
    names = list(getattr(frame, "column_names", frame.columns))
    if hasattr(frame, "to_cupy"):
        return names, frame.to_cupy()
    if not hasattr(frame, "iloc"):
        kinds = getattr(frame.schema, "types", None) or frame.dtypes
        for name, kind in zip(names, kinds, strict=True):
            if str(kind).lower().startswith(("date", "time", "duration")):
                raise ValueError(f"{label} must hold real numbers, but column {name!r} is {kind}.")
        return names, np.asarray(frame)
    kinds = list(frame.dtypes)
    for name, kind in zip(names, kinds, strict=True):
        if kind.kind in "mM":
            raise ValueError(f"{label} must hold real numbers, but column {name!r} is {kind}.")
    if kinds and all(getattr(kind, "fill_value", None) == 0 for kind in kinds):
        return names, canonical_csr(frame.sparse.to_coo(), label)
    if len(set(kinds)) == 1 and isinstance(kinds[0], np.dtype) and kinds[0].kind != "O":
        return names, frame.to_numpy()
    if kinds and all(kind.kind in "fiub" for kind in kinds):
        common = np.result_type(*(kind.type for kind in kinds))
        return names, frame.to_numpy(common if common.kind == "f" else "f8", na_value=np.nan)
    return names, frame.astype(object).to_numpy(na_value=np.nan)


def _from_tensor(tensor: Any) -> tuple[Any, Callable[[Any], Any]]:
    """A view of a DLPack producer's memory, and the way back. DLPack orders the streams."""
    torch = sys.modules.get("torch")
    is_torch = torch is not None and isinstance(tensor, torch.Tensor)
    home = torch if is_torch else getattr(tensor, "__array_namespace__", lambda: None)()
    on_gpu = tensor.__dlpack_device__()[0] in _DLPACK_GPUS
    xp = get_backend("cupy").xp if on_gpu else np
    bfloat16 = torch is not None and is_torch and tensor.dtype == torch.bfloat16
    if torch is not None and is_torch:
        tensor = tensor.detach().view(torch.int16) if bfloat16 else tensor.detach()
    values = tensor if isinstance(tensor, xp.ndarray) else xp.from_dlpack(tensor)
    if bfloat16:
        import ml_dtypes

        values = values.view(ml_dtypes.bfloat16)

    def restore(result: Any) -> Any:
        result = xp.asarray(result) if on_gpu else to_host(result)
        return result if home in (None, xp) else home.from_dlpack(result)

    return values, restore
