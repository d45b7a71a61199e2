"""The sign convention of axes."""

from ..accuracy import Contract
from ..blocks import Array, Namespace


def signed(axes: Array, xp: Namespace, contract: Contract) -> Array:
    """Axes along the last dimension, with their signs."""
    rows = xp.ascontiguousarray(axes).reshape(-1, axes.shape[-1])
    return (rows * signs(rows, xp, contract)).reshape(axes.shape)


def signs(rows: Array, xp: Namespace, contract: Contract) -> Array:
    """The column that makes each row's largest entry positive. Near-ties go to the first."""
    each = xp.arange(len(rows))
    sizes = abs(rows)
    largest = sizes[each, sizes.argmax(axis=1)]  # NumPy's max is slow along short rows
    nearly_largest = sizes >= (1 - contract.near_tie) * largest[:, None]
    leading = rows[each, nearly_largest.argmax(axis=1)]
    return xp.sign(leading)[:, None]
