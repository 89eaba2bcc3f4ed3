"""Make sure that a process runs the very code that the plan's fingerprints stand for."""

import os
import sys
from pathlib import Path

import msgspec

from tensorsweep.errors import InputError
from tensorsweep.problems.plugin_files import inactive_modules
from tensorsweep.sweep.execution.tasks import Setup
from tensorsweep.sweep.identity.file_hashes import content_hash, stamp
from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.planning.plan import Point
from tensorsweep.warm.parent import STAMPS, package_stamps


def check_loaded(setup: Setup) -> Setup:
    """Check the modules that the warm parent has loaded, so that its later forks need not."""
    ours = (module for name, module in sys.modules.items() if name.startswith("tensorsweep"))
    loaded, now = {os.path.realpath(module.__file__ or "") for module in ours}, package_stamps()
    modules = {module for code in setup.codes.values() for module in code}
    checked = {module: str(module.file) for module in modules if str(module.file) in loaded}
    edited = {
        module: file
        for module, file in checked.items()
        if now.get(file) != STAMPS.get(file) or not module.unchanged()
    }
    return msgspec.structs.replace(
        setup,
        codes={k: [one for one in code if one not in checked] for k, code in setup.codes.items()},
        edited={k: edited[one] for k, code in setup.codes.items() for one in code if one in edited},
    )


class EditCheck:
    """Checks a fingerprint's files before any is imported, and each again once it has been."""

    def __init__(self, setup: Setup) -> None:
        self._codes, self._edited = setup.codes, dict(setup.edited)
        self._unchanged: dict[Module, bool] = {}
        self._waiting: dict[str, object] = {}
        self._seen: set[str] = set(sys.modules)
        self._count = len(sys.modules)

    def edited_file(self, code: str) -> str:
        """A file of the fingerprint that differs from the plan, or ""."""
        if code not in self._edited:
            for module in set(self._codes[code]) - self._unchanged.keys():
                self._waiting.setdefault(str(module.file), _stamp(module.file))
                self._unchanged[module] = module.unchanged()
            edited = (str(one.file) for one in self._codes[code] if not self._unchanged[one])
            self._edited[code] = next(edited, "")
        return self._edited[code]

    def saved_meanwhile(self) -> str:
        """A file imported since the last call that is no longer as it was checked, or ""."""
        if len(sys.modules) == self._count:
            return ""
        self._count, fresh = len(sys.modules), sys.modules.keys() - self._seen
        self._seen |= fresh
        names = {os.path.basename(path) for path in self._waiting}
        for module in [*(sys.modules[name] for name in fresh), *inactive_modules()]:
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and os.path.basename(file) in names:
                path = os.path.realpath(file)
                if path in self._waiting and self._waiting.pop(path) != _stamp(Path(path)):
                    return path
        return ""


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
