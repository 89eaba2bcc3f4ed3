"""Make sure that a process runs the very code that the plan's fingerprints stand for."""

import os
import sys
from pathlib import Path

from tensorsweep.errors import InputError
from tensorsweep.sweep.execution.tasks import Setup
from tensorsweep.sweep.identity.file_hashes import content_hash, stamp
from tensorsweep.sweep.planning.plan import Point


class EditCheck:
    """Checks every file before any is imported, and each again once it has been."""

    def __init__(self, setup: Setup) -> None:
        files = [module.file for module in setup.modules]
        self._waiting = {str(file): _stamp(file) for file in files}
        edited = {k for k, module in enumerate(setup.modules) if not module.unchanged()}
        self.edited = {
            code: str(files[min(edited.intersection(positions))])
            for code, positions in setup.codes.items()
            if edited.intersection(positions)
        }
        """Fingerprint → a file of it that differs from the plan."""
        self._seen: set[str] = set()
        self._count = 0

    def imports_are_sound(self) -> bool:
        """Whether each file imported since the last call is still as it was checked."""
        if len(sys.modules) == self._count:
            return True
        self._count, fresh = len(sys.modules), sys.modules.keys() - self._seen
        self._seen |= fresh
        names = {os.path.basename(path) for path in self._waiting}
        for name in fresh:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            if isinstance(file, str) and os.path.basename(file) in names:
                path = os.path.realpath(file)
                if path in self._waiting and self._waiting.pop(path) != _stamp(Path(path)):
                    return False
        return True


def edited_input(point: Point) -> str:
    """An input file of `point` that is not what was planned, or ""."""
    for path, planned in point.files.items():
        try:
            if content_hash(Path(path)) != planned:
                return path
        except InputError:
            return path
    return ""


def _stamp(file: Path) -> object:
    return stamp(file) if file.exists() else None
