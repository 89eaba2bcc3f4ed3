"""A config, expanded: what every cell of every experiment asks for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct

from tensorsweep.results.meta import Meta
from tensorsweep.results.status import SCORED, Status
from tensorsweep.sweep.adapters.adapter import Adapter
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.sweep.config.schema import Storage
from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.ledger.records import NOT_A_NUMBER, Key, MetricScore, Part, Run
from tensorsweep.sweep.planning.sampling import sampling_of

if TYPE_CHECKING:
    from tensorsweep.sweep.planning.returned import Returned

BASE_MEMORY = 300_000_000
"""What a process takes with the libraries loaded."""
Index = tuple[int, int, int]
"""A run within its experiment: point index, setting index, replicate."""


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
    shared_nbytes: int = 0
    """The part of `nbytes` that is mapped from the dataset store, and held once on a machine."""
    mentions: list[str] = []
    """Of a user's source, the files that its text parameters may name."""
    sampling: str | None = "draws"
    """None where the runs have to show it."""
    test_ratio: float = 0.0
    read_bytes: int = 0
    """The size of its files, or of what its layout loaded."""

    def sampling_in(self, runs: Iterable[Run]) -> tuple[str, float]:
        """What its replicates are, and the test ratio, given any of its runs."""
        if self.sampling:
            return self.sampling, self.test_ratio
        sketches = {run.replicate: run.sketch for run in runs if run.sketch}
        return sampling_of([sketches[k] for k in sorted(sketches)], self.read_bytes)


class Setting(Struct):
    """A solver with all its parameters."""

    part: Part
    solver: str
    parameters: dict[str, Any]
    tune: dict[str, list[Any]]
    """Candidates for the parameters that validation chooses."""
    seeded: bool
    """Whether the sweep sets its `random_state`."""
    label: str = ""
    """The first solver of the config that has this setting."""
    mentions: list[str] = []
    """The files that its text parameters may name."""
    inputs: list[str] = []
    """The files and folders that the config says it depends on."""
    adapter: Adapter | None = None
    """How to call a solver that is not simply a class of this process."""


class Scorer(Struct):
    """The problem's scoring, or a user's metric."""

    id: str
    name: str
    reference: str
    code: str


class RunOptions(Struct):
    """What all the runs of an experiment share."""

    protocol: str
    scorer: Scorer
    """Its reference is the protocol's, if that does the scoring."""
    metrics: list[Scorer]
    seed: int
    folds: int
    timeout: float | None
    store: str

    def judged(self, run: Run) -> Run:
        """A run as it counts under this timeout, which another experiment may not share."""
        if not self.timeout or (run.seconds or 0) + run.scoring_seconds <= self.timeout:
            return run
        if run.status is Status.TIMEOUT:
            return run
        message = f"it took longer than the timeout of {self.timeout:g} s"
        stopped = Run(*run.key, Status.TIMEOUT, self.timeout, message=message)
        stopped.batch, stopped.inputs = run.batch, run.inputs
        return stopped

    def lacking(self, run: Run) -> list[Scorer]:
        """What has yet to score a run."""
        outdated = run.scorer != self.scorer.id and run.status in (*SCORED, Status.DIVERGED)
        scores, metrics = run.scores or {}, self.metrics if run.status in SCORED else ()
        return [self.scorer] * outdated + [metric for metric in metrics if metric.id not in scores]

    def scores(self, run: Run) -> dict[str, MetricScore]:
        """A run's score by each of the user's metrics, or else by an earlier version of it."""
        if not run.scores:
            return {}
        by_name = {score.name: score for score in run.scores.values()}
        found = {m.name: run.scores.get(m.id) or by_name.get(m.name) for m in self.metrics}
        return {name: score for name, score in found.items() if score}

    def failures(self, run: Run) -> dict[str, str]:
        """Why a healthy run has no value of some metrics."""
        failures = {k: NOT_A_NUMBER for k, value in (run.metrics or {}).items() if value == "nan"}
        return failures | {k: s.failure for k, s in self.scores(run).items() if s.failure}

    def values(self, run: Run) -> dict[str, Any]:
        """Each metric that a run has a value of."""
        if not run.scores:
            return run.metrics or {}
        scores = {k: s.value for k, s in self.scores(run).items() if s.value is not None}
        return (run.metrics or {}) | scores

    def parts(self, run: Run) -> dict[str, list[float]]:
        """How each fold or block of test samples moves a run's metrics."""
        return (run.parts or {}) | {k: s.parts for k, s in self.scores(run).items() if s.parts}


@dataclass
class PlannedExperiment:
    """The cells of one experiment. Replicates are not expanded."""

    meta: Meta
    options: RunOptions | None = None
    replicates: int = 0
    protocol: str = ""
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
    excluded: np.ndarray | None = None
    """With a `where`, the cells that it leaves out. Their points and settings mean nothing."""
    returned: "Returned | None" = None

    @property
    def name(self) -> str:
        return self.meta.name

    @property
    def timeout(self) -> float | None:
        return self.options.timeout if self.options else None

    def key(self, index: Index) -> Key:
        return self.points[index[0]].part.id, self.settings[index[1]].part.id, index[2]

    def runs_in(self, runs: Iterable[Run]) -> list[Run]:
        """Those that are of its data points and settings."""
        points, settings = ({x.part.id for x in xs} for xs in (self.points, self.settings))
        return [run for run in runs if run.point in points and run.setting in settings]

    def values(self, run: Run) -> dict[str, Any]:
        """Each metric that a run has a value of, under its name in the dataset."""
        assert self.options
        values = self.options.values(run)
        return self.returned.values(values, run.setting) if self.returned else values

    def why_infeasible(self, point: int, setting: int) -> str:
        data = self.points[point]
        return data.infeasible or self.impossible.get((data.shape, setting), "")

    def digest(self) -> str:
        """Changes with anything that shows in the experiment's dataset."""
        ids = [p.part.id for p in self.points] + [s.part.id for s in self.settings]
        ids += [s.id for s in (self.options.scorer, *self.options.metrics)] if self.options else []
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
    experiments: list[PlannedExperiment]
    codes: dict[str, dict[str, Module]]

    def hashes(self, code: str) -> dict[str, str]:
        return {name: module.meaning for name, module in self.codes[code].items()}

    @property
    def active(self) -> list[PlannedExperiment]:
        return [experiment for experiment in self.experiments if not experiment.meta.skipped]
