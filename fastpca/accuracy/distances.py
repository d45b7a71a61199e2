"""When a row's squared distance from the components may be found by subtraction."""

import numpy as np

from ..blocks import Array

TOLERANCE = {"float32": 1e-4, "float64": 1e-9}  # relative, by the dtype of the results
PRODUCT_ROUNDINGS = 8  # in a sum of squares, in units of the product's epsilon
SMALLEST_REST = 0.05  # with less variance left over, float32 misses the tolerance for many rows
WIDEST_DEVIATION = 1e12  # that float32 can square


def float32_may_do(rest: float, total_deviation: float) -> bool:
    return rest > SMALLEST_REST and 1 / WIDEST_DEVIATION < total_deviation < WIDEST_DEVIATION


def subtraction_sufficed(
    distances: Array, sizes: Array, axes: np.ndarray, product: type, result: np.dtype
) -> Array:
    """For each row, given the size of the terms that were subtracted."""
    skew = abs(axes @ axes.T - np.eye(len(axes))).sum(axis=1).max()
    doubt = float(skew + PRODUCT_ROUNDINGS * np.finfo(product).eps) * sizes
    return (distances * TOLERANCE[result.name] >= doubt) & np.isfinite(distances)
