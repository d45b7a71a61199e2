import numpy as np
import pytest

from fastpca_kernels.cpu import buffers, dense, sparse

GUARD_BYTES = 1024
GUARD = 0xA5
POISON = 0xFF  # NaN in every float format


@pytest.fixture
def check_guards(monkeypatch):
    """Put each new buffer between guard bytes, and poison those that are not asked to be zero.

    The fixture is a function that checks the guards. The end of the test calls it too.
    """
    allocations = []

    def guarded_bytes(size, zero):
        memory = np.full(size + 2 * GUARD_BYTES, GUARD, np.uint8)
        allocations.append(memory)
        inside = memory[GUARD_BYTES:-GUARD_BYTES]
        inside[:] = 0 if zero else POISON
        return inside

    def check():
        while allocations:
            memory = allocations.pop()
            assert (memory[:GUARD_BYTES] == GUARD).all()
            assert (memory[-GUARD_BYTES:] == GUARD).all()

    monkeypatch.setattr(buffers, "_aligned_bytes", guarded_bytes)
    yield check
    check()


@pytest.fixture
def small_tasks(monkeypatch):
    """Divide even small matrices into tasks, rounds and slabs."""
    monkeypatch.setattr(dense.division, "TASK_PRODUCTS", 1)
    monkeypatch.setattr(dense.division, "ROUND_PRODUCTS", 1 << 22)
    monkeypatch.setattr(sparse.division, "TASK_ENTRIES", 1)
    monkeypatch.setattr(sparse.division, "SLAB_ENTRIES", 1 << 14)
