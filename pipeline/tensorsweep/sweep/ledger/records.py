"""The entries of the ledger. Changing these changes the stored format."""

from math import isclose
from typing import Any

from msgspec import Struct

from tensorsweep.results.status import RETRIED, SCORED, Status

FORMAT = 2
NOT_A_NUMBER = "it returned NaN"
RELATIVE_ROUNDING, ABSOLUTE_ROUNDING = 1e-5, 1e-12
"""What another processor or BLAS may change in a metric that rests on single precision."""
Key = tuple[str, str, int]
"""A fit's identity: the ids of its data point and its solver setting, and its replicate."""


class MetricScore(Struct, array_like=True, omit_defaults=True, gc=False):
    """What one version of a user's metric made of a fit."""

    name: str
    value: float | str | None = None
    """None if it does not apply, or failed."""
    failure: str = ""
    inputs: str = ""
    """The id of what the metric was seen to use."""
    parts: list[float] | None = None
    """Each fold's value less `value`, if there are several folds."""


class Sketch(Struct, array_like=True, gc=False):
    """Enough of an instance's samples to tell whether other replicates have them too."""

    sampling: str
    test_ratio: float
    """Both as in `Layout`, should the samples turn out to be one dataset."""
    entries: int
    hashes: list[int]
    """The number of entries in the training samples, and the least of those samples' hashes."""
    test_hash: int
    correlations: list[float]
    """Among y and a few entries, over all samples. Reordering or standardising keeps them."""


class Run(Struct, array_like=True, omit_defaults=True, gc=False):
    point: str
    setting: str
    replicate: int
    status: Status
    seconds: float | None = None
    iterations: int | None = None
    metrics: dict[str, bool | float | str] | None = None
    """The problem's own. JSON has no infinity or NaN, so those are "inf", "-inf" and "nan"."""
    chosen: dict[str, Any] | None = None
    message: str = ""
    """Why it failed or, if it has scores, what a plug-in warned of."""
    estimate: str = ""
    """Its address in the packs."""
    batch: int = 0
    """The position of its batch in the ledger as read; the stored value means nothing."""
    cpu_seconds: float | None = None
    scorer: str = ""
    """The id of the code that gave `metrics`."""
    scores: dict[str, MetricScore] | None = None
    """By the id of each of the user's metrics."""
    fit: str = ""
    """The address of its kept fit."""
    revision: int = 0
    """How often it has been scored again."""
    inputs: str = ""
    """The id of what a user's code was seen to use, up to the end of this run."""
    scoring_seconds: float = 0.0
    """For predicting and scoring, which count toward a timeout."""
    parts: dict[str, list[float]] | None = None
    """The `Score.parts` of `metrics`."""
    sketch: Sketch | None = None
    """Of its samples, if its source does not say how replicates differ."""

    @property
    def key(self) -> Key:
        return self.point, self.setting, self.replicate

    def outranks(self, other: "Run") -> bool:
        """Whether it counts in place of an earlier record. A failure never undoes a result."""
        if self.revision != other.revision:
            return self.revision > other.revision
        if (self.status in SCORED) != (other.status in SCORED):
            return self.status in SCORED
        if self.status is other.status is Status.TIMEOUT and self.seconds != other.seconds:
            return (self.seconds or 0) > (other.seconds or 0)
        return True

    def differences(self, other: "Run") -> dict[str, tuple[Any, Any]]:
        """The numbers on which two records of one run disagree, beyond rounding."""
        mine, theirs = (
            (run.metrics or {}) | {k: s.value for k, s in (run.scores or {}).items()}
            for run in (self, other)
        )
        names = {k: score.name for k, score in (self.scores or {}).items()}
        shared = [*(self.metrics or {}), *(other.metrics or {}), *names.keys() & theirs.keys()]
        pairs = {names.get(k, k): (mine.get(k), theirs.get(k)) for k in shared}
        return {name: pair for name, pair in pairs.items() if not _agree(*pair)}

    def stands(self, timeout: float | None) -> bool:
        """Whether there is no reason to fit it again. A timed-out run holds its limit."""
        if self.status is Status.TIMEOUT:
            return timeout is not None and timeout <= (self.seconds or 0)
        return self.status not in RETRIED


def _agree(one: Any, other: Any) -> bool:
    if isinstance(one, float | int) and isinstance(other, float | int):
        return isclose(one, other, rel_tol=RELATIVE_ROUNDING, abs_tol=ABSOLUTE_ROUNDING)
    return one == other


class Header(Struct, tag="header"):
    format: int


class Code(Struct, tag="code"):
    id: str
    modules: dict[str, str]


class Part(Struct, tag="part"):
    """A data point or a solver setting."""

    id: str
    spec: str
    """A hash of what was asked for. Parts with one spec are versions of each other."""
    name: str
    parameters: dict[str, Any]
    code: str
    files: dict[str, str] = {}
    defaults: dict[str, Any] | None = None
    """A setting's parameters that were left as they are. None in a part of format 1."""


class Environment(Struct, tag="environment"):
    id: str
    facts: dict[str, str]


class Ownership(Struct, tag="claim"):
    """The parts that an experiment was last run with."""

    experiment: str
    config: str
    digest: str
    points: list[str]
    settings: list[str]


class Batch(Struct, tag="batch"):
    config: str
    experiment: str
    environment: str
    time: float
    overhead: float
    """Seconds spent outside the fits, mostly on drawing instances."""
    runs: list[Run]
    origin: str = ""
    """Tells the ledger that it was first written to from those that it was copied to."""


class Inputs(Struct, tag="inputs"):
    """Files, listings and libraries that a process used, beyond those of its `earlier` entry."""

    id: str
    earlier: str
    states: list[tuple[str, str]]


class Outputs(Struct, tag="outputs"):
    """The states that plug-ins took each of their own files through, in one sweep."""

    states: dict[str, list[str]]


class Verification(Struct, tag="verification"):
    experiment: str
    digest: str
    time: float
    checked: int
    differing: int


Entry = Header | Code | Part | Environment | Ownership | Batch | Inputs | Outputs | Verification
