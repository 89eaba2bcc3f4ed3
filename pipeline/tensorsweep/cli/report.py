"""Write the datasets and reports from the runs finished so far."""

import argparse

from tensorsweep.cli.arguments import add_config, add_cores, plan_and_ledger


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_cores(parser)


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.sweep.planning.workload import check_names
    from tensorsweep.workflow.outputs import write_datasets, write_reports

    plan, ledger = plan_and_ledger(arguments)
    for notice in check_names(plan, ledger):
        print(notice)
    write_datasets(plan, ledger)
    del ledger
    print(f"Reports: {write_reports(plan, arguments.cores)}")
    return 0
