"""Rows below rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Array, is_sparse, namespace, on_device, to_host
from .block import Block
from .dense import DenseBlock
from .dtypes import FLOAT64, coarsest
from .remainders import Remainders, concatenated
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


def gathered(parts: Iterable[Array], rows: int | None) -> Array:
    """As `stack`, for dense parts that are let go one by one. `rows` is their total, if known."""
    unread = iter(parts)
    whole = next(unread)
    start = len(whole)
    if start == rows or (rows is None and on_device(whole)):
        return stack([whole, *unread])
    whole = _with_room(whole, rows or start, whole.dtype)
    for part in unread:
        stop = start + len(part)
        dtype = np.promote_types(whole.dtype, part.dtype)
        if dtype != whole.dtype:
            whole = _with_room(whole[:start], len(whole), dtype)
        if stop > len(whole):
            whole.resize((stop, *part.shape[1:]), refcheck=False)  # which seldom has to copy
        whole[start:stop] = namespace(whole).asarray(part) if on_device(whole) else to_host(part)
        start = stop
    return whole


def _with_room(head: Array, rows: int, dtype: np.dtype) -> Array:
    """A new array of this many rows, that begins with these."""
    whole = namespace(head).empty((rows, *head.shape[1:]), dtype)
    whole[: len(head)] = head
    return whole


def joined(blocks: Sequence[Block]) -> Block:
    """One block of them all, which starts where the first does."""
    roots = None
    if any(block.roots is not None for block in blocks):
        roots = np.concatenate([_roots(block) for block in blocks])
    values = stack(block.values for block in blocks)
    first = blocks[0]
    fields: dict[str, Any] = vars(first) | {
        "values": values,
        "roots": roots,
        "masked": any(block.masked for block in blocks),
        "storage": _coarsest_storage(blocks),
    }
    if values.dtype == FLOAT64:
        heights = [len(block) for block in blocks]
        fields["remainders"] = concatenated([_remainders(block) for block in blocks], heights)
    return SparseBlock(**fields) if is_sparse(values) else DenseBlock(**fields)


def side_by_side(blocks: Sequence[Block]) -> Block:
    """One block of all the columns, from blocks that have all the rows, and their `places`."""
    whole = joined([block.transposed() for block in blocks]).transposed()
    places = np.concatenate([block.places for block in blocks])
    if (np.diff(places) < 0).any():
        whole = whole.with_columns(np.argsort(places).tolist())
    return replace(whole, roots=blocks[0].roots)


def _remainders(block: Block) -> Remainders:
    """Once its values are float64."""
    if block.has_long_integers():
        return block.with_floats(block.values.astype(np.float64)).remainders
    return block.remainders


def stored_alike(first: Block, second: Block) -> bool:
    """Whether their values were rounded to the same dtypes."""
    return first.dtype == second.dtype and first.storage == second.storage


def _coarsest_storage(blocks: Sequence[Block]) -> Sequence[np.dtype] | None:
    """For each column, the dtype that rounded it most in any of the blocks."""
    first = blocks[0]
    if all(stored_alike(first, block) for block in blocks):
        return first.storage
    distinct = dict.fromkeys(
        tuple(block.storage or [block.dtype] * block.shape[1]) for block in blocks
    )
    return [coarsest(dtypes) for dtypes in zip(*distinct, strict=True)]


def _roots(block: Block) -> np.ndarray:
    return np.ones(len(block)) if block.roots is None else block.roots
