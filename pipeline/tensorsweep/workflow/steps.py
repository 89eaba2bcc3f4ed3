"""The command that each rule runs: `python -m tensorsweep.workflow.steps STEP MARKER`.

Each step imports what it needs, so that none pays for another's libraries.
"""

import argparse
import sys
from pathlib import Path

from tensorsweep.exits import exit_on_error


def run_step(step: str, marker: Path, cores: int, dask: str) -> str:
    """Do a step, and return the text of its marker."""
    from tensorsweep.workflow.launch import read_plan, receipt

    plan = read_plan(marker.parent)
    if step == "dataset":
        from tensorsweep.sweep.datasets.writer import write_store

        name = marker.name.split("-", 2)[2]
        write_store(plan, next(one for one in plan.active if one.name == name))
        return ""
    if step == "sweep":
        from tensorsweep.sweep.config.schema import Cluster
        from tensorsweep.sweep.execution.sweep import sweep

        return "\n".join(sweep(plan, plan.cluster or Cluster.model_validate(dask), cores))
    if step == "aggregate":
        from tensorsweep.sweep.ledger.segments import Ledger
        from tensorsweep.sweep.planning.plan import LEDGER
        from tensorsweep.workflow.outputs import write_datasets

        write_datasets(plan, Ledger(LEDGER))
    else:
        from tensorsweep.workflow.outputs import write_reports

        write_reports(plan, cores)
    return receipt(step, plan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["dataset", "sweep", "aggregate", "report", "verdict"])
    parser.add_argument("marker", type=Path)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--dask", default="local", help="the cluster, if the config names none")
    arguments = parser.parse_args()
    if arguments.step == "verdict":
        print("Reports: reports/index.html", file=sys.stderr)
        if failures := arguments.marker.read_text():
            sys.exit(f"Error: some runs failed; the same command retries them.\n{failures}")
        return
    with exit_on_error(arguments.marker.with_name("last-error")):
        text = run_step(arguments.step, arguments.marker, arguments.cores, arguments.dask)
        arguments.marker.write_text(text)


if __name__ == "__main__":
    main()
