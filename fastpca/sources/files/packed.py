"""Arrays that follow the CF conventions, as NetCDF's do: fill values, and packed integers."""

import base64
import struct
from typing import Any

import numpy as np

from ...blocks import readable_dtype
from ...blocks.dtypes import is_long_integer

# What NetCDF writes in masked and unwritten cells if there is no _FillValue. Bytes have none.
NETCDF_FILL_VALUES = {
    "int16": -32767,
    "int32": -2147483647,
    "int64": -9223372036854775806,
    "uint16": 65535,
    "uint32": 4294967295,
    "uint64": 18446744073709551614,
    "float32": 9.969209968386869e36,
    "float64": 9.969209968386869e36,
}


def unpacked(array: Any) -> Any:
    """An HDF5 dataset or Zarr array with the values that netCDF4 and xarray would show."""
    if np.dtype(array.dtype).kind not in "fiu" or not len(array.attrs):
        return array
    packed = Packed(array)
    return array if packed.is_plain else packed


class Packed:
    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape = array.shape
        self.chunks = array.chunks
        self.stored_dtype = _stored_dtype(array)
        self.scale = _number(array.attrs.get("scale_factor", 1))
        self.offset = _number(array.attrs.get("add_offset", 0))
        self.is_scaled = self.scale != 1 or self.offset != 0
        self.fill_values = _fill_values(array)
        self.dtype = readable_dtype(self.stored_dtype, gaps=True)

    @property
    def is_plain(self) -> bool:
        return not (self.is_scaled or self.fill_values or self.stored_dtype != self.array.dtype)

    def __getitem__(self, cells: slice | tuple[slice, slice]) -> np.ndarray:
        stored = self.array[cells]
        gaps = np.zeros(stored.shape, bool)
        for fill_value in self.fill_values:
            gaps |= stored == fill_value
        values = stored.view(self.stored_dtype)
        if is_long_integer(values.dtype) and not self.is_scaled:  # which floats would round
            return np.ma.masked_array(values, gaps)
        values = values.astype(self.dtype)
        values[gaps] = np.nan
        values *= self.scale
        values += self.offset
        return values


def _number(attribute: Any) -> float:
    """NetCDF keeps a number as an array of one."""
    return float(np.ravel(attribute)[0])


def _stored_dtype(array: Any) -> np.dtype:
    """Classic NetCDF has only signed integers, and marks those that are not."""
    dtype = np.dtype(array.dtype)
    is_unsigned = array.attrs.get("_Unsigned") in ("true", b"true")
    return np.dtype(dtype.str.replace("i", "u")) if is_unsigned else dtype


def _fill_values(array: Any) -> list[float]:
    """Other than NaN, which is a gap already."""
    declared = [array.attrs.get("_FillValue"), array.attrs.get("missing_value")]
    if declared[0] is None and "_Netcdf4Coordinates" in array.attrs:
        declared[0] = NETCDF_FILL_VALUES.get(array.dtype.name)
    if "_ARRAY_DIMENSIONS" in array.attrs and hasattr(array, "fill_value"):
        declared.append(array.fill_value)  # which is where xarray keeps it in Zarr's format 2
    if isinstance(declared[0], str):  # and in format 3, a float is eight bytes in base 64
        declared[0] = struct.unpack("<d", base64.b64decode(declared[0]))
    values = [value for attribute in declared for value in np.ravel(attribute).tolist()]
    return [value for value in values if isinstance(value, int | float) and not np.isnan(value)]
