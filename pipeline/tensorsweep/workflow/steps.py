"""The command that each rule runs: `python -m tensorsweep.workflow.steps STEP MARKER --log FILE`.

A step runs in a fork of the launch's warm parent if it can reach that, and otherwise imports what
it needs.
"""

import argparse
import logging
import platform
import shlex
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorsweep.exits import INTERRUPTED, STOPPED, exit_on_error
from tensorsweep.sweep.places import LEDGER
from tensorsweep.warm.client import Fork, shared_address, variables
from tensorsweep.workflow.launch import STEP_MODULES, Launch

logger = logging.getLogger(__name__)


def run_step(step: str, marker: Path, cores: int, dask: str, site: str, live: bool) -> str:
    """Do a step, and return the text of its marker."""
    from tensorsweep.workflow.prepare import read_plan

    plan = read_plan(marker.parent)
    logger.info("Config: %s", plan.config)
    if step == "dataset":
        from tensorsweep.sweep.datasets.writer import write_store

        name = marker.name.split("-", 2)[2]
        write_store(plan, next(one for one in plan.active if one.name == name))
        return ""
    if step == "sweep":
        from tensorsweep.sweep.config.cluster import Cluster
        from tensorsweep.sweep.execution.sweep import sweep

        cluster = (plan.cluster or Cluster()).under_profile(dask, shlex.split(site))
        if cluster.kind != "slurm" and cluster.job_options:
            print(
                f"Not on SLURM, so these keys of cluster are unused: "
                f"{', '.join(cluster.job_options)}. For SLURM, give --profile slurm.",
                file=sys.stderr,
            )
        return "\n".join(sweep(plan, cluster, cores))
    from tensorsweep.sweep.ledger.segments import Ledger
    from tensorsweep.workflow.outputs import write_datasets, write_reports

    launch = Launch.read(marker.parent)
    is_forced = launch.is_complete
    if step == "aggregate":
        write_datasets(plan, Ledger(LEDGER), None if is_forced else launch.stale_results)
    else:
        write_reports(plan, cores, None if is_forced else launch.stale_pages, live)
    return ""


@contextmanager
def logged(step: str, log: Path) -> Iterator[None]:
    """Record where a step ran, how long it took and why it failed. The terminal is left alone."""
    handler = logging.FileHandler(log)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logging.raiseExceptions = False  # a full disk is for the step itself to report
    began = time.monotonic()
    logger.info("Step %s started on %s, with %s", step, platform.node(), sys.executable)
    try:
        yield
    except KeyboardInterrupt:
        logger.info(STOPPED)
        raise
    except Exception:
        logger.exception("Step %s failed", step)
        raise
    logger.info("Step %s finished in %.1f s", step, time.monotonic() - began)


def fork_step(address: str, words: Sequence[str]) -> Fork:
    modules, function = STEP_MODULES[words[0]], "tensorsweep.workflow.steps:main"
    return Fork(address, function, words, (0, 1, 2), modules, variables(1), signal.SIGTERM)


def main(*words: str) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["dataset", "sweep", "aggregate", "report", "verdict"])
    parser.add_argument("marker", type=Path)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--dask", default="local", help="the cluster, if the config names none")
    parser.add_argument("--site", default="", help="the profile's options for the workers' jobs")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--live", action="store_true", help="make the pages reload themselves")
    arguments = parser.parse_args(words)
    if arguments.step == "verdict":
        print("Reports: reports/index.html", file=sys.stderr)
        failures = arguments.marker.read_text()
        arguments.log.write_text(f"{failures or 'No run ended in an error or a crash.'}\n")
        if failures:
            sys.exit(f"Error: some runs failed; the same command retries them.\n{failures}")
        return
    last_error = arguments.marker.with_name("last-error")
    try:
        with exit_on_error(last_error), logged(arguments.step, arguments.log):
            cluster = arguments.cores, arguments.dask, arguments.site
            text = run_step(arguments.step, arguments.marker, *cluster, arguments.live)
            arguments.marker.write_text(text)
    except KeyboardInterrupt:
        last_error.write_text(STOPPED)  # for Snakemake to show, unless it was stopped too
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    if STEP_MODULES.keys() & sys.argv[1:2] and (warm := shared_address()):
        with suppress(OSError):
            sys.exit(fork_step(warm, sys.argv[1:]).stand_in())
    main(*sys.argv[1:])
