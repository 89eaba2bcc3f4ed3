"""Arguments that several commands share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from tensorsweep.errors import InputError
from tensorsweep.workflow import SHIPPED

if TYPE_CHECKING:
    from tensorsweep.sweep.ledger.segments import Ledger
    from tensorsweep.sweep.planning.plan import Plan


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "config",
        nargs="?",
        default="sweep.yaml",
        type=config_path,
        help="a YAML file (default: sweep.yaml), or a shipped one's name, such as thesis",
    )
    parser.add_argument("--quick", action="store_true", help="use the experiments' quick variants")


def every_core() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def add_cores(parser: argparse.ArgumentParser) -> None:
    def cores(text: str) -> int:
        if text != "all" and int(text) < 1:
            raise ValueError(text)
        return every_core() if text == "all" else int(text)

    parser.add_argument("-c", "--cores", type=cores, default=every_core(), help="default: all")


def add_level(parser: argparse.ArgumentParser) -> None:
    def probability(text: str) -> float:
        if not 0 < float(text) < 1:
            raise ValueError(text)
        return float(text)

    parser.add_argument("--level", type=probability, default=0.95, help="of intervals: 0.95")


def axis_values(choices: list[str]) -> dict[str, str]:
    if any("=" not in choice for choice in choices):
        raise InputError("choose the run as AXIS=VALUE, such as solver=tpgd replicate=3")
    return dict(choice.split("=", 1) for choice in choices)


def plan_and_ledger(arguments: argparse.Namespace) -> tuple["Plan", "Ledger"]:
    from tensorsweep.sweep.ledger.segments import Ledger
    from tensorsweep.sweep.places import LEDGER
    from tensorsweep.sweep.planning.planner import make_plan

    return make_plan(arguments.config, arguments.quick), Ledger(LEDGER)


def config_path(text: str) -> Path:
    shipped = SHIPPED / "config" / f"{text}.yaml"
    return (
        shipped if "/" not in text and not Path(text).is_file() and shipped.exists() else Path(text)
    )
