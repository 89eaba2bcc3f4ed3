"""Show how far a config's experiments are, also while they run."""

import argparse

from tensorsweep.cli.arguments import add_config, plan_and_ledger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.results.status import Status
    from tensorsweep.sweep.locks import holder
    from tensorsweep.sweep.places import LAUNCH_LOCK, LEDGER, LOGS
    from tensorsweep.sweep.planning.workload import find_workload
    from tensorsweep.wording import counted

    plan, ledger = plan_and_ledger(arguments)
    for line in ledger.warnings():
        print(line)
    for experiment in plan.experiments:
        if experiment.meta.skipped:
            print(f"{experiment.name}: skipped: {experiment.meta.skipped}")
            continue
        found = find_workload(plan, experiment, ledger)
        total = found.statuses.total()
        counts = ", ".join(f"{found.statuses[s]:,} {s}" for s in Status if found.statuses[s])
        done = total - found.statuses[Status.PENDING]
        print(f"{experiment.name}: {done:,}/{total:,} runs finished: {counts}")
        for message, count in found.failures.most_common(5):
            print(f"  {counted(count, 'run')} of {message}")
        for line in found.warnings():
            print(f"  {line}")
    if running := holder(LEDGER / "lock") or holder(LAUNCH_LOCK):
        print(f"A sweep is running here ({running}).")
        if (log := LOGS / "sweep.log").exists():
            print(*log.read_text().splitlines()[-1:])
    else:
        print("No sweep is running here.")
    return 0
