"""Where blocks of rows come from."""

from typing import Any

from .arrays import as_matrix
from .source import Block, Matrix, Source, epsilon, result_dtype

__all__ = ["Block", "Matrix", "Source", "as_matrix", "as_source", "epsilon", "result_dtype"]


def as_source(data: Any) -> Source:
    return data if isinstance(data, Source) else as_matrix(data)
