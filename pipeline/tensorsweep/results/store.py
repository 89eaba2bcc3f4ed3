"""An experiment's results: `results/EXPERIMENT.zarr`, and the estimates beside the ledger.

docs/formats.md describes its groups and variables.
"""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr

from tensorsweep.errors import InputError
from tensorsweep.results.atomic import replacing
from tensorsweep.results.meta import Meta, Statistic
from tensorsweep.results.packs import unpack

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

FORMAT = 2
"""Format 2 only adds to format 1, so one reader serves both."""
# Names with a hyphen or a space, which no parameter or metric can have.
FIGURE_DATA = "figure-data"
COMPLEXITY, THEORY = "sample complexity", "theory curve"
SAMPLING, TEST_RATIO, PARTS, PART = "run sampling", "test ratio", "parts of {}", "test part"
PERMUTATION, P_VALUE, SHUFFLED = "permutation", "p_value_{}", "shuffled {}"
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

    def compare(
        self,
        first: str,
        second: str,
        metric: str | None = None,
        *,
        statistic: Statistic | None = None,
        average_over: Sequence[str] | None = None,
    ) -> "pd.DataFrame":
        """The paired `difference`, first minus second, in a row for each grid point.

        `low` and `high` are its 95% interval, or NaN if the evidence gives none. `clear` is the
        report's verdict, which allows for all the pairs of solvers and grid points.
        """
        from tensorsweep.results import frames

        return frames.compare(frames.view(self, statistic, average_over), first, second, metric)

    def table(
        self,
        metric: str | None = None,
        statistic: Statistic | Literal["rank", "sd", "mcse", "low", "high"] | None = None,
        average_over: Sequence[str] | None = None,
    ) -> "pd.DataFrame":
        """A row for each grid point and a column for each solver. Defaults follow the config."""
        from tensorsweep.results import frames

        return frames.table(self, metric, statistic, average_over)

    def plot(
        self,
        x: str | None = None,
        y: str | None = None,
        ax: "Axes | None" = None,
        *,
        at: Mapping[str, Any] | None = None,
        solvers: Sequence[str] | None = None,
        statistic: Statistic | None = None,
        average_over: Sequence[str] | None = None,
    ) -> "Axes":
        """A metric against an axis, as in the report. `at` holds the other axes fixed."""
        from tensorsweep.results import frames, plot

        if average_over is None:
            average_over = [dim for dim in self.meta.average_over if dim not in (x, *(at or ()))]
        return plot.plot(frames.view(self, statistic, average_over), x, y, ax, at or {}, solvers)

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
        return shlex.join([*self.meta.program, "replay", *words])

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
    details = read(path / "details")
    supervised = meta.problem in ("regression", "classification")
    if version == 1 and supervised and not meta.skipped and meta.data.get("source") != "synthetic":
        # It does not say how its replicates were split, so they support no interval.
        cells = data["status"].isel(replicate=0, drop=True)
        details[SAMPLING] = xr.full_like(cells, "fixed", object)
        details[TEST_RATIO] = xr.zeros_like(cells, float)
    return Results(meta, data.load(), details, Path(folder), figure_data)
