"""Run a config's experiments, through Snakemake.

Further options, such as --dry-run, go to Snakemake.
"""

import argparse
import os
import sys
from pathlib import Path

from tensorsweep.cli.arguments import add_config, add_cores, every_core
from tensorsweep.errors import InputError
from tensorsweep.workflow import SHIPPED, SNAKEFILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_cores(parser)
    parser.set_defaults(cores=None)  # a profile may set them
    parser.add_argument("--profile", help="`slurm`, or the folder of a Snakemake profile")
    parser.add_argument(
        "--watch", action="store_true", help="run again on every save; open pages reload themselves"
    )


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.workflow.launch import is_unchanged, start_parent
    from tensorsweep.workflow.watch import Watcher

    if arguments.watch:
        if arguments.profile or arguments.rest:
            raise InputError("--watch runs on this machine, and takes no options for Snakemake")
        Watcher(arguments.config, arguments.quick, arguments.cores or every_core()).run()
    for word in arguments.rest:
        if word.startswith(("--config", "-C")):
            raise InputError(
                f"{word} would replace {arguments.config}; put the setting in that file"
            )
    profile = Path(arguments.profile or "default")
    if arguments.profile is None or not profile.is_dir():
        profile = SHIPPED / "profiles" / profile
    if not profile.is_dir():
        raise InputError(f"there is no profile {arguments.profile!r}; give slurm, or a folder")
    # Snakemake reads each value as YAML, which a URI passes through unchanged.
    config = [f"sweep={arguments.config.absolute().as_uri()}", f"quick={arguments.quick}"]
    command = [
        sys.executable,
        "-P",
        "-m",
        "snakemake",
        "--snakefile",
        SNAKEFILE,
        "--config",
        *config,
    ]
    if arguments.cores or not arguments.profile:
        command += ["--cores", str(arguments.cores or every_core())]
    command += ["--workflow-profile", str(profile), *arguments.rest]
    if not is_unchanged(arguments.config, arguments.quick):
        start_parent(arguments.config, arguments.quick)  # it loads while Snakemake does
    # Become Snakemake, so that a signal to this command reaches it.
    os.execv(sys.executable, command)
