"""Axes as `components_` holds them: on the host, in rows, signed, and in the result's dtype."""

import numpy as np

from fastpca_kernels.threads import run

from .._utils.spans import spans
from ..accuracy import Contract
from ..backends import Backend
from ..blocks import Array, on_device, to_host
from .signs import signed, signs

DEVICE_SLABS = 8  # of axes at a time, so that their absolute values are no copy of them all
TILE_COLUMNS = 128  # of a column-major array, that stay in cache while their rows are gathered
THREAD_VALUES = 1 << 18  # fewer are not worth waking a thread for


def as_components(groups: list[Array], backend: Backend, contract: Contract) -> np.ndarray:
    """The axes of each group, one after another."""
    components = np.empty((sum(map(len, groups)), groups[0].shape[1]), contract.dtype)
    write = _write_from_device if on_device(groups[0]) else _write_from_host
    top = 0
    for axes in groups:
        write(axes, components[top : top + len(axes)], backend, contract)
        top += len(axes)
    return components


def _write_from_device(axes: Array, out: np.ndarray, backend: Backend, contract: Contract) -> None:
    for span in spans(len(axes), DEVICE_SLABS * backend.slab_rows(axes.shape[1])):
        out[span] = to_host(signed(axes[span], backend.xp, contract))


def _write_from_host(axes: Array, out: np.ndarray, backend: Backend, contract: Contract) -> None:
    count, d = out.shape
    workers = min(backend.n_threads, out.size // THREAD_VALUES)
    is_column_major = axes.strides[0] < axes.strides[1]

    def copy_columns(span: slice) -> None:
        out[:, span] = axes[:, span]

    def finish_rows(span: slice) -> None:
        rows = out[span]
        if not is_column_major:
            rows[:] = axes[span]
        rows *= signs(rows, np, contract)

    if is_column_major:
        run(copy_columns, spans(d, max(TILE_COLUMNS, backend.slab_rows(4 * count))), workers)
    run(finish_rows, spans(count, backend.slab_rows(d)), workers)
