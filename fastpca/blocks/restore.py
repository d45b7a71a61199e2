"""The way back from a result to the caller's kind of array."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .arrays import Array, cupy, on_device, to_host
from .frames import is_frame
from .tensors import is_tensor, tensor_library, tensor_namespace

Restore: TypeAlias = Callable[[Array], Any]


def restorer(data: Any) -> Restore:
    """Results of tensors and GPU arrays are of their kind, on their device. Others are NumPy."""
    if isinstance(data, np.ndarray) or is_frame(data):
        return to_host
    if on_device(data):
        return cupy().asarray
    if is_tensor(data):
        return _tensor_restorer(data)
    return cupy().asarray if hasattr(data, "__cuda_array_interface__") else to_host


def _tensor_restorer(tensor: Any) -> Restore:
    xp = tensor_namespace(tensor)
    library = tensor_library(tensor)
    move = to_host if xp is np else xp.asarray
    if library is None:
        return move
    return lambda result: library.from_dlpack(move(result))
