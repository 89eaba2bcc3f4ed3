"""Reproducible parameter sweeps for tensor methods."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from tensorsweep.exits import INTERRUPTED, exit_on_error

COMMANDS = (
    "init",
    "list",
    "schema",
    "plan",
    "run",
    "status",
    "report",
    "replay",
    "verify",
    "prune",
    "fit",
    "predict",
    "denoise",
)
"""Each is a module here with `add_arguments` and `main`, which imports what is slow to load."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="tensorsweep", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        summary = (module.__doc__ or "").partition("\n")[0]
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(main=module.main)
    arguments, rest = parser.parse_known_args(argv)
    if rest and arguments.command != "run":
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    arguments.rest = rest
    try:
        with exit_on_error():
            return arguments.main(arguments)
    except KeyboardInterrupt:
        print(file=sys.stderr)
        return INTERRUPTED
