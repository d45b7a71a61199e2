"""Against what eofs computes, written out in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastpca import PCA, integrations
from tests.contract import decaying

xr = pytest.importorskip("xarray")
eof = integrations.xarray.eof

LAND = np.random.default_rng(0).random((7, 12)) < 0.3
FIELD = xr.DataArray(
    np.where(LAND, np.nan, 280 + decaying(40, 84).reshape(40, 7, 12)),
    coords={
        "time": np.arange("2000-01", "2003-05", dtype="M8[M]").astype("M8[ns]"),
        "lat": np.linspace(-90, 90, 7, dtype="f4"),
        "lon": np.arange(0, 360, 30),
    },
    name="sst",
)
COSLAT = np.sqrt(np.cos(np.deg2rad(FIELD.lat.astype(float))))


def assert_as_eofs(modes, weights=COSLAT):
    z = ((FIELD - FIELD.mean("time")) * weights).values[:, ~LAND]
    _, singular, axes = np.linalg.svd(z, full_matrices=False)
    components = modes.components.transpose("mode", "lat", "lon").values
    axes = axes[:3] * np.sign(np.sum(axes[:3] * components[:, ~LAND], axis=1))[:, None]
    variances = singular**2 / 39
    assert_array_equal(np.isnan(components), [LAND] * 3)
    assert_allclose(components[:, ~LAND], axes, atol=1e-7)
    assert modes.scores.dims == ("time", "mode") and modes.mode.values.tolist() == [1, 2, 3]
    assert_allclose(modes.scores, z @ axes.T, atol=1e-6)
    assert_allclose(modes.explained_variance, variances[:3])
    assert_allclose(modes.explained_variance_ratio, variances[:3] / variances.sum())
    assert_allclose(modes.north_error, variances[:3] * np.sqrt(2 / 40))
    for name in FIELD.coords:
        assert modes[name].equals(FIELD[name])


def test_a_netcdf_field_with_land(tmp_path, backend):
    FIELD.to_netcdf(tmp_path / "sst.nc", engine="scipy")
    with xr.open_dataarray(tmp_path / "sst.nc") as field:
        modes = eof(field, 3, weights="coslat", backend=backend)
    assert_as_eofs(modes)
    modes.to_netcdf(tmp_path / "modes.nc", engine="scipy")


def test_weights_and_the_order_of_dimensions():
    assert_as_eofs(eof(FIELD, 3), weights=1)
    turned = FIELD.transpose("lon", "time", "lat")
    assert_as_eofs(eof(turned, 3, weights="coslat"))
    weights = (COSLAT * FIELD.lon).where(~LAND)  # with zeros, and NaN over land
    assert_as_eofs(eof(turned, 3, weights=weights), weights)


@pytest.mark.parametrize("chunks", [{"time": 15}, {"time": 15, "lon": 5}])
def test_dask_stays_lazy(chunks):
    pytest.importorskip("dask.array")
    modes = eof(FIELD.chunk(chunks), 3, weights="coslat", tol=1e-9)
    assert modes.scores.chunks is not None
    assert_as_eofs(modes)


def test_a_large_field_is_read_in_blocks():
    field = xr.concat([FIELD] * 1000, "time")
    modes = eof(field, 3, weights="coslat", memory_limit="10MB")
    xr.testing.assert_allclose(modes.components, eof(FIELD, 3, weights="coslat").components)


@pytest.mark.parametrize("time", [0, 20])
def test_cells_that_are_missing_at_times(time):
    field = FIELD.copy()
    field[time, 3] = np.nan
    with pytest.raises(ValueError, match="missing only at times"):
        eof(field, 3)
    components = eof(field, 3, missing="mean").components.values
    assert_array_equal(np.isnan(components), [LAND] * 3)
    expected = PCA(3, missing="mean").fit(field.values[:, ~LAND])
    assert_allclose(components[:, ~LAND], expected.components_, atol=1e-9)


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        (FIELD.to_dataset(), {}, "one variable"),
        (FIELD, {"dim": "year"}, "no dimension 'year'"),
        (FIELD * np.nan, {}, "every cell is missing"),
        (FIELD.rename(lat="y"), {"weights": "coslat"}, "needs a coordinate of latitudes"),
        (FIELD.assign_coords(lat=FIELD.lat + 90), {"weights": "coslat"}, "from -90 to 90"),
        (FIELD, {"weights": "area"}, "'coslat', or a DataArray"),
        (FIELD, {"weights": -COSLAT}, "not negative"),
        (FIELD, {"weights": COSLAT[1:]}, "cannot align"),
        (FIELD, {"weights": COSLAT, "scale": True}, "not both"),
    ],
)
def test_errors(field, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        eof(field, 3, **options)
