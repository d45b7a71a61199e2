"""Whether a command repays loading Numba, which a new process takes half a second to do."""

from .. import Dataset
from .._utils.choices import BackendName

# NumPy is done with so many values, and so many products of their covariance, in about half that.
BRIEF_CELLS = 3e7
BRIEF_PRODUCTS = 1e10
CELL_BYTES = 8  # in a file whose rows are not counted: where they take fewer, reading dominates


def backend_for(data: Dataset, given: BackendName) -> BackendName:
    """For a few passes over the data. "auto" itself chooses for a process that fits many times."""
    return "numpy" if given == "auto" and _is_brief(data) else given


def _is_brief(data: Dataset) -> bool:
    if data.density is not None:
        return False
    rows, columns = data.shape
    if rows is None:
        if not all(path.is_file() for path in data.paths):
            return False
        rows = sum(path.stat().st_size for path in data.paths) // (CELL_BYTES * columns)
    cells = rows * columns
    return cells < BRIEF_CELLS and cells * min(rows, columns) < BRIEF_PRODUCTS
