"""Numba and CUDA kernels: arrays and scalars in, nothing imported from fastpca."""
