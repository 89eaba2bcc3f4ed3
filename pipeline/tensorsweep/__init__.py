"""Reproducible parameter sweeps for tensor methods."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tensorsweep.results.store import Results


def load(experiment: str, folder: str | Path = "results") -> "Results":
    """An experiment's dataset and estimates: `load("demo").estimate(solver="tpgd", rank=3)`."""
    from tensorsweep.results import store  # xarray is slow to import

    return store.load(experiment, folder)
