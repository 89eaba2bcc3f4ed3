"""An experiment's results: `results/EXPERIMENT.zarr`, and the estimates beside the ledger.

The root group has the dimensions `solver`, the grid axes and `replicate`, in that order. Its
variables are the metrics, `status`, `seconds`, `iterations` and a `chosen_PARAMETER` for each
parameter that was tuned or chosen by a solver. A success criterion adds `success` (1, 0, or NaN
for a run that is pending or infeasible) and, if it has an axis, `threshold_50`, `threshold_90`,
each with a `_low` and `_high` end of its 95% interval, and `threshold_status`: `found`,
`never met`, `always met`, `no trend`, `no metric`, `unresolved` or `pending`.

The group `details` has the same dimensions. It holds `message` (why a run failed), `estimate`
(an address in the packs, or "") and, where a solver has a previous version in the ledger,
`previous_status` and `previous_METRIC`.
"""

import shlex
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.results.atomic import replacing
from tensorsweep.results.meta import Meta
from tensorsweep.results.packs import unpack

FORMAT = 1


@dataclass(frozen=True)
class Results:
    """An experiment's numbers in memory. Methods pick a run by label, as `Dataset.sel` does."""

    meta: Meta
    data: xr.Dataset
    details: xr.Dataset
    folder: Path
    """The `results` folder."""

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
            write_zarr(self.details, draft, group="details")
            write_zarr(self.data.assign_attrs(attrs), draft)


def write_zarr(dataset: xr.Dataset, path: Path, group: str | None = None) -> None:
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
    for node in {file.parent for file in path.rglob("zarr.json")}:
        # zarr would read a missing chunk as NaN.
        if node not in (path, path / "details") and sum(map(Path.is_file, node.rglob("*"))) < 2:
            raise InputError(f"{node} has lost its data; run the experiment again to rebuild it")
    data = xr.open_zarr(path, chunks=None).load()
    if data.attrs.get("format") != FORMAT:
        raise InputError(f"{path} has format {data.attrs.get('format')}; upgrade tensorsweep")
    details = xr.open_zarr(path, group="details", chunks=None, consolidated=False).load()
    return Results(Meta.model_validate_json(data.attrs["tensorsweep"]), data, details, Path(folder))
