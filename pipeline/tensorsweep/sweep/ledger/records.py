"""The entries of the ledger. Changing these changes the stored format."""

from typing import Any

from msgspec import Struct

from tensorsweep.results.status import RETRIED, SCORED, Status

FORMAT = 1
Key = tuple[str, str, int]
"""A run's identity: the ids of its data point and its solver setting, and its replicate."""


class Run(Struct, array_like=True, gc=False):
    point: str
    setting: str
    replicate: int
    status: Status
    seconds: float | None = None
    iterations: int | None = None
    metrics: dict[str, float | str] | None = None
    """JSON has no infinity, so that is the string "inf"."""
    chosen: dict[str, Any] | None = None
    message: str = ""
    estimate: str = ""
    """Its address in the packs."""
    batch: int = 0
    """The position of its batch in the ledger as read; the stored value means nothing."""

    @property
    def key(self) -> Key:
        return self.point, self.setting, self.replicate

    def outranks(self, later: "Run") -> bool:
        """Experiments with different timeouts share runs, and a failure must not undo a result."""
        if self.status is Status.TIMEOUT and later.status is Status.TIMEOUT:
            return (self.seconds or 0) > (later.seconds or 0)
        return self.status in SCORED and later.status not in SCORED

    def stands(self, timeout: float | None) -> bool:
        """Whether there is no reason to compute it again. A timed-out run holds its limit."""
        if self.status is Status.TIMEOUT:
            return timeout is not None and timeout <= (self.seconds or 0)
        return self.status not in RETRIED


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


class Environment(Struct, tag="environment"):
    id: str
    facts: dict[str, str]


class Claim(Struct, tag="claim"):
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


Entry = Header | Code | Part | Environment | Claim | Batch
