"""PyTorch's gradients, through results that were computed outside it."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from .tensors import is_torch


def requires_gradient(data: Any) -> bool:
    return is_torch(data) and data.requires_grad and sys.modules["torch"].is_grad_enabled()


def with_gradient(result: Any, tensor: Any, matrices: Sequence[np.ndarray]) -> Any:
    """The result, as the tensor times each of the matrices in turn, plus a constant."""
    return _linear_function().apply(tensor, [result], [matrix.copy() for matrix in matrices])


@cache
def _linear_function() -> Any:
    """The class cannot be defined until PyTorch has been imported."""
    import torch

    class Linear(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, tensor: Any, result: list[Any], matrices: list[Any]) -> Any:
            """The result comes in a list: as an input, it could not be edited in place later."""
            context.matrices = matrices
            return result[0]

        @staticmethod
        def backward(context: Any, gradient: Any) -> tuple[Any, None, None]:
            for matrix in reversed(context.matrices):
                gradient = gradient @ gradient.new_tensor(matrix).T
            return gradient, None, None

    return Linear
