"""A program that is started for each run, and prints one JSON object."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tensorsweep.exits import exit_cause
from tensorsweep.sweep.adapters.adapter import ForeignCrashError, ForeignError

_PLACEHOLDER = re.compile(r"\{(\{\w+\})\}|\{([^\W\d]\w*)\}")
"""`{name}` is replaced, `{{name}}` stands for `{name}`, and all other braces stay."""
SHOWN_LINES = 10


def placeholders(words: Sequence[str]) -> list[str]:
    found = (name for word in words for _, name in _PLACEHOLDER.findall(word))
    return list(dict.fromkeys(filter(None, found)))


def run_command(words: Sequence[str], folder: str, values: Mapping[str, Any]) -> dict[str, Any]:
    def filled(match: re.Match[str]) -> str:
        value = match[1] or values[match[2]]
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

    name, arguments = os.path.basename(words[0]), [_PLACEHOLDER.sub(filled, k) for k in words]
    done = subprocess.run(arguments, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    printed, complaints = (k.decode("utf-8-sig", "replace") for k in (done.stdout, done.stderr))
    sys.stderr.write(complaints)
    if done.returncode:
        lines = complaints.strip().splitlines()[-SHOWN_LINES:]
        cause = f"{name}: {exit_cause(done.returncode)}{f': {lines[-1]}' if lines else ''}"
        kind = ForeignCrashError if done.returncode < 0 else ForeignError
        raise kind("\n".join([cause, *lines * (len(lines) > 1)]))
    if len(objects := _objects(printed)) != 1:
        shown = " ".join(printed.split())[-200:]
        raise ForeignError(f"{name} must print one JSON object, not {len(objects)}: {shown!r}")
    return objects[0]


def _objects(printed: str) -> list[dict[str, Any]]:
    """The JSON objects that start a line, among whatever else a program prints."""
    objects, end = [], 0
    for start in re.finditer(r"(?m)^[ \t]*(?=\{)", printed):
        if start.end() >= end:
            with suppress(json.JSONDecodeError):
                found, end = json.JSONDecoder().raw_decode(printed, start.end())
                objects.append(found)
    return objects
