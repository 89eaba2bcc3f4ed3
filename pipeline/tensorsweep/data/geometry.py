"""Where a sample's entries lie, and whether two files put them in the same places."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError
from tensorsweep.wording import listed

_TOLERANCE = 0.05  # of a step: above a header's rounding, and far below the usual half-voxel slip
_MOST_GRIDS = 8  # among which the usual one is sought


@dataclass(frozen=True)
class Geometry:
    """What a file says about the axes of one sample."""

    shape: tuple[int, ...]
    affine: np.ndarray | None = None
    """From indices along the last three axes (or a picture's two) to millimetres."""
    axes: tuple[str, ...] = ()
    coordinates: dict[int, np.ndarray] = field(default_factory=dict)

    @property
    def voxels(self) -> np.ndarray:
        """The extent in space."""
        return np.array((*self.shape[-3:], 1, 1)[:3])


def as_samples(variable: Variable, axis: int | None) -> tuple[np.ndarray, Geometry]:
    """A view with `axis` first and space last. With no axis, the variable is the one sample."""
    values, affine = variable.values, variable.affine
    rest = [k for k in range(values.ndim) if k != axis]
    if affine is not None:
        space = [k for k in rest if k < 3]
        rest = [k for k in rest if k >= 3] + space
        columns = [*space, *(k for k in range(3) if k not in space), 3]
        affine = affine[:, columns] if len(space) == 3 or space == rest else None
    X = values.transpose(rest)[None] if axis is None else values.transpose(axis, *rest)
    if variable.affine is not None:
        return X, Geometry(X.shape[1:], affine)
    found = {
        new: variable.coordinates[k] for new, k in enumerate(rest) if k in variable.coordinates
    }
    return X, Geometry(X.shape[1:], None, tuple(variable.names[k] for k in rest), found)


def conform(X: np.ndarray, own: Geometry, target: Geometry, names: tuple[str, str]) -> np.ndarray:
    """The samples `X` with their axes in the order and direction of `target`, or an error."""
    if own.affine is not None and target.affine is not None:
        if not _same_places(own, target):
            raise InputError(
                f"{names[0]} ({_described(own)}) is not on the grid of {names[1]} "
                f"({_described(target)}), so a voxel is not the same place in both; "
                "resample one to the other"
            )
        X = reoriented(X, own, target)
    elif own.axes and len(own.axes) == len(target.axes):
        X = _by_labels(X, own, target, names)
    if X.shape[1:] != target.shape:
        raise InputError(
            f"the samples in {names[0]} have shape {X.shape[1:]} "
            f"but those in {names[1]} have {target.shape}"
        )
    return X


def common_geometry(maps: Mapping[Path, Geometry]) -> Geometry:
    """The commonest of these grids, if all are the same but for their order of axes."""
    stored: dict[tuple[object, ...], list[Path]] = defaultdict(list)
    for path, one in maps.items():
        stored[one.shape, np.asarray(one.affine).tobytes()].append(path)
    kinds: list[list[Path]] = []
    for paths in sorted(stored.values(), key=len, reverse=True):
        # Maps in their native spaces all differ, and one comparison with each would take minutes.
        same = (kind for kind in kinds[:_MOST_GRIDS] if _same_places(maps[paths[0]], maps[kind[0]]))
        if kind := next(same, None):
            kind += paths
        else:
            kinds.append(paths)
    usual = max(kinds, key=len)
    target = maps[usual[0]]
    if odd := [path for kind in kinds if kind is not usual for path in kind]:
        raise InputError(
            f"{len(odd)} of the {len(maps)} maps are not on the others' grid, so a voxel is not "
            f"the same place in all: {listed(odd, 20)}. {_contrast(odd[0], maps[odd[0]], target)}"
            f", but {_contrast(usual[0], target, maps[odd[0]])}; resample them to one grid"
        )
    return target


def reoriented(X: np.ndarray, own: Geometry, target: Geometry) -> np.ndarray:
    """A view of maps that are on the grid of `target`, with their axes turned as it has them."""
    if np.all(own.affine == target.affine):
        return X
    order, signs = _axis_map(own, target)
    lead = X.ndim - min(len(own.shape), 3)
    space = X.reshape(*X.shape[:lead], *own.voxels)
    space = np.flip(space, tuple(lead + k for k in range(3) if signs[k] < 0))
    space = np.moveaxis(space, range(lead, lead + 3), lead + order)
    return space.reshape(*X.shape[:lead], *target.shape[-3:])


def _axis_map(own: Geometry, target: Geometry) -> tuple[np.ndarray, np.ndarray]:
    """The axis of `target` that each axis of `own` runs along, and in which direction."""
    steps = (np.linalg.pinv(np.asarray(target.affine)) @ own.affine)[:3, :3]
    order = np.abs(steps).argmax(axis=0)
    return order, np.sign(steps[order, range(3)])


def _same_places(own: Geometry, target: Geometry) -> bool:
    """Whether the corners of the two grids meet, once the axes are turned alike."""
    if np.all(own.affine == target.affine):
        return bool((own.voxels == target.voxels).all())
    order, signs = _axis_map(own, target)
    if sorted(order) != [0, 1, 2] or (own.voxels != target.voxels[order]).any():
        return False
    corners = np.array(list(product(*((0, size - 1) for size in own.voxels))))
    relative = np.linalg.pinv(np.asarray(target.affine)) @ own.affine
    found = corners @ relative[:3, :3].T + relative[:3, 3]
    slip = found[:, order] - np.where(signs < 0, own.voxels - 1 - corners, corners)
    # Pictures need only lie alike within their plane.
    return bool(np.abs(slip[:, : len(own.shape)]).max() <= _TOLERANCE)


def _contrast(path: Path, own: Geometry, other: Geometry) -> str:
    if sorted(own.shape) != sorted(other.shape):
        return f"{path.name} has shape {own.shape}"
    return f"{path.name} is {_described(own)}"


def _described(geometry: Geometry) -> str:
    from nibabel import aff2axcodes, affines

    affine = np.asarray(geometry.affine)
    sizes = " × ".join(f"{size:.4g}" for size in affines.voxel_sizes(affine))
    origin = ", ".join(f"{value:.5g}" for value in affine[:3, 3])
    codes = "".join(code or "?" for code in aff2axcodes(affine))
    tilt = np.degrees(affines.obliquity(affine).max())
    tilted = f", tilted by {tilt:.2g}°" if tilt > 0.01 else ""
    return f"{codes}{tilted}, with {geometry.shape} voxels of {sizes} mm from ({origin})"


def _by_labels(
    X: np.ndarray, own: Geometry, target: Geometry, names: tuple[str, str]
) -> np.ndarray:
    """Match named axes by their names, and the entries along them by their coordinates."""
    order = list(range(len(own.axes)))
    if sorted(own.axes) == sorted(target.axes) and len(set(own.axes)) == len(order):
        order = [own.axes.index(name) for name in target.axes]
    X = X.transpose(0, *(k + 1 for k in order))
    for axis, wanted in target.coordinates.items():
        found = own.coordinates.get(order[axis])
        if found is None or found.shape != wanted.shape or _equal(found, wanted):
            continue
        rows = np.argsort(found)[np.argsort(np.argsort(wanted))]
        if not _equal(found[rows], wanted):
            raise InputError(
                f"along {target.axes[axis] or f'axis {axis}'}, {names[0]} has "
                f"{listed(found.tolist(), 4)} but {names[1]} has {listed(wanted.tolist(), 4)}; "
                "bring them to the same coordinates"
            )
        X = X.take(rows, axis + 1)
    return X


def _equal(found: np.ndarray, wanted: np.ndarray) -> bool:
    if found.dtype.kind not in "iuf" or wanted.dtype.kind not in "iuf":
        return np.array_equal(found.astype(str), wanted.astype(str))
    steps = np.diff(np.unique(wanted).astype(float))
    allowed = _TOLERANCE * steps.min() if len(steps) else 0
    return np.allclose(found, wanted, rtol=np.finfo(np.float32).eps, atol=allowed)
