"""The sign convention of axes."""

from ..accuracy import Contract
from ..blocks import Array, Namespace


def signed(axes: Array, xp: Namespace, contract: Contract) -> Array:
    """Axes along the last dimension, with the largest entry positive. Near-ties go to the first."""
    rows = xp.ascontiguousarray(axes).reshape(-1, axes.shape[-1])
    each = xp.arange(len(rows))
    sizes = abs(rows)
    largest = sizes[each, sizes.argmax(axis=1)]  # NumPy's max is slow along short rows
    nearly_largest = sizes >= (1 - contract.near_tie) * largest[:, None]
    leading = rows[each, nearly_largest.argmax(axis=1)]
    return (rows * xp.sign(leading)[:, None]).reshape(axes.shape)
