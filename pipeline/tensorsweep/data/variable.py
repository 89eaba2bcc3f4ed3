"""An array with what its file says about its axes."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

_UNNAMED = ("dim_", "phony_dim_")  # what xarray, rdata and h5netcdf call an axis with no name


@dataclass(frozen=True)
class Variable:
    values: np.ndarray
    """In the file's own order of axes."""
    axes: tuple[str, ...] = ()
    """Each axis's name, or "" where it has none. Empty if the format has no names."""
    coordinates: dict[int, np.ndarray] = field(default_factory=dict)
    """The labels along each axis that has them, such as wavelengths."""
    affine: np.ndarray | None = None
    """NIfTI: from indices along the first three axes to millimetres."""
    column_major: bool = False
    """Saved by MATLAB or R, whose users count samples along the last axis as often as the first."""

    @property
    def names(self) -> tuple[str, ...]:
        """`axes`, with an entry for every axis."""
        return self.axes or ("",) * self.values.ndim

    @classmethod
    def from_xarray(cls, array: Any, values: np.ndarray) -> Self:
        """`values`, on the axes of a `DataArray`."""
        axes = tuple("" if str(dim).startswith(_UNNAMED) else str(dim) for dim in array.dims)
        found = {k: array[dim].values for k, dim in enumerate(array.dims) if dim in array.coords}
        return cls(values, axes, found)

    @classmethod
    def from_items(cls, items: list[np.ndarray]) -> Self:
        """A cell array or a list, of labels or of samples of one shape, with the items first."""
        if len({item.shape for item in items}) != 1:
            raise ValueError("its cells differ in shape, or some are empty")
        return cls(np.stack(items), ("sample", *[""] * items[0].ndim))
