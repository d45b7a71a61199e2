"""Empirical orthogonal functions of a field, as xarray holds it."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from .. import BasePCA
from .._utils.extras import require
from .._utils.matrices import Matrix, to_numpy

__all__ = ["eof"]
LATITUDE_NAMES = ("lat", "lats", "latitude")


def eof(
    array: Any, n_modes: int, dim: Hashable = "time", weights: Any = None, **options: Any
) -> Any:
    """The leading EOFs of a field's anomalies, and their principal components.

    Parameters
    ----------
    array : xarray.DataArray
        Cells that are always missing, such as land, are left out. One that Dask backs is read a
        chunk at a time, and is never loaded whole.
    n_modes : int
    dim : str
        The dimension of the samples.
    weights : "coslat" or xarray.DataArray, optional
        What the anomalies are multiplied by. "coslat" is the root of the cosine of latitude, so
        that each cell's variance counts by its area.
    **options
        For `PCA`. A cell that is missing only at times raises, unless `missing` is "mean" or "em".

    Returns
    -------
    modes : xarray.Dataset
        `components` has the unit axes of the weighted field, by `mode` (from 1) and the other
        dimensions, with NaN where a cell is always missing. `scores` is by `dim` and `mode`, and is
        lazy if the array is. `explained_variance`, `explained_variance_ratio` and `north_error`,
        the variance's sampling error for independent samples (North et al., 1982), are by `mode`.

    Examples
    --------
    >>> import numpy as np
    >>> import xarray as xr
    >>> from fastpca import integrations
    >>> field = xr.DataArray([[0, np.nan, 0], [3, np.nan, 4]], dims=["time", "station"])
    >>> integrations.xarray.eof(field, 1).components.sel(mode=1).values
    array([0.6, nan, 0.8])
    """
    xr = require("xarray", "xarray")
    if not isinstance(array, xr.DataArray):
        raise TypeError(f"eof takes one variable, as a DataArray, not a {type(array).__name__}.")
    if dim not in array.dims:
        raise ValueError(f"The array has no dimension {dim!r}. Give one of {array.dims} as dim.")
    array = array.transpose(dim, ...)
    grid = array.isel({dim: 0}, drop=True)
    factors = _weights(weights, grid)
    fills_gaps = options.get("missing", "raise") != "raise"
    absent = None if fills_gaps else to_numpy(grid.isnull().data).ravel()
    kept = factors > 0 if absent is None else (factors > 0) & ~absent
    if not kept.any():
        raise ValueError(f"At the first {dim}, every cell is missing or has the weight 0.")
    if weights is not None:
        if "scale" in options:
            raise ValueError("Give weights or scale, not both.")
        options["scale"] = 1 / factors[kept]

    rows = _Cells(array, kept, absent).as_matrix()
    pca = BasePCA(n_modes, **options).fit(rows)
    components = np.zeros((pca.n_components_, grid.size), pca.components_.dtype)
    components[:, kept] = pca.components_
    if absent is None:
        absent = kept.copy()
        absent[kept] = pca.model_.column_observed == 0
    components[:, absent] = np.nan
    variances = pca.explained_variance_
    return xr.Dataset(
        {
            "components": (("mode", *grid.dims), components.reshape(len(variances), *grid.shape)),
            "scores": ((dim, "mode"), pca.transform(rows)),
            "explained_variance": ("mode", variances),
            "explained_variance_ratio": ("mode", pca.explained_variance_ratio_),
            "north_error": ("mode", variances * (2 / len(array)) ** 0.5),
        },
        coords=array.coords,
    ).assign_coords(mode=np.arange(len(variances)) + 1)


def _weights(weights: Any, grid: Any) -> np.ndarray:
    """One for each cell. NaN, as over land, counts as 0."""
    xr = require("xarray", "xarray")
    if weights is None:
        return np.ones(grid.size)
    if isinstance(weights, str) and weights == "coslat":
        weights = np.sqrt(np.cos(np.deg2rad(_latitudes(grid))))
    if not isinstance(weights, xr.DataArray) or not set(weights.dims) <= set(grid.dims):
        raise ValueError(f"weights must be 'coslat', or a DataArray over some of {grid.dims}.")
    weights, _ = xr.align(weights, grid, join="exact")
    factors = to_numpy(weights.fillna(0).broadcast_like(grid).transpose(*grid.dims).data)
    if not np.all((factors >= 0) & (factors < np.inf)):
        raise ValueError("weights must be finite and not negative.")
    return factors.astype(np.float64).ravel()


def _latitudes(grid: Any) -> Any:
    """In degrees and float64, in which the cosine at a pole is not negative."""
    for name, coordinate in grid.coords.items():
        is_marked = coordinate.attrs.get("standard_name") == "latitude"
        if is_marked or str(name).lower() in LATITUDE_NAMES:
            if abs(coordinate).max() > 90:
                raise ValueError(f"The coordinate {name!r} is not a latitude from -90 to 90.")
            return coordinate.astype(np.float64)
    raise ValueError(
        f"weights='coslat' needs a coordinate of latitudes, and the array has {list(grid.coords)}. "
        "Rename one to 'lat', or give the weights as a DataArray."
    )


class _Cells:
    """Some cells of a field, as a matrix whose rows are read when they are asked for."""

    def __init__(self, array: Any, kept: np.ndarray, absent: np.ndarray | None) -> None:
        self.array = array
        self.select = partial(_select, kept=np.flatnonzero(kept), absent=absent)
        self.shape = (len(array), int(kept.sum()))

    def as_matrix(self) -> Matrix:
        """Itself, unless the field is Dask's or on a GPU."""
        if isinstance(self.array[:1].data, np.ndarray):
            return self
        data = self.array.data
        if self.array.chunks is None:
            return self.select(data)
        if data.npartitions > data.numblocks[0]:
            data = data.rechunk(("auto", *data.shape[1:]))
        rows = data.reshape(len(data), -1)
        return rows.map_blocks(self.select, chunks=(rows.chunks[0], self.shape[1:]), meta=rows)

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.select(self.array[rows].data)

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        return self[:]


def _select(maps: Any, kept: np.ndarray, absent: np.ndarray | None) -> Any:
    """If `absent` is given, those must be just the cells that are missing."""
    rows = maps.reshape(len(maps), -1)
    if absent is not None:
        gaps = np.isnan(rows)
        if not all(np.array_equal(to_numpy(some), absent) for some in (gaps.any(0), gaps.all(0))):
            raise ValueError(
                "Some cells are missing only at times. Pass missing='mean' or missing='em' to fill "
                "their gaps, or mask them throughout."
            )
    return rows if len(kept) == rows.shape[1] else rows.take(kept, axis=1)
