"""The centred, scaled, weighted matrix A, which is never written out. Solvers see nothing else."""

from .by_columns import ByColumns
from .covariance import Covariance
from .data import Data
from .given import GivenCovariance
from .operator import DataOperator, Operator, Symmetric
from .rounded import RoundedCovariance
from .transposed import Transposed

__all__ = [
    "ByColumns",
    "Covariance",
    "Data",
    "DataOperator",
    "GivenCovariance",
    "Operator",
    "RoundedCovariance",
    "Symmetric",
    "Transposed",
]
