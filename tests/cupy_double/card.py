"""The state of the simulated GPU, which tests set and read."""

from dataclasses import dataclass


@dataclass
class Card:
    free: int = 1 << 30  # bytes
    largest_allocation: int = 1 << 40  # of `cupy.empty`
    uploaded: int = 0  # bytes, through pinned buffers
    synchronisations: int = 0  # times that the host has waited for the device
    launches: int = 0  # of fastpca's kernels and its own cuBLAS calls
    operations: int = 0  # of CuPy's arrays, views aside. Each is a launch or more.


card = Card()
