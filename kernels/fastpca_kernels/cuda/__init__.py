"""CUDA kernels, which CuPy compiles on first use, and the products built from them."""
