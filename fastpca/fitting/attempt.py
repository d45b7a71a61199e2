"""One run of a solver, and all that a remedy needs to know of it."""

from typing import NamedTuple

from ..accuracy import Contract, Spectrum
from ..planning import Plan
from ..solvers import Request
from .problem import Prepared


class Attempt(NamedTuple):
    plan: Plan
    prepared: Prepared
    request: Request
    contract: Contract
    spectrum: Spectrum  # what the plan's solver found
    is_resolved: bool  # whether the contract resolves all of that
