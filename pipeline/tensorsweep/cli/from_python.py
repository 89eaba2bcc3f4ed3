"""`tensorsweep.run`: the command in a subprocess, which leaves a notebook's own state alone."""

import io
import os
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tensorsweep.cli.arguments import config_path
from tensorsweep.errors import InputError, SweepError
from tensorsweep.problems.registry import reference_to
from tensorsweep.results.store import Results, load
from tensorsweep.sweep.config.schema import Config, read_config, validate
from tensorsweep.sweep.config.values import digest

WRITTEN = ".tensorsweep-{}.yaml"
"""A config that came as a dict. It lasts, since `replay`, `verify` and `prune` need a file."""
BAD_INPUT = 2
_CONTROL = re.compile(r"\x1b\[[?\d;]*[A-Za-z]")


def run_config(
    config: str | Path | Mapping[str, Any], cores: int | None, quick: bool, profile: str | None
) -> dict[str, Results]:
    path = _write(config) if isinstance(config, Mapping) else config_path(str(config))
    names = list(read_config(path, quick).experiments)
    words = [str(path.absolute()), *["--quick"] * quick]
    words += [] if cores is None else ["--cores", str(cores)]
    words += [] if profile is None else ["--profile", profile]
    status, lines = _follow([sys.executable, "-P", "-m", "tensorsweep", "run", *words])
    if status:
        start = next((k for k, line in enumerate(lines) if line.startswith("Error: ")), -10)
        said = "".join(lines[start:]).removeprefix("Error: ").split("\nRuleException")[0].strip()
        if status == BAD_INPUT:
            raise InputError(said)
        raise SweepError(f"{said}\nWhat has finished is kept, and `tensorsweep.load` reads it.")
    return {name: load(name, Path("results").absolute()) for name in names}


def _follow(command: list[str]) -> tuple[int, list[str]]:
    """Run a command, and show what it prints as it comes, through Python's own stream."""
    lines: list[str] = []
    width = 0
    variables = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    with subprocess.Popen(
        command,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        process_group=0,  # so that it hears of an interrupt once, from us
    ) as process:
        assert process.stdout
        output = io.TextIOWrapper(process.stdout, errors="replace", newline="")
        try:
            for raw in output:
                # In a notebook the progress bar is live. Each state of it overwrites the last.
                line = _CONTROL.sub("", raw)
                text, end = line.rstrip("\r\n"), "\r" if line.endswith("\r") else "\n"
                print(text.ljust(width), end=end, flush=True)
                width = len(text) * (end == "\r")
                lines += [f"{text}\n"] * (end == "\n")
        except KeyboardInterrupt:
            os.killpg(process.pid, signal.SIGINT)
            print(_CONTROL.sub("", output.read()), end="")
            raise
    return process.returncode, lines


def _write(config: Mapping[str, Any]) -> Path:
    """One file for each set of experiment names. A name belongs to the latest call that had it."""
    content, yaml = _plain(config), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    names = validate(Config, content).experiments.keys()
    path = Path(WRITTEN.format(digest(sorted(names))[:8]))
    for other in set(Path().glob(WRITTEN.format("*"))) - {path}:
        earlier = yaml.load(other)
        kept = {name: one for name, one in earlier["experiments"].items() if name not in names}
        if not kept:
            other.unlink()
        elif len(kept) < len(earlier["experiments"]):
            yaml.dump(earlier | {"experiments": kept}, other)
    yaml.dump(content, path)
    return path


def _plain(value: Any) -> Any:
    """In YAML's types, with a reference in place of each function or class."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {_plain(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, Path | str):
        return str(value)
    if value is None or isinstance(value, int | float):
        return value
    if getattr(value, "__module__", "") == "__main__" or not hasattr(value, "__qualname__"):
        raise InputError(
            f"{getattr(value, '__name__', value)!r} is out of the workers' reach; define it in a "
            'file of its own (in a notebook, with %%writefile sim.py) and give "sim.py:NAME"'
        )
    return reference_to(value)
