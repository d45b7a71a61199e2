"""Products of a dense matrix that is shifted, scaled and cast one small panel at a time.

covariance     the kernels for z.T @ z, run by covariance_threaded
thin           the kernels for z @ b and z.T @ (z @ b), where b has few columns, run by threaded
narrow         the kernels for z.T @ (z @ b) where b has at most four, run by narrow_threaded
columns        sums down each column
division       which thread does what
packing        how those kernels copy part of z into a panel that stays in cache
strips         panels of floats for z.T @ z
fixed_point    the same, with values rounded to int16
integers       the same for 8-bit data, which is multiplied exactly
coded          the same for values from 0 to 2
byte_centring  the shift of those two, which is applied to their product
"""

from .columns import moments, tally
from .covariance_threaded import scatter
from .division import TASK_PRODUCTS
from .threaded import project, times

__all__ = ["TASK_PRODUCTS", "moments", "project", "scatter", "tally", "times"]
