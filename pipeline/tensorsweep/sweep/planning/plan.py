"""A config, expanded: what every cell of every experiment asks for."""

from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from tensorsweep.results.meta import Meta
from tensorsweep.sweep.config.schema import Cluster, Storage
from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.ledger.records import Part

RESULTS = Path("results")
LEDGER = RESULTS / "ledger"
STATE = RESULTS / ".state"
"""What the workflow keeps between steps. All of it can be made again."""
LAUNCH_LOCK = STATE / "lock"
REPORTS = Path("reports")
LOGS = Path("logs")
BASE_MEMORY = 300_000_000
"""What a process takes with the libraries loaded."""


class Point(Struct):
    """A data source with all its parameters: an instance for each replicate."""

    part: Part
    source: str
    parameters: dict[str, Any]
    files: dict[str, str]
    """Absolute path → content hash."""
    shape: tuple[int, ...] = ()
    nbytes: int = 0
    infeasible: str = ""


class Setting(Struct):
    """A solver with all its parameters."""

    part: Part
    solver: str
    parameters: dict[str, Any]
    tune: dict[str, list[Any]]
    """Candidates for the parameters that validation chooses."""
    seeded: bool
    """Whether the sweep sets its `random_state`."""


class Method(Struct):
    """What all the runs of an experiment share."""

    protocol: str
    metrics: dict[str, str]
    seed: int
    folds: int
    timeout: float | None
    store: str


@dataclass
class Experiment:
    """The cells of one experiment. Replicates are not expanded."""

    meta: Meta
    method: Method | None = None
    replicates: int = 0
    dims: dict[str, list[Any]] = field(default_factory=dict)
    """The labels of `solver`, then of each axis. A searched axis comes last."""
    coords: dict[str, tuple[str, list[Any]]] = field(default_factory=dict)
    """Each zipped parameter's dimension and labels."""
    points: list[Point] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    point_of: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    setting_of: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Indices into `points` and `settings`, with the shape of `dims`."""
    impossible: dict[tuple[tuple[int, ...], int], str] = field(default_factory=dict)
    """(data shape, setting index) → why the solver declares it impossible."""
    log_axis: bool = False
    """Whether thresholds are modelled on the logarithm of their axis."""

    @property
    def name(self) -> str:
        return self.meta.name

    @property
    def timeout(self) -> float | None:
        return self.method.timeout if self.method else None

    def why_infeasible(self, point: int, setting: int) -> str:
        data = self.points[point]
        return data.infeasible or self.impossible.get((data.shape, setting), "")

    def digest(self) -> str:
        """Changes with anything that shows in the experiment's dataset."""
        ids = [p.part.id for p in self.points] + [s.part.id for s in self.settings]
        meta = self.meta.model_dump_json(exclude={"config_file"})
        summary = repr((meta, self.dims, self.replicates, self.timeout, ids))
        combined = blake2b(summary.encode(), digest_size=8)
        combined.update(self.point_of.tobytes() + self.setting_of.tobytes())
        return combined.hexdigest()


@dataclass
class Plan:
    config: str
    """The config's path from the working directory, which names it in the ledger."""
    folder: Path
    cluster: Cluster | None
    storage: Storage
    experiments: list[Experiment]
    codes: dict[str, dict[str, Module]]

    @property
    def active(self) -> list[Experiment]:
        return [experiment for experiment in self.experiments if not experiment.meta.skipped]
