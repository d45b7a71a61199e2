"""Blocks of rows: dense or sparse, on the host or a GPU.

Only this package asks what kind of object a user or a library has handed over.
"""

from .arrays import Array, Namespace, Sparse, is_sparse, namespace, on_device, to_host
from .block import Block
from .canonical import canonical_csr
from .cells import readable_dtype
from .convert import as_array, as_block, as_row, check_form, has_no_rows
from .dense import DenseBlock
from .dtypes import epsilon, result_dtype
from .join import gathered, joined, stack, stored_alike
from .restore import Restore, restorer
from .sparse import SparseBlock
from .unconverted import Unconverted, as_block_unless_large

__all__ = [
    "Array",
    "Block",
    "DenseBlock",
    "Namespace",
    "Restore",
    "Sparse",
    "SparseBlock",
    "Unconverted",
    "as_array",
    "as_block",
    "as_block_unless_large",
    "as_row",
    "canonical_csr",
    "check_form",
    "epsilon",
    "gathered",
    "has_no_rows",
    "is_sparse",
    "joined",
    "namespace",
    "on_device",
    "readable_dtype",
    "restorer",
    "result_dtype",
    "stack",
    "stored_alike",
    "to_host",
]
