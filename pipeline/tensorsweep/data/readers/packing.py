"""The scales and fill values of the CF conventions, which netCDF, HDF5 and zarr files use."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

_PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned")
_LIMITS = ("valid_range", "valid_min", "valid_max")
ATTRIBUTES = _PACKING + _LIMITS
DEFAULT_FILLS = {
    "int16": -(2**15) + 1,
    "int32": -(2**31) + 1,
    "int64": -(2**63) + 2,
    "uint16": 2**16 - 1,
    "uint32": 2**32 - 1,
    "uint64": 2**64 - 2,
    "float32": 15 * 2.0**119,
    "float64": 15 * 2.0**119,
}
"""What netCDF leaves where nothing was written. Any byte may be data, so bytes have none."""


def unpack(values: np.ndarray, attributes: Mapping[str, Any], netcdf: bool = False) -> np.ndarray:
    """The values in their units, with NaN where the file has none."""
    if values.dtype.kind not in "iuf" or not values.size:
        return values
    absent = _invalid(values, attributes)
    if netcdf and "_FillValue" not in attributes:
        absent = absent | _unwritten(values)
    packing = {name: np.squeeze(attributes[name])[()] for name in _PACKING if name in attributes}
    if packing:
        import xarray

        if "_Unsigned" in packing:
            packing["_Unsigned"] = packing["_Unsigned"].astype(str)
        dims = [f"dim_{k}" for k in range(values.ndim)]
        with warnings.catch_warnings(action="ignore", category=xarray.SerializationWarning):
            packed = xarray.Variable(dims, values, packing)
            values = xarray.conventions.decode_cf_variable("values", packed).values
    if not np.any(absent):
        return values
    return np.where(absent, np.nan, values.astype(np.result_type(values, np.float32), copy=False))


def _invalid(values: np.ndarray, attributes: Mapping[str, Any]) -> Any:
    """Where values lie outside the valid range. One of another type is in other units."""
    found = {name: np.ravel(attributes[name]) for name in _LIMITS if name in attributes}
    limits = {name: limit for name, limit in found.items() if limit.dtype.name == values.dtype.name}
    if not limits or "_Unsigned" in attributes:
        return False
    low = limits.get("valid_range", limits.get("valid_min", [-np.inf]))[0]
    high = limits.get("valid_range", limits.get("valid_max", [np.inf]))[-1]
    return (values < low) | (values > high)


def _unwritten(values: np.ndarray) -> Any:
    fill = DEFAULT_FILLS.get(values.dtype.name)
    if fill is None:
        return False
    found = values == fill
    # 65535 is also the white of a picture that uses all 16 bits.
    if values.dtype.name == "uint16" and found.any() and (values[~found] > fill / 2).any():
        return False
    return found
