"""The frozen result of a fit: what it projects, reconstructs and says about itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastpca_kernels.centred import Centred

from .backends import Array, Backend
from .sources import Block, result_dtype

FOLD_ROWS = 256  # with more rows than this, it pays to move centring from them to the axes


@dataclass(frozen=True)
class FitReport:
    """How a fit went. Fields can also be read as `report["solver"]`."""

    solver: str
    backend: str
    passes: int  # over the data
    residuals: np.ndarray  # |C w - v w| / v for each component; 0 for a null one
    rank: int  # kept components that are not null
    converged: bool  # whether the accuracy contract holds
    iterations: int = 1
    notes: list[str] = field(default_factory=list)  # each change of plan, and why

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]


@dataclass(frozen=True)
class Model:
    """Everything is NumPy, and float64 except the components."""

    components: np.ndarray
    deviations: np.ndarray  # along the components. Variances could overflow.
    null: np.ndarray  # components along which the data does not really vary
    total_deviation: float
    noise_deviation: float
    mean: np.ndarray | None  # None after fit_covariance without one
    scale: np.ndarray | None
    column_deviations: np.ndarray  # after scaling
    n_samples: float | None  # the sum of the weights
    ddof: float
    report: FitReport
    observed: float = 1.0  # the share of cells that were not missing
    column_means: np.ndarray | None = None  # of those cells, if `missing` was set
    na: Sequence[str] = ()  # what the command line was told to read as missing

    @property
    def variance_ratios(self) -> np.ndarray:
        return (self.deviations / (self.total_deviation or 1)) ** 2

    @property
    def singular_values(self) -> np.ndarray | None:
        return (
            None
            if self.n_samples is None
            else self.deviations * np.sqrt(self.n_samples - self.ddof)
        )

    def require_mean(self) -> np.ndarray:
        if self.mean is None:
            raise ValueError("This needs the data's mean. Give it as fit_covariance(C, mean=...).")
        return self.mean

    def centred(self, block: Block, dtype: Any) -> Centred:
        """The block as the fit saw its rows. Implicit zeros cannot shift: see `project`."""
        mean = self.require_mean()
        scale = np.ones(len(mean)) if self.scale is None else 1 / self.scale
        shift = np.zeros(len(mean)) if hasattr(block.values, "indptr") else mean
        return Centred(block.values, shift, scale, None, dtype)

    def _near_origin(self) -> bool:
        """Whether the mean is so small that subtracting it after the product loses nothing."""
        deviations = self.column_deviations * (1 if self.scale is None else self.scale)
        return bool(np.all(abs(self.require_mean()) <= 2 * deviations))

    def project(self, block: Block, backend: Backend, whiten: bool) -> Array:
        """The block's scores."""
        dtype, axes = result_dtype(block.values.dtype), self.components.T
        if whiten:
            axes = axes * np.divide(
                1, self.deviations, out=np.zeros(len(self.null)), where=~self.null
            )
        z, offset = self.centred(block, dtype), np.zeros(axes.shape[1])
        if z.sparse or (z.shape[0] > FOLD_ROWS and self._near_origin()):
            axes = axes if self.scale is None else axes * z.scale[:, None]
            offset = -np.einsum("i,ij->j", self.require_mean(), axes)
            z = z._replace(shift=np.zeros(len(axes)), scale=np.ones(len(axes)))
        return _product(block, backend, z, axes, offset)

    def reconstruct(self, block: Block, backend: Backend, whiten: bool) -> Array:
        """The rows that a block of scores stands for."""
        axes = self.components * self.deviations[:, None] if whiten else self.components
        axes = axes if self.scale is None else axes * self.scale
        z = Centred(
            block.values,
            np.zeros(len(axes)),
            np.ones(len(axes)),
            None,
            result_dtype(block.values.dtype),
        )
        return _product(block, backend, z, axes, self.require_mean())

    def denoise(self, block: Block, backend: Backend) -> Array:
        return self.reconstruct(Block(self.project(block, backend, False)), backend, False)


def _product(
    block: Block, backend: Backend, z: Centred, v: np.ndarray, offset: np.ndarray
) -> Array:
    if not v.size:
        block.require_finite()
        return np.full((z.shape[0], len(offset)), offset, z.dtype)
    with np.errstate(all="ignore"):
        out = backend.project(z, v, offset, z.dtype)
        # A NaN or infinity in a row reaches all of its results, so the first one shows it.
        if not np.isfinite(out[:, 0]).all():
            block.require_finite()
            out = backend.project(z._replace(dtype=np.float64), v, offset, z.dtype)  # it overflowed
    return out
