"""Rows below rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .arrays import is_sparse, namespace, on_device, to_host
from .block import Block
from .dense import DenseBlock
from .sparse import SparseBlock


def stack(matrices: Iterable[Any]) -> Any:
    """One matrix of them all. It is on the host unless all are dense and on a GPU."""
    parts = list(matrices)
    if len(parts) == 1:
        return parts[0]
    if any(map(is_sparse, parts)):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(to_host(part)) for part in parts], "csr")
    if all(map(on_device, parts)):
        return namespace(parts[0]).concatenate(parts)
    return np.concatenate([to_host(part) for part in parts])


def joined(blocks: Sequence[Block]) -> Block:
    """One block of them all, which starts where the first does."""
    roots = None
    if any(block.roots is not None for block in blocks):
        roots = np.concatenate([_roots(block) for block in blocks])
    values = stack(block.values for block in blocks)
    fields: dict[str, Any] = vars(blocks[0]) | {"values": values, "roots": roots}
    return SparseBlock(**fields) if is_sparse(values) else DenseBlock(**fields)


def _roots(block: Block) -> np.ndarray:
    return np.ones(len(block)) if block.roots is None else block.roots
