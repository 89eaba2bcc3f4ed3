"""Write a starter sweep.yaml and a plug-in solver."""

import argparse
import shutil
from pathlib import Path

from tensorsweep.errors import InputError
from tensorsweep.workflow import SHIPPED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="default: this one")


def main(arguments: argparse.Namespace) -> int:
    starter = SHIPPED / "config" / "starter"
    files = [starter / "sweep.yaml", starter / "my_solver.py", SHIPPED / "config" / "schema.json"]
    for file in files:
        if (target := arguments.folder / file.name).exists():
            raise InputError(f"{target} exists already; move it, or give another folder")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, arguments.folder / file.name)
    print(f"Wrote {', '.join(file.name for file in files)} in {arguments.folder.resolve()}")
    print("Next, from that folder: tensorsweep run sweep.yaml")
    return 0
