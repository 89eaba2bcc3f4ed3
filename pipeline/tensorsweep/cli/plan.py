"""Show what a config would compute, and what that would cost."""

import argparse
from collections import Counter

from tensorsweep.cli.arguments import add_config, add_cores, plan_and_ledger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_cores(parser)
    parser.add_argument(
        "--measure",
        action="store_true",
        help="time a few runs of each solver that the ledger has no times for; nothing is recorded",
    )


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.sweep.config.cluster import Cluster
    from tensorsweep.sweep.execution.sweep import choose_pool, peak_memory
    from tensorsweep.sweep.planning.cost import estimate_cost, find_refits, mixed_versions
    from tensorsweep.sweep.planning.workload import check_names, find_workload
    from tensorsweep.wording import counted, duration, listed, size

    plan, ledger = plan_and_ledger(arguments)
    for notice in [*ledger.warnings(), *check_names(plan, ledger)]:
        print(notice)
    workloads, seconds, disk, is_known = [], 0.0, 0, True
    for experiment in plan.experiments:
        if experiment.meta.skipped:
            print(f"{experiment.name}: skipped: {experiment.meta.skipped}")
            continue
        workloads.append(found := find_workload(plan, experiment, ledger))
        print(found.summary())
        refits = find_refits(plan, found)
        if kept := len(found.unscored) - len(refits):
            print(f"  {kept:,} to score from kept fits")
        for reason, count in Counter(refits.values()).most_common():
            print(f"  {count:,} to fit again: {reason}")
        reasons = {p.infeasible for p in experiment.points} | set(experiment.impossible.values())
        notes = [f"infeasible: {reason}" for reason in sorted(reasons - {""})[:5]]
        for note in [*notes, *experiment.meta.notes, *mixed_versions(found, ledger)]:
            print(f"  {note}")
        if found.remaining:
            choose_pool(plan, plan.cluster or Cluster(), arguments.cores, [found])
            cost = estimate_cost(plan, found, ledger, arguments.measure, refits)
            seconds, disk = seconds + cost.seconds, disk + cost.disk
            is_known &= not cost.is_lower_bound
            if cost.seconds or not cost.untimed:
                least = "at least " * cost.is_lower_bound
                print(f"  time: {least}{duration(cost.seconds)} on one core ({cost.basis})")
            if cost.untimed:
                print(
                    f"  time unknown for {listed(sorted(cost.untimed))}; --measure times a few runs"
                )
            print(f"  peak memory: {size(peak_memory(found))} a worker; disk: {size(cost.disk)}")
    if remaining := sum(found.remaining for found in workloads):
        wall = duration(seconds / min(arguments.cores, remaining))
        cores = counted(arguments.cores, "core")
        time = f"{wall} on {cores}" if is_known else "time unknown"
        print(f"In total: {counted(remaining, 'run')} to compute, {time}, {size(disk)}.")
    else:
        print("Nothing to compute.")
    return 0
