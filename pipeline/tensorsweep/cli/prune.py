"""Remove a config's stale runs from the ledger, after showing them.

Each run's previous version stays, as does everything that another config uses.
"""

import argparse
import sys

from tensorsweep.cli.arguments import add_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("--unused", action="store_true", help="also runs no longer in the config")
    parser.add_argument("--merged", action="store_true", help="also runs copied in from elsewhere")
    parser.add_argument("--yes", action="store_true", help="remove without asking")


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.sweep.ledger.prune import remove, select
    from tensorsweep.sweep.ledger.segments import Writer
    from tensorsweep.sweep.places import LEDGER
    from tensorsweep.sweep.planning.planner import make_plan
    from tensorsweep.wording import counted

    plan = make_plan(arguments.config, arguments.quick)
    with Writer(LEDGER, patience=0) as ledger:
        selection = select(plan, ledger, arguments.unused, arguments.merged)
        for line, count in sorted(selection.lines.items()):
            print(f"{counted(count, 'run')} of {line}")
        if selection.unused:
            print(f"Not in the config: {counted(selection.unused, 'run')}; --unused removes them.")
        if selection.foreign:
            print(
                f"Computed elsewhere: {counted(selection.foreign, 'run')}; --merged removes them."
            )
        runs = counted(len(selection.removed), "run")
        if not selection.removed:
            print("Nothing to remove.")
        elif arguments.yes or (
            sys.stdin.isatty() and input(f"Remove {runs}? [y/N] ") in ("y", "yes")
        ):
            remove(ledger, selection.removed)
            print(f"Removed {runs}.")
        else:
            print(f"Nothing was removed; --yes removes these {runs}.")
    return 0
