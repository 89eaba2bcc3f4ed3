"""HDF5 datasets, which may be linked, virtual, or stored in other files."""

import os
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.names import choose_variable
from tensorsweep.data.readers.packing import ATTRIBUTES, DEFAULT_FILLS, unpack
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError, MissingDataError

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf", ".he5", ".nxs")
NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf")


def read_hdf5(path: Path, key: str | None) -> Variable | None:
    """The dataset, or None if it is a variable of a netCDF-4 file, which is HDF5 too."""
    import h5py

    with _open(path) as file:
        link = file.get(key, getlink=True) if key else None
        if "_NCProperties" in file.attrs and isinstance(link, h5py.HardLink | None):
            return None
        name = _choose(file, path, key)
        list(_files_of(file, name))
        dataset = file[name]
        present = set(dataset.attrs)
        attributes = {name: dataset.attrs[name] for name in ATTRIBUTES if name in present}
        netcdf = dataset.dtype.kind == "f" and dataset.fillvalue == DEFAULT_FILLS["float32"]
        dims = dataset.dims if present & {"DIMENSION_LABELS", "DIMENSION_LIST"} else ()
        scales = {k: dim[0] for k, dim in enumerate(dims) if len(dim)}
        axes = tuple(
            dim.label or (scales[k].name.rpartition("/")[2] if k in scales else "")
            for k, dim in enumerate(dims)
        )
        coordinates = {k: scale[()] for k, scale in scales.items()}
        return Variable(unpack(_values(dataset), attributes, netcdf), axes, coordinates)


def _values(dataset: Any) -> np.ndarray:
    import h5py

    file, name = dataset.file, dataset.name
    if dataset.external and (Path(file.filename).parent / dataset.external[0][0]).is_file():
        # HDF5 looks in the working directory, unless it is told the folder on first opening.
        access = h5py.h5p.create(h5py.h5p.DATASET_ACCESS)
        access.set_efile_prefix(b"${ORIGIN}")
        dataset.id.close()
        dataset = h5py.Dataset(h5py.h5d.open(file.id, name.encode(), access))
    return np.asarray(dataset[()])


def check_stored(path: Path, name: str) -> None:
    """Refuse a dataset of which some part is absent, and would be read as zeros."""
    with _open(path) as file:
        if name in file:
            list(_files_of(file, name))


def hdf5_files(path: Path, key: str | None) -> list[Path]:
    """The other files that a dataset is read from."""
    with _open(path) as file:
        # With no key, a netCDF file may hold coordinates beside its one variable.
        names = [_choose(file, path, key)] if key else _datasets(file, "", []).values()
        return [found for name in names if file.get(name) for found in _files_of(file, name)]


def _open(path: Path) -> Any:
    import h5py

    return h5py.File(path, "r", locking=False)


def _choose(file: Any, path: Path, key: str | None) -> str:
    import h5py

    if key and file.get(key, getlink=True) and not isinstance(file.get(key), h5py.Group):
        return key
    if key is None:
        found = list(_datasets(file, "", []).values())
        arrays = [name for name in found if not getattr(file.get(name), "is_scale", True)]
        return choose_variable(path, key, arrays or found)
    return choose_variable(path, key, list(_datasets(file, "", [], aliases=True).values()))


def _datasets(group: Any, prefix: str, parents: list[Any], aliases: bool = False) -> dict[Any, str]:
    """A path for each dataset and each broken link, or with `aliases` every path."""
    import h5py

    found: dict[Any, str] = {}
    for name in group:
        node = group.get(name)
        if isinstance(node, h5py.Group) and node not in (*parents, group):
            found = _datasets(node, f"{prefix}{name}/", [*parents, group], aliases) | found
        elif isinstance(node, h5py.Dataset | None):
            found.setdefault(prefix + name if aliases or node is None else node, prefix + name)
    return found


def _files_of(file: Any, name: str) -> Iterator[Path]:
    """The other files on the way to a dataset and behind it, each checked to hold its part."""
    import h5py

    node, link = file, None
    for part in filter(None, name.split("/")):
        link, child = node.get(part, getlink=True), node.get(part)
        if link is None:
            raise InputError(
                f"{file.file.filename} lacks {name!r}, to which a link or a virtual dataset points"
            )
        if isinstance(link, h5py.SoftLink):
            yield from _files_of(node.file if link.path.startswith("/") else node, link.path)
        elif isinstance(link, h5py.ExternalLink):
            yield (path := _find(node, link.filename, "HDF5_EXT_PREFIX"))
            with _open(path) as other:
                yield from _files_of(other, link.path)
        node = child
    if isinstance(node, h5py.Dataset) and isinstance(link, h5py.HardLink):
        yield from _virtual_files(node) if node.is_virtual else _raw_files(node)


def _virtual_files(dataset: Any) -> Iterator[Path]:
    mapped = 0.0
    for part in dataset.virtual_sources():
        sources, size = [(part.file_name, part.dset_name)], _selected(part.vspace)
        if "%b" in part.file_name:  # Numbered files, as many as exist.
            names = (part.file_name.replace("%b", str(number)) for number in count())
            found = takewhile(lambda name: _candidates(dataset, name, "HDF5_VDS_PREFIX"), names)
            sources = [(name, part.dset_name) for name in found]
        for name, inner in sources:
            path = Path(dataset.file.filename)
            if name != ".":
                yield (path := _find(dataset, name, "HDF5_VDS_PREFIX"))
            with _open(path) as other:
                yield from _files_of(other, inner)
                if other[inner].size < size < np.inf:
                    raise InputError(
                        f"{path}: {inner} has shape {other[inner].shape}, which is less than "
                        f"{dataset.file.filename} takes from it"
                    )
        mapped += size
    fill = dataset.fillvalue
    if mapped < dataset.size and fill == fill and "_FillValue" not in dataset.attrs:
        raise InputError(
            f"{dataset.file.filename}: the virtual dataset {dataset.name} has a source for only "
            f"{mapped:.0f} of its {dataset.size} values, and the rest would be read as {fill}; "
            "map them, or make its fill value NaN"
        )


def _selected(space: Any) -> float:
    """How many values a selection holds: infinitely many if it grows with its source."""
    import h5py

    if space.get_select_type() == h5py.h5s.SEL_HYPERSLABS and space.is_regular_hyperslab():
        _, _, counts, blocks = space.get_regular_hyperslab()
        if h5py.h5s.UNLIMITED in (*counts, *blocks):
            return np.inf
    return space.get_select_npoints()


def _raw_files(dataset: Any) -> Iterator[Path]:
    left = dataset.nbytes
    for name, offset, size in dataset.external or ():
        if left > 0:
            yield (path := _find(dataset, name))
            if path.stat().st_size < offset + min(size, left):
                raise InputError(
                    f"{path}, which holds {dataset.file.filename}'s values, is cut off"
                )
        left -= size


def _find(node: Any, name: str, variable: str | None = None) -> Path:
    found = _candidates(node, name, variable)
    if not found:
        raise MissingDataError(
            f"{node.file.filename} keeps its values in {name}, which is missing; "
            "put that file beside it"
        )
    return found[0]


def _candidates(node: Any, name: str, variable: str | None) -> list[Path]:
    """The files of this name, in the order in which HDF5 tries them."""
    own = Path(node.file.filename)
    paths = [own.parent / name, Path(name)]
    if variable:
        short = Path(name).name if Path(name).is_absolute() else name
        prefixes = filter(None, os.environ.get(variable, "").split(os.pathsep))
        folders = (*map(Path, prefixes), own.parent, Path(), own.resolve().parent)
        paths = [Path(name)] * (short != name) + [Path(folder, short) for folder in folders]
    return [path.absolute() for path in paths if path.is_file()]
