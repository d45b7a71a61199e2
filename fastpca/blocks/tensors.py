"""PyTorch tensors and other DLPack arrays, viewed as NumPy's or CuPy's."""

import sys
from typing import Any

import numpy as np

from .arrays import Array, Namespace, cupy

DLPACK_GPUS = (2, 13)  # CUDA memory, and CUDA managed memory


def is_tensor(data: object) -> bool:
    return hasattr(data, "__dlpack_device__") and not isinstance(data, np.ndarray)


def tensor_namespace(tensor: Any) -> Namespace:
    """NumPy or CuPy, whichever can view the tensor's memory."""
    return cupy() if tensor.__dlpack_device__()[0] in DLPACK_GPUS else np


def tensor_library(tensor: Any) -> Any:
    """The module that makes such tensors, or None if the tensor does not say."""
    if _is_torch(tensor):
        return sys.modules["torch"]
    return tensor.__array_namespace__() if hasattr(tensor, "__array_namespace__") else None


def tensor_values(tensor: Any) -> Array:
    """A view of the tensor's memory. DLPack orders the streams."""
    xp = tensor_namespace(tensor)
    if isinstance(tensor, xp.ndarray):
        return tensor
    if not _is_torch(tensor):
        return xp.from_dlpack(tensor)
    torch = sys.modules["torch"]
    if tensor.dtype != torch.bfloat16:
        return xp.from_dlpack(tensor.detach())
    import ml_dtypes

    return xp.from_dlpack(tensor.detach().view(torch.int16)).view(ml_dtypes.bfloat16)


def _is_torch(tensor: object) -> bool:
    return "torch" in sys.modules and isinstance(tensor, sys.modules["torch"].Tensor)
