"""When an iteration on one vector should stop reading the rows, and use their covariance."""

import math

from ..backends import Costs
from ..operators import Symmetric, Transposed
from ..operators.rows import RowOperator

MATRIX_COPIES = 4  # while it is summed, or beside the basis of a deflation
SCRATCH_BYTES = 64 << 20  # that any method may work in
DATA_SHARE = 1 / 4  # of the data's bytes, if that is more: working memory is no copy of the data


def break_even(operator: Symmetric, other_bytes: float) -> float:
    """How many products repay writing out the covariance. Infinite if there is no room for it."""
    if not isinstance(operator, RowOperator):
        return math.inf
    costs = operator.costs
    if isinstance(operator, Transposed) and costs.density is not None:
        return math.inf  # a sparse Gram matrix is summed from a transposed copy of the data
    saving = costs.product(1) - _written(costs).product(1)
    if saving <= 0 or not _is_small(costs):
        return math.inf
    seconds = operator.covariance_seconds()
    if not seconds:
        return 0.0
    if not operator.backend.has_room(other_bytes + _bytes(costs)):
        return math.inf
    return seconds / saving


def product_seconds(costs: Costs, products: float) -> float:
    """For so many, by the cheaper way."""
    on_rows = products * costs.product(1)
    if not _is_small(costs):
        return on_rows
    return min(on_rows, costs.covariance() + products * _written(costs).product(1))


def _written(costs: Costs) -> Costs:
    return Costs.of_covariance(costs.speeds, costs.columns)


def _is_small(costs: Costs) -> bool:
    return _bytes(costs) <= max(SCRATCH_BYTES, DATA_SHARE * costs.values * costs.stored_bytes)


def _bytes(costs: Costs) -> float:
    return MATRIX_COPIES * 8 * costs.columns**2
