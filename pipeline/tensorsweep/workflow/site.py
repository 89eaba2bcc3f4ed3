"""A rule's resources as options of sbatch. Their names are those of Snakemake's SLURM plug-in."""

import shlex
from typing import Any

_SITE = {
    "slurm_partition": "--partition",
    "slurm_account": "--account",
    "slurm_cluster": "--clusters",
    "cluster": "--clusters",
    "clusters": "--clusters",
    "qos": "--qos",
    "reservation": "--reservation",
    "constraint": "--constraint",
}


def site_options(resources: Any) -> list[str]:
    """Where a job runs and who pays for it. The sweep's workers get these too."""
    options = [f"{flag}={value}" for key, flag in _SITE.items() if (value := resources.get(key))]
    return options + shlex.split(str(resources.get("slurm_extra") or ""))


def size_options(resources: Any, threads: int) -> list[str]:
    """What one step's job asks for."""
    per_core = resources.get("mem_mb_per_cpu")
    options = {
        "--ntasks": 1,
        "--cpus-per-task": resources.get("cpus_per_task") or threads,
        "--mem-per-cpu" if per_core else "--mem": per_core or resources.get("mem_mb"),
        "--time": resources.get("runtime"),
        "--gres": resources.get("gres"),
    }
    return [f"{flag}={value}" for flag, value in options.items() if value]
