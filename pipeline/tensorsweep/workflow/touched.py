"""Every file and folder that planning looked at. While none has changed, neither has the plan."""

import json
import os
import stat
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from tensorsweep.warm.client import SHARED, variables

RECORD = "touched.json"
States = dict[str, Any]
"""By "stat PATH", "list PATH", or "modules PATH" for the part of a listing that can be imported."""
_OURS = (RECORD, "plan.pickle", "launch.json", ".state/hashes", ".state/lock", "modules.txt")
_PASSING = ("/proc/", "/sys/", "/dev/", "__pycache__", ".partial-")
_VOLATILE = {"_", "OLDPWD", "SHLVL", SHARED}
FINE_CLOCK_NS, COARSE_CLOCK_NS = 20_000_000, 2_000_000_000
"""How soon after one change a second can leave a file's times as they are."""
_stat, _listdir = os.stat, os.listdir


def state_of(name: str) -> Any:
    kind, _, path = name.partition(" ")
    try:
        if kind == "stat":
            status = _stat(path)
            is_folder = stat.S_ISDIR(status.st_mode)
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
            return status.st_ino if is_folder else stamp
        names = [k for k in _listdir(path) if not k.endswith((RECORD, "__pycache__"))]
    except (OSError, ValueError):
        return None
    if kind == "modules":
        names = [k for k in names if "." not in k or k.endswith((".py", ".so", ".pth", "-info"))]
    return _hash(sorted(names))


def changed(states: Mapping[str, Any]) -> list[str]:
    return [name.partition(" ")[2] for name, state in states.items() if state_of(name) != state]


def start_recording() -> States:
    """From now on, note the state of whatever this process looks at, just before it does."""
    states: States = {}

    def note(kind: str, path: Any) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            name = f"{kind} {os.path.abspath(os.fsdecode(path))}"
            is_left_out = name.endswith(_OURS) or any(part in name for part in _PASSING)
            if name not in states and not is_left_out:
                states[name] = state_of(name)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & os.O_WRONLY:
            note("stat", arguments[0])
        elif event in ("os.listdir", "os.scandir"):
            caller = sys._getframe(1).f_code
            if caller is not state_of.__code__:
                note(
                    "modules" if "importlib" in caller.co_filename else "list", arguments[0] or "."
                )

    def noting(function: Any) -> Any:
        def call(path: Any, **options: Any) -> os.stat_result:
            note("stat", path)
            return function(path, **options)

        return call

    for folder in sys.path:
        note("modules", folder)
    sys.addaudithook(audit)
    os.stat, os.lstat = noting(os.stat), noting(os.lstat)  # the second, for where a link leads
    return states


def save(folder: Path, states: States, is_complete: bool) -> None:
    """With `is_complete`, the workflow had nothing to do."""
    states, now = states.copy(), time.time_ns()
    for changed_at in (state[2] for state in states.values() if state and type(state) is list):
        is_complete &= now - changed_at > (FINE_CLOCK_NS if changed_at % 10**7 else COARSE_CLOCK_NS)
    record = {"complete": is_complete and _circumstances(), "states": states}
    with suppress(OSError):
        (folder / RECORD).write_text(json.dumps(record))


def load(folder: Path) -> tuple[States, bool]:
    """The states, and whether the workflow had nothing to do in these very circumstances."""
    with suppress(OSError, ValueError):
        record = json.loads((folder / RECORD).read_bytes())
        return record["states"], record["complete"] == _circumstances()
    return {}, False


def _circumstances() -> str:
    """A hash, since the environment may hold secrets."""
    lasting = sorted(pair for pair in variables(1).items() if pair[0] not in _VOLATILE)
    return _hash([os.getcwd(), sys.executable, lasting])


def _hash(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()
