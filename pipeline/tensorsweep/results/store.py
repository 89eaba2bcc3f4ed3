"""An experiment's results: `results/EXPERIMENT.zarr`, and the estimates beside the ledger.

docs/formats.md describes its groups and variables.
"""

import shlex
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.results.atomic import replacing
from tensorsweep.results.meta import Meta
from tensorsweep.results.packs import unpack

FORMAT = 2
"""Format 2 only adds to format 1, so one reader serves both."""
# Names with a hyphen or a space, which no parameter or metric can have.
FIGURE_DATA = "figure-data"
COMPLEXITY, THEORY = "sample complexity", "theory curve"
TRACE_DIMS = ("grid point", "solver", "trace step")


@dataclass(frozen=True)
class Results:
    """An experiment's numbers in memory. Methods pick a run by label, as `Dataset.sel` does."""

    meta: Meta
    data: xr.Dataset
    details: xr.Dataset
    folder: Path
    """The `results` folder."""
    figure_data: dict[str, xr.Dataset] = field(default_factory=dict)
    """Any of `convergence`, `pictures` and `complexity`, reduced to what a report draws."""

    def estimate(self, **where: Any) -> dict[str, np.ndarray] | None:
        """A run's kept arrays, with its convergence curve as `trace`; None if none were kept."""
        address = self.details["estimate"].sel({"replicate": 0, **where})
        if open_dims := [str(dim) for dim, size in address.sizes.items() if size > 1]:
            raise InputError(f"choose one run: also give {', '.join(open_dims)}")
        return unpack(self.folder / "ledger", address.item()) if address.item() else None

    def parameters(self, **where: Any) -> dict[str, Any]:
        """The data source's fixed parameters, and the values of the given axes."""
        values = dict(self.meta.data)
        for dim in self.meta.axes.keys() & where.keys() & self.data.indexes.keys():
            position = self.data.indexes[dim].get_loc(where[dim])
            values |= {name: column[position] for name, column in self.meta.axes[dim].items()}
        for name, (leader, factor) in self.meta.ties.items():
            if leader in values:
                value = values[leader]
                values[name] = value if factor == 1 else np.multiply(value, factor).tolist()
        return values

    def replay_command(self, **where: Any) -> str:
        """The shell command that computes one run again, in one process."""
        choices = [f"{dim}={label}" for dim, label in where.items()]
        words = [self.meta.config_file, self.meta.name, *choices, *["--quick"] * self.meta.quick]
        return shlex.join(["tensorsweep", "replay", *words])

    def save(self) -> None:
        attrs = {"format": FORMAT, "tensorsweep": self.meta.model_dump_json()}
        with replacing(self.folder / f"{self.meta.name}.zarr") as draft:
            _write_group(self.details, draft, group="details")
            for name, dataset in self.figure_data.items():
                _write_group(dataset, draft, group=f"{FIGURE_DATA}/{name}")
            _write_group(self.data.assign_attrs(attrs), draft)


def _write_group(dataset: xr.Dataset, path: Path, group: str | None = None) -> None:
    """Write every chunk, so that a missing one is always damage, and keep the files few."""
    encoding = {
        name: {"chunks": tuple(max(size, 1) for size in variable.shape)}
        for name, variable in dataset.data_vars.items()
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        dataset.to_zarr(path, group=group, mode="a", encoding=encoding, write_empty_chunks=True)


def load(experiment: str, folder: str | Path = "results") -> Results:
    """Read an experiment's results."""
    path = Path(folder, f"{experiment}.zarr")
    if not path.is_dir():
        raise InputError(f"{path} does not exist; run the experiment first")
    data = xr.open_zarr(path, chunks=None)
    if (version := data.attrs.get("format")) not in range(1, FORMAT + 1):
        raise InputError(f"{path} has format {version}, newer than {FORMAT}; upgrade tensorsweep")
    for node in {file.parent for file in path.rglob("zarr.json")}:
        # zarr would read a missing chunk as NaN.
        if node not in (path, path / "details") and sum(map(Path.is_file, node.rglob("*"))) < 2:
            raise InputError(f"{node} has lost its data; run the experiment again to rebuild it")

    def read(group: Path) -> xr.Dataset:
        return xr.open_zarr(group, chunks=None, consolidated=False).load()

    meta = Meta.model_validate_json(data.attrs["tensorsweep"])
    figure_data = {group.name: read(group) for group in path.glob(f"{FIGURE_DATA}/*/")}
    return Results(meta, data.load(), read(path / "details"), Path(folder), figure_data)
