"""Blocks of rows: dense or sparse, on the host or a GPU.

`as_block` is the only code that asks what kind of object a user or a library has handed over.
"""

from .arrays import Array, Namespace, Sparse, is_sparse, namespace, on_device, to_host
from .block import Block
from .canonical import canonical_csr
from .convert import as_block, check_form
from .dense import DenseBlock
from .dtypes import epsilon, result_dtype
from .join import joined, stack
from .restore import Restore, restorer
from .sparse import SparseBlock

__all__ = [
    "Array",
    "Block",
    "DenseBlock",
    "Namespace",
    "Restore",
    "Sparse",
    "SparseBlock",
    "as_block",
    "canonical_csr",
    "check_form",
    "epsilon",
    "is_sparse",
    "joined",
    "namespace",
    "on_device",
    "restorer",
    "result_dtype",
    "stack",
    "to_host",
]
