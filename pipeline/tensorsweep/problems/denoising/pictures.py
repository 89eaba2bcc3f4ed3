"""The clean, noisy and denoised images, a magnified part of them, and the learned atoms."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import uniform_filter

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.dictionary.pictures import mosaic
from tensorsweep.problems.spec import Picture

# The side of the magnified part, in pixels.
DETAIL = 64


def pictures(estimates: Mapping[str, Arrays]) -> list[Picture]:
    first = next(iter(estimates.values()))
    views = [("Clean", first["clean_view"]), ("Noisy", first["noisy_view"])]
    views += [(label, found["denoised_view"]) for label, found in estimates.items()]
    panels = [(label, view / np.float32(255)) for label, view in views]
    detail, colour = _busiest(panels[0][1]), first["clean_view"].ndim == 3
    atoms = [
        (label, _atom_sheet(found["atoms"], colour))
        for label, found in estimates.items()
        if "atoms" in found
    ]
    corner, extent = (
        np.array([[s.start, s.stop - s.start] for s in detail]).T / panels[0][1].shape[:2]
    )
    return [
        Picture("Images", panels, box=[*corner, *extent]),
        Picture("Magnified detail", [(label, image[detail]) for label, image in panels]),
        *([Picture("Atoms", atoms)] if atoms else []),
    ]


def _busiest(image: np.ndarray) -> tuple[slice, ...]:
    """The square in which neighbouring pixels differ most."""
    grey = image.mean(axis=2) if image.ndim == 3 else image
    side = min(DETAIL, max(min(grey.shape) // 2, 1))
    edges = np.abs(grey - uniform_filter(grey, 3))
    centre = np.unravel_index(uniform_filter(edges, side, mode="constant").argmax(), grey.shape)
    starts = np.clip(np.subtract(centre, side // 2), 0, np.subtract(grey.shape, side))
    return tuple(slice(start, start + side) for start in starts)


def _atom_sheet(atoms: np.ndarray, colour: bool) -> np.ndarray:
    """Each atom at full contrast around mid-grey; of a volume's atoms, the middle slices."""
    if atoms.ndim == 5:  # Those of a few volumes.
        atoms = atoms[..., 0]
    if atoms.ndim == 4 and not colour:
        atoms = atoms[:, atoms.shape[1] // 2]
    elif atoms.ndim == 4 and atoms.shape[3] != 3:  # Some channels were constant or equal.
        atoms = atoms[..., 0]
    peaks = np.abs(atoms).max(axis=tuple(range(1, atoms.ndim)), keepdims=True)
    return mosaic(0.5 + 0.5 * atoms / np.where(peaks > 0, peaks, 1), 1.0)
