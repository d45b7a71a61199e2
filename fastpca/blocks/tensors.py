"""PyTorch tensors and other DLPack arrays, viewed as NumPy's or CuPy's."""

import sys
from importlib import import_module
from typing import Any

import numpy as np

from .arrays import Array, Namespace, Sparse, cupy

DLPACK_GPUS = (2, 13)  # CUDA memory, and CUDA managed memory


def is_tensor(data: object) -> bool:
    return hasattr(data, "__dlpack_device__") and not isinstance(data, np.ndarray)


def tensor_namespace(tensor: Any) -> Namespace:
    """NumPy or CuPy, whichever can view the tensor's memory."""
    on_gpu = tensor.is_cuda if is_torch(tensor) else tensor.__dlpack_device__()[0] in DLPACK_GPUS
    return cupy() if on_gpu else np


def tensor_library(tensor: Any) -> Any:
    """The module that makes such tensors, or None if the tensor does not say."""
    if is_torch(tensor):
        return sys.modules["torch"]
    return tensor.__array_namespace__() if hasattr(tensor, "__array_namespace__") else None


def tensor_values(tensor: Any) -> Any:
    """An array, masked array or sparse matrix. It is a view unless `is_encoded`.

    DLPack makes CuPy's current stream wait for the producer's.
    """
    xp = tensor_namespace(tensor)
    if isinstance(tensor, xp.ndarray):
        return tensor
    if not is_torch(tensor):
        return xp.from_dlpack(tensor)
    if hasattr(tensor, "get_mask"):
        return _masked_values(tensor)
    tensor = tensor.detach()
    if _is_sparse(tensor):
        return _sparse_values(tensor)
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    return _view(tensor.to_dense().resolve_conj().resolve_neg(), xp)


def is_encoded(tensor: Any) -> bool:
    """Whether it is a PyTorch tensor whose memory is not a plain array of its values."""
    if not is_torch(tensor):
        return False
    is_flagged = tensor.is_quantized or tensor.is_neg() or hasattr(tensor, "get_mask")
    return is_flagged or not is_strided(tensor)


def is_strided(tensor: Any) -> bool:
    """Of a PyTorch tensor: whether it stores every cell, so that its rows can be sliced."""
    return tensor.layout == sys.modules["torch"].strided


def _is_sparse(tensor: Any) -> bool:
    """Whether it is a matrix of PyTorch's that stores single cells, and not whole rows."""
    if not is_torch(tensor) or "sparse" not in str(tensor.layout):
        return False
    return tensor.ndim == tensor.sparse_dim() == 2


def tensor_storage(data: Any) -> list[np.dtype] | None:
    """Each column's dtype, for a sparse tensor of 16-bit floats: they are read as float32."""
    if not _is_sparse(data) or not _is_half(data):
        return None
    stored = _view(sys.modules["torch"].empty(0, dtype=data.dtype), np).dtype
    return [stored] * data.shape[1]


def _view(tensor: Any, xp: Namespace) -> Array:
    torch = sys.modules["torch"]
    if tensor.dtype != torch.bfloat16:
        return xp.from_dlpack(tensor)
    import ml_dtypes

    return xp.from_dlpack(tensor.view(torch.int16)).view(ml_dtypes.bfloat16)


def _masked_values(tensor: Any) -> Array:
    """PyTorch's mask is True where a cell is present."""
    data = tensor.get_data().detach().to_dense()
    data = data if data.is_floating_point() else data.double()
    return tensor_values(data.masked_fill(~tensor.get_mask().to_dense(), np.nan))


def _sparse_values(tensor: Any) -> Sparse:
    torch = sys.modules["torch"]
    on_host = tensor_namespace(tensor) is np
    sparse = import_module("scipy.sparse" if on_host else "cupyx.scipy.sparse")
    suffix = "array" if on_host else "matrix"
    if _is_half(tensor):
        tensor = tensor.float()
    elif not on_host and not tensor.is_floating_point():  # CuPy's hold only floats
        tensor = tensor.double()
    if tensor.layout == torch.sparse_csr:
        form = "csr"
        parts = (tensor.values(), tensor.col_indices(), tensor.crow_indices())
    elif tensor.layout == torch.sparse_csc:
        form = "csc"
        parts = (tensor.values(), tensor.row_indices(), tensor.ccol_indices())
    else:
        form = "coo"
        tensor = tensor.to_sparse_coo()
        parts = (tensor._values(), *tensor._indices())  # as they are, duplicates and all
    values, *indices = map(tensor_values, parts)
    arrays = (values, tuple(indices)) if form == "coo" else (values, *indices)
    return getattr(sparse, f"{form}_{suffix}")(arrays, shape=tuple(tensor.shape))


def _is_half(tensor: Any) -> bool:
    return tensor.is_floating_point() and tensor.element_size() == 2


def is_torch(tensor: object) -> bool:
    return "torch" in sys.modules and isinstance(tensor, sys.modules["torch"].Tensor)
