"""The centred, scaled, weighted matrix A, which is never written out. Solvers see nothing else."""

from .covariance import Covariance
from .data import Data
from .deflated import Deflated
from .operator import Operator
from .transposed import Transposed

__all__ = ["Covariance", "Data", "Deflated", "Operator", "Transposed"]
