"""The config's `cluster` block, and how it combines with a Snakemake profile."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ByteSize, ConfigDict, Field, PositiveInt, model_validator

from tensorsweep.sweep.config.mistakes import unknown

_LISTS = ("job_extra_directives", "job_directives_skip", "job_script_prologue", "worker_extra_args")
_FORMER_NAMES = {
    "job_extra": "job_extra_directives",
    "header_skip": "job_directives_skip",
    "env_extra": "job_script_prologue",
    "extra": "worker_extra_args",
    "project": "account",
}
"""dask-jobqueue still takes these, and sites' guides still show them."""
_SBATCH_NAMES = {
    "partition": "queue",
    "time": "walltime",
    "cpus_per_task": "cores",
    **dict.fromkeys(("qos", "constraint", "reservation", "gres"), "job_extra_directives"),
}
JOB_OPTIONS = (
    *_LISTS,
    *("queue", "account", "walltime", "cores", "processes", "job_cpu", "job_mem", "job_name"),
    *("shebang", "python", "worker_command", "nanny", "death_timeout", "config_name", "name"),
    *("log_directory", "local_directory", "shared_temp_directory", "silence_logs"),
    *("interface", "protocol", "security", "scheduler_options"),
)
"""Of dask-jobqueue's SLURMCluster. Known here, a typo is refused before any wait in the queue."""


class Cluster(BaseModel):
    """Where runs are computed. For `slurm`, any further key is an option of dask-jobqueue."""

    model_config = ConfigDict(extra="allow", frozen=True)

    kind: Literal["local", "slurm", "attach"] = Field(
        default="local", description="By default slurm under the SLURM profile."
    )
    address: str | None = Field(
        default=None, description="A running scheduler, such as tls://host:8786."
    )
    workers: PositiveInt | None = Field(
        default=None, description="Local workers; by default --cores."
    )
    jobs: PositiveInt = Field(default=16, description="The most SLURM jobs at once.")
    threads: PositiveInt = Field(default=1, description="BLAS threads for each run.")
    memory: ByteSize | None = Field(default=None, description="For each local worker or SLURM job.")
    host: str | None = Field(
        default=None, description="The name under which jobs reach the scheduler."
    )
    dashboard: bool = False

    _site_options: Sequence[str] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, value: Any) -> Any:
        value = {"kind": value} if isinstance(value, str) else value
        if not isinstance(value, dict):
            return value
        value = dict(_job_option(str(key), given) for key, given in value.items())
        if ":" in str(value.get("kind")):
            return {**value, "kind": "attach", "address": value["kind"]}
        return {"kind": "attach", **value} if "address" in value else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.kind == "attach") != (self.address is not None):
            raise ValueError("give either a kind (local or slurm) or an address")
        for key in self.job_options:
            if key in _SBATCH_NAMES:
                raise ValueError(f"unknown key {key!r}; did you mean {_SBATCH_NAMES[key]!r}?")
            if key not in JOB_OPTIONS:
                raise unknown("key", key, [*JOB_OPTIONS, *type(self).model_fields])
            if self.kind != "slurm" and "kind" in self.model_fields_set:
                raise ValueError(f"{key!r} is no option of this kind")
        cores = self.job_options.get("cores", self.threads)
        if type(cores) is not int or cores < self.threads:
            raise ValueError(
                f"cores must be a whole number, and at least threads ({self.threads}), "
                f"not {cores!r}"
            )
        return self

    @property
    def job_options(self) -> dict[str, Any]:
        """Those that the config gives for dask-jobqueue."""
        return {key: value for key, value in (self.model_extra or {}).items() if value is not None}

    @property
    def site_options(self) -> Sequence[str]:
        """Those that the profile gives for sbatch, such as the partition."""
        return self._site_options

    def under_profile(self, kind: str, site_options: Sequence[str] = ()) -> "Cluster":
        """With the profile's `kind` or address, unless the config has its own."""
        chosen = self if "kind" in self.model_fields_set else Cluster.model_validate(kind)
        result = self.model_copy(update={"kind": chosen.kind, "address": chosen.address})
        result._site_options = site_options
        return result


def _job_option(key: str, value: Any) -> tuple[str, Any]:
    """As dask-jobqueue needs it: it takes any text for a list of its characters."""
    key = key.replace("-", "_")
    key = _FORMER_NAMES.get(key, key)
    if key == "queue" and isinstance(value, list):
        return key, ",".join(map(str, value))
    if key not in _LISTS or value is None:
        return key, value
    lines = value.splitlines() if isinstance(value, str) else value
    if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
        raise ValueError(f"{key} must be text or a list of texts; put each line in quotes")
    if key == "job_extra_directives":
        lines = [line.strip().removeprefix("#SBATCH").strip() for line in lines]
    return key, [line for line in lines if line]
