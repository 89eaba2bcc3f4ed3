"""A picture or a volume, with what is needed to write another like it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
_FIXED_PEAKS = {"int8": 127.0, "uint8": 255.0, "int16": 32767.0, "uint16": 65535.0}


@dataclass(frozen=True)
class Image:
    """A picture, of shape (rows, cols) or (rows, cols, 3), or a volume."""

    pixels: np.ndarray
    """float32, on the file's own scale."""
    peak: float
    """The value of white: 255 for 8 bits, 4095 if the file says that it uses 12."""
    colour: bool
    """Whether the last axis is red, green and blue."""
    dtype: np.dtype
    """How the file stores a value."""
    alpha: np.ndarray | None = None
    packed_bits: int | None = None
    """The stored depth, if it is less than the type's, as in a 12-bit TIFF."""
    colour_axis: int = -1
    """Where the file has the colours."""
    channel_axis: int | None = None
    """An axis of `pixels` that counts separate measurements, such as a microscope's stains."""
    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    stored_shape: tuple[int, ...] | None = None
    """The file's own shape, with its singleton axes."""
    nifti_header: Any = None
    affine: np.ndarray | None = None
    """NIfTI: from indices to space, in the header's units."""
    tiff_options: dict[str, Any] | None = None
    """What `tifffile.imwrite` needs to keep the axes, the calibration and the colour table."""

    @property
    def grey(self) -> np.ndarray:
        """The luma, on the same scale."""
        return self.pixels @ LUMA if self.colour else self.pixels

    @property
    def has_fixed_peak(self) -> bool:
        """Whether the file's type fixes the peak. Otherwise it was taken from the values."""
        return self.dtype.name in _FIXED_PEAKS

    def normalised(self, values: np.ndarray) -> np.ndarray:
        """`values` of this image divided by the most that it can store, if its type fixes that."""
        if not self.has_fixed_peak:
            return values
        top = 2**self.packed_bits - 1 if self.packed_bits else _FIXED_PEAKS[self.dtype.name]
        return values / np.float32(top)

    def with_depth(self, bits: int | None) -> Self:
        """With the peak of a camera's depth, if the file states one that the values bear out."""
        if not bits or bits < 8 or self.dtype.kind not in "iu" or 2**bits > self.peak:
            return self
        return replace(self, peak=2.0**bits - 1) if self.pixels.max() < 2**bits else self

    @classmethod
    def from_values(cls, values: np.ndarray, colour: bool, has_alpha: bool = False) -> Self:
        if values.dtype == bool:
            values = np.where(values, np.uint8(255), np.uint8(0))
        alpha = None
        if has_alpha:
            alpha, values = values[..., -1].copy(), values[..., :3] if colour else values[..., 0]
        pixels = values.astype(np.float32, order="C")
        return cls(pixels, _peak(values), colour, values.dtype.newbyteorder("="), alpha)

    @classmethod
    def from_channels(cls, values: np.ndarray) -> Self:
        """Grey, grey and alpha, RGB or RGBA, by the number of channels."""
        channels = values.shape[2] if values.ndim == 3 else 1
        return cls.from_values(values, colour=channels >= 3, has_alpha=channels in (2, 4))


def _peak(values: np.ndarray) -> float:
    """The value of white. A type of more than 16 bits fixes none, so it comes from the values."""
    if values.dtype.name in _FIXED_PEAKS:
        return _FIXED_PEAKS[values.dtype.name]
    top = float(np.abs(values).max(initial=0, where=values == values))  # A NaN is no value.
    if values.dtype.kind in "iu":
        return next(white for white in (255.0, 65535.0, top) if top <= white)
    return max(top, 1.0)


def grey_if_possible(values: np.ndarray) -> np.ndarray:
    """A palette of greys gives a grey picture."""
    if (values[..., 1:3] != values[..., :1]).any():
        return values
    return values[..., [0, 3]] if values.shape[-1] == 4 else values[..., 0]
