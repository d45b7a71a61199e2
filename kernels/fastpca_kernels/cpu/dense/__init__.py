"""Products of a dense matrix that is shifted, scaled and cast one small panel at a time.

threaded     the products: they allocate buffers, and run kernels on the threads
division     which thread does what
covariance   the kernel for z.T @ z
thin         the kernels for z @ b and z.T @ (z @ b), where b has few columns
narrow       the kernel for z.T @ (z @ b) where b has at most four, run by narrow_threaded
packing      how those kernels copy part of z into a panel that stays in cache
fixed_point  the same, with values rounded to int16
"""

from .division import TASK_PRODUCTS
from .threaded import project, scatter, times

__all__ = ["TASK_PRODUCTS", "project", "scatter", "times"]
