"""Run a config's experiments, through Snakemake.

Further options, such as --dry-run, go to Snakemake.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from tensorsweep.cli.arguments import add_config, add_cores
from tensorsweep.workflow import SHIPPED, SNAKEFILE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_cores(parser)
    parser.add_argument("--profile", help="`slurm`, or the folder of a Snakemake profile")


def main(arguments: argparse.Namespace) -> int:
    profile = Path(arguments.profile or "default")
    if arguments.profile is None or not profile.is_dir():
        profile = SHIPPED / "profiles" / profile.name
    # Snakemake reads each value as YAML, in which a quoted path is always text.
    config = [f"sweep={json.dumps(str(arguments.config.absolute()))}", f"quick={arguments.quick}"]
    cores = [] if arguments.profile else ["--cores", str(arguments.cores)]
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
    command += [*cores, "--workflow-profile", str(profile), *arguments.rest]
    # Become Snakemake, so that a signal to this command reaches it.
    os.execv(sys.executable, command)
