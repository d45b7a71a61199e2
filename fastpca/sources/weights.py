"""A frequency for each row."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..blocks import Block, as_array, as_block, to_host
from .base import Source
from .edited import Edited
from .memory import InMemory


def weighted(source: Source, sample_weight: Any) -> Source:
    """The source with a weight on each row. A single number serves for all."""
    if sample_weight is None:
        return source
    weights = _as_numbers(sample_weight)
    source = source.counted()
    if source.rows and not weights.ndim:
        weights = np.full(source.rows, weights)
    weights = weights.reshape(-1)
    _check(weights, source.rows)
    roots = np.sqrt(weights)
    if isinstance(source, InMemory):
        return InMemory(replace(source.block, roots=roots), source.restore)
    source.rows = len(weights)  # a pass over any other number of rows raises
    return Edited(source, partial(_weigh, roots), any_columns=True)


def _as_numbers(sample_weight: Any) -> np.ndarray:
    weights = to_host(as_array(sample_weight, "sample_weight"))
    if (weights.dtype.kind not in "fiubO" and weights.dtype.name != "bfloat16") or weights.ndim > 1:
        raise ValueError(
            f"sample_weight must hold one real number for each row, but is {weights.dtype} of "
            f"shape {weights.shape}."
        )
    if not weights.size:
        return np.empty(0)
    column = as_block(weights.reshape(-1, 1), "sample_weight")  # with NaN for masks and nulls
    return column.values.astype(np.float64, copy=False).reshape(weights.shape)


def _check(weights: np.ndarray, rows: int | None) -> None:
    allowed = (weights >= 0) & (weights < np.inf)
    if not allowed.all():
        row = np.argmin(allowed)
        found = "missing or nan" if np.isnan(weights[row]) else weights[row]
        raise ValueError(
            f"sample_weight must be finite and not negative, but is {found} at row {row}."
        )
    if rows not in (None, len(weights)):
        raise ValueError(f"sample_weight has {len(weights)} values, but X has {rows} rows.")


def _weigh(roots: np.ndarray, block: Block) -> list[Block]:
    stop = block.position + len(block)
    if stop > len(roots):
        raise ValueError(f"sample_weight has {len(roots)} values, but X has more rows.")
    return [replace(block, roots=roots[block.position : stop])]
