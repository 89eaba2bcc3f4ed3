"""Read a file for each sample into one array, and a mask that goes with it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.arrays import as_floats, is_array, read_variable
from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.geometry import Geometry, as_samples, common_geometry, conform, reoriented
from tensorsweep.data.images import read_image
from tensorsweep.data.readers.nifti import (
    NIFTI_SUFFIXES,
    affine_in_millimetres,
    nifti_variable,
    open_nifti,
    volumes_first,
)
from tensorsweep.errors import InputError


def stack_files(paths: Sequence[Path]) -> tuple[np.ndarray, Geometry]:
    """One sample from each file. Maps must share a grid, and are turned as most of them lie."""
    maps = {path: open_nifti(path) for path in paths if suffix(path) in NIFTI_SUFFIXES}
    grids = {
        path: Geometry(one.shape[:3], affine_in_millimetres(one)) for path, one in maps.items()
    }
    grid = common_geometry(grids) if grids else Geometry(())
    stack = np.empty(0, np.float32)
    for index, path in enumerate(paths):
        sample = _read_sample(path, maps.pop(path, None))
        if path in grids:
            sample = reoriented(sample, grids[path], grid)
        if index == 0:
            stack = np.empty((len(paths), *sample.shape), sample.dtype)
        if sample.shape != stack.shape[1:]:
            raise InputError(
                f"{path} has shape {sample.shape} but {paths[0]} has {stack.shape[1:]}; "
                "bring all the samples to one shape"
            )
        if sample.itemsize > stack.itemsize:
            narrow, stack = stack, np.empty(stack.shape, sample.dtype)
            stack[:index] = narrow[:index]
        stack[index] = sample
    return stack, Geometry(stack.shape[1:], grid.affine)


def read_mask(file: DataFile, target: Geometry, origin: str) -> np.ndarray:
    """True for each entry of a sample at which the file is neither 0 nor NaN."""
    if is_array(file.path):
        values, own = as_samples(read_variable(file), None)
    else:
        values = read_image(file).grey[None]
        own = Geometry(values.shape[1:])
    if values.dtype.kind not in "biuf":
        raise InputError(f"the mask {describe(file)} holds {values.dtype}, not real numbers")
    # A mask of space serves each volume of a series, and a picture's serves each colour.
    shape, count = target.shape, len(own.shape)
    if own.affine is not None and target.affine is not None:
        target = replace(target, shape=shape[-max(count, min(len(shape), 3)) :])
    elif shape == (*own.shape, 3):
        target = own
    mask = conform(values, own, target, (f"the mask {describe(file)}", origin))[0]
    mask = (mask != 0) & (mask == mask)
    if not mask.any():
        raise InputError(f"the mask {describe(file)} is 0 everywhere, so it leaves nothing")
    return np.broadcast_to(mask[..., None] if target is own else mask, shape).copy()


def _read_sample(path: Path, nifti: Any) -> np.ndarray:
    if not is_array(path):
        image = read_image(path)
        # One folder may mix bit depths, so 8- and 16-bit pictures are brought to [0, 1].
        return image.normalised(image.pixels)
    if nifti is None:
        array = read_variable(DataFile(path=path)).values
    else:
        with reading(path, "NIfTI"):
            array = volumes_first(nifti_variable(nifti).values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    return array if array.dtype == np.float32 else as_floats(array)
