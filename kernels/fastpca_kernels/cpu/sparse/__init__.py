"""float64 products of a canonical CSR matrix whose stored values are shifted and scaled.

threaded   the products: they allocate buffers, and run kernels on the threads
triangle   the tasks of z.T @ z, for each slab of rows
division   which thread does what
entries    how kernels read the stored values
rows       the loops of moments, and of products with vectors
popular    the loops of z.T @ z for columns with so many entries that they are made dense
bands      those for the other columns
wide       the loops of z.T @ v and z @ (z.T @ v), a band of columns at a time
"""

from .threaded import back_project, moments, project, scatter, times

__all__ = ["back_project", "moments", "project", "scatter", "times"]
