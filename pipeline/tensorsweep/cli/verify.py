"""Fit a sample of each solver's runs again in fresh processes, and compare with the ledger.

It exits with 1 if a number differs by more than rounding.
"""

import argparse
import time

from tensorsweep.cli.arguments import add_config, add_cores
from tensorsweep.errors import InputError

MAX_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_cores(parser)
    parser.add_argument("--runs", type=int, default=5, help="of each solver (default: 5)")
    parser.add_argument(
        "--discard",
        action="store_true",
        help="remove all runs of a solver that differs, so that the next sweep computes them",
    )


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.sweep.execution.verify import verify
    from tensorsweep.sweep.ledger.prune import remove
    from tensorsweep.sweep.ledger.records import Verification
    from tensorsweep.sweep.ledger.segments import Writer
    from tensorsweep.sweep.places import LEDGER
    from tensorsweep.sweep.planning.planner import make_plan
    from tensorsweep.wording import counted
    from tensorsweep.workflow.outputs import write_datasets, write_reports

    if arguments.runs < 1:
        raise InputError("--runs must be at least 1")
    plan, checked, doubtful = make_plan(arguments.config, arguments.quick), 0, set[int]()
    with Writer(LEDGER, patience=0) as ledger:
        for experiment in plan.active:
            checks = verify(plan, experiment, ledger, arguments.runs, arguments.cores)
            for check in checks:
                verdict = f"{len(check.differences)} differ" if check.differences else "all agree"
                runs = counted(check.checked, "run")
                print(f"{experiment.name}, {check.label}: of {runs} fitted again, {verdict}")
                for difference in check.differences[:MAX_SHOWN]:
                    print(f"  {difference}")
                doubtful |= set(map(id, check.runs.values())) if check.differences else set()
            counts = sum(k.checked for k in checks), sum(len(k.differences) for k in checks)
            if counts[0]:
                name, digest = experiment.name, experiment.digest()
                ledger.append([Verification(name, digest, time.time(), *counts)])
            checked += counts[0]
        if not checked:
            raise InputError("no current run has numbers to verify; run the config first")
        write_datasets(plan, ledger)
        if doubtful and arguments.discard:
            remove(ledger, doubtful)
            print(f"Removed {counted(len(doubtful), 'run')}; the next sweep computes them again.")
        elif doubtful:
            print(
                "Those solvers depend on something that a sweep cannot see: a library's version, "
                "state kept between fits, or an unseeded generator. --discard removes their runs."
            )
    write_reports(plan, arguments.cores)
    return 1 if doubtful else 0
