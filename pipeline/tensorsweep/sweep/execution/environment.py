"""What a run was computed with. Recorded, never hashed."""

import platform
import subprocess
from functools import cache
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

PACKAGES = ("tensorsweep", "numpy", "scipy", "scikit-learn", "tensorly", "numba")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def machine() -> dict[str, str]:
    """This process's libraries and hardware."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    facts = {"cpu": next(models, platform.machine()), "system": platform.system()}
    # numpy and scipy each bring a BLAS, and the order in which they are listed varies.
    for pool in sorted(threadpool_info(), key=lambda pool: pool["filepath"]):
        if pool["user_api"] == "blas":
            parts = (pool.get(key) for key in ("internal_api", "version", "architecture"))
            facts["blas"] = " ".join(filter(None, parts))
            facts["threads"] = str(pool["num_threads"])
            break
    return versions() | facts


def commit(folder: Path) -> dict[str, str]:
    """The git commit of the folder that holds the config, if it is in a repository."""
    command = ["git", "-C", str(folder), "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return {
            "commit": subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
        }
    except (OSError, subprocess.CalledProcessError):
        return {}
