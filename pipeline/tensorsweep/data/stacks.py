"""Read one sample from each of many NIfTI files, pictures or arrays."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.arrays import NIFTI_SUFFIXES, as_floats, is_array, read_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.images import read_image
from tensorsweep.data.reading import reading, suffix
from tensorsweep.errors import InputError


def stack_files(paths: Sequence[Path]) -> np.ndarray:
    """One sample from each file, read straight into a single array."""
    _check_orientations([path for path in paths if suffix(path) in NIFTI_SUFFIXES])
    stack = np.empty(0, np.float32)
    for index, path in enumerate(paths):
        sample = _read_sample(path)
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
    return stack


def _check_orientations(paths: Sequence[Path]) -> None:
    """Refuse maps whose axes point different ways, since one index would be different places."""
    import nibabel

    found: dict[str, Path] = {}
    for path in paths:
        with reading(path, "NIfTI"):
            image: Any = nibabel.load(path)
            found.setdefault("".join(map(str, nibabel.aff2axcodes(image.affine))), path)
    if len(found) > 1:
        examples = " but ".join(f"{path} is {codes}" for codes, path in list(found.items())[:2])
        raise InputError(f"the maps differ in orientation: {examples}; reorient them to one")


def _read_sample(path: Path) -> np.ndarray:
    if not is_array(path):
        image = read_image(path)
        # One folder may mix bit depths, so 8- and 16-bit pictures are brought to [0, 1].
        return image.normalised(image.pixels)
    array = read_array(DataFile(path=path))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    return as_floats(array)
