"""Numba kernels, and the threaded products built from them."""
