"""Kernels for a stack of small matrices. Each runs on one thread, and the caller divides the stack.

scatters   each matrix's mean and scatter
jacobi     the eigenpairs of symmetric matrices, one in each lane of a vector
"""

from .jacobi import eigh, suits_jacobi
from .scatters import scatter

__all__ = ["eigh", "scatter", "suits_jacobi"]
