"""What the planner and the driver know of a solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ..accuracy import Spectrum
from ..backends import Costs
from ..operators import Operator
from .request import Request


@dataclass(frozen=True, kw_only=True)
class Solver:
    """`seconds` and `memory` take the costs of the side that it works on, and a count of pairs."""

    name: str
    solve: Callable[[Operator, Request], Spectrum]
    seconds: Callable[[Costs, int], float]  # modelled, for a spectrum that decays
    memory: Callable[[Costs, int], float]  # bytes, beyond those of the answer
    side: Literal["columns", "rows", "smaller"] = "smaller"  # whose space its vectors are in
    # What it asks of its operator: products, A'A written out, or a factor of it. Only the last
    # squares nothing, and so needs no deflation. Only the first reads the data many times.
    needs: Literal["products", "covariance", "factor"] = "products"
    to_machine_precision: bool = False  # unless a `tol` is given
