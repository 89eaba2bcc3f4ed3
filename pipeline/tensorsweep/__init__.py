"""Reproducible parameter sweeps for tensor methods."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tensorsweep.results.store import Results


def load(experiment: str, folder: str | Path = "results") -> "Results":
    """An experiment's dataset and estimates: `load("demo").estimate(solver="tpgd", rank=3)`."""
    from tensorsweep.results import store  # xarray is slow to import

    return store.load(experiment, folder)


def run(
    config: str | Path | Mapping[str, Any],
    cores: int | None = None,
    *,
    quick: bool = False,
    profile: str | None = None,
) -> dict[str, "Results"]:
    """What `tensorsweep run` does, for a config's path or its content. Returns results by name."""
    from tensorsweep.cli.from_python import run_config

    return run_config(config, cores, quick, profile)
