"""Import users' files so that each sees its own neighbours, as it would if it ran alone.

Two plug-ins may each have a `utils.py`. So one plug-in at a time is active: only its modules are in
`sys.modules`, and only its additions on `sys.path`. A file that both import is still loaded once.
"""

import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from tensorsweep.errors import InputError

_NOT_USERS = (sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]) + "/")


@dataclass
class _Plugin:
    modules: dict[str, ModuleType] = field(default_factory=dict)
    path_changes: list[tuple[int, str]] = field(default_factory=list)
    """What it has put on `sys.path`, and where."""
    main: ModuleType | None = None


class _Plugins:
    """Also a finder and loader, for the modules that another plug-in has loaded already."""

    def __init__(self) -> None:
        self.known: dict[Path, _Plugin] = {}
        self.active: Path | None = None
        self.folders: list[str] = []
        """Those that we have put at the end of `sys.path`."""
        self._before: tuple[set[str], list[str]] = (set(), [])

    def activate(self, path: Path) -> _Plugin:
        plugin = self.known.setdefault(path, _Plugin())
        if path is not self.active and path != self.active:
            if self.active:
                self._put_away(self.known[self.active])
            elif self not in sys.meta_path:
                sys.meta_path.insert(0, self)
            self.active = path
            self.prefer(str(path.parent))
            self._before = set(sys.modules), list(sys.path)
            sys.modules.update(plugin.modules)
            for position, folder in plugin.path_changes:
                sys.path.insert(position, folder)
        return plugin

    def prefer(self, folder: str) -> None:
        """Search a folder after the installed libraries, and before other plug-ins' folders."""
        others = [entry for entry in sys.path if entry in self.folders and entry != folder]
        rest = [entry for entry in sys.path if entry not in self.folders]
        if folder not in rest and folder not in self.folders:
            self.folders.append(folder)
        sys.path[:] = rest + [folder] * (folder not in rest) + others
        # Bytecode is matched to source by size and whole seconds, so a quick edit can go unseen.
        sys.dont_write_bytecode = True

    def _put_away(self, plugin: _Plugin) -> None:
        names, path = self._before
        for name in sys.modules.keys() - names:
            if _is_users(sys.modules[name]):
                plugin.modules[name] = sys.modules.pop(name)
        added = [(k, v) for k, v in enumerate(sys.path) if v not in path and v not in self.folders]
        plugin.path_changes = added
        sys.path[:] = [entry for k, entry in enumerate(sys.path) if (k, entry) not in added]

    def loaded(self, name: str) -> Iterator[ModuleType]:
        return (one.modules[name] for one in self.known.values() if name in one.modules)

    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        for module in self.loaded(name):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin and spec.origin == getattr(module, "__file__", None):
                spec.loader, spec.loader_state = self, module  # type: ignore[assignment]
                return spec
        return None

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        sys.modules[module.__name__] = module.__spec__.loader_state


_plugins = _Plugins()
activate = _plugins.activate
add_folder = _plugins.prefer


def inactive_modules() -> list[ModuleType]:
    return [module for plugin in _plugins.known.values() for module in plugin.modules.values()]


def _is_users(module: object) -> bool:
    attributes = getattr(module, "__dict__", {})
    spec = attributes.get("__spec__")
    folders = getattr(getattr(spec, "submodule_search_locations", None), "_path", [""])
    place = str(attributes.get("__file__") or folders[0])
    return place.startswith("/") and "-packages/" not in place and not place.startswith(_NOT_USERS)


def import_file(path: Path) -> ModuleType:
    """Import a user's file once, under its own name if that is free: a subprocess then finds it."""
    if path not in _plugins.known and not (path := path.resolve()).is_file():
        raise InputError(f"{path} does not exist; paths are relative to the config file")
    plugin = activate(path)
    if plugin.main is None:
        importlib.invalidate_caches()
        name = path.stem
        if "." in name or getattr(find_spec(name), "origin", None) != str(path):
            name = f"_plugin_{sha256(bytes(path)).hexdigest()[:12]}"
        loaded = [*_plugins.loaded(name), sys.modules.get(name)]
        module = next((k for k in loaded if getattr(k, "__file__", "") == str(path)), None)
        plugin.main = sys.modules[name] = module or _execute(name, path)
    return plugin.main


def _execute(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module


def find_spec(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except ValueError:  # imported already, and made by hand
        return None


def defining_module(thing: Any) -> tuple[ModuleType | None, bool]:
    """The module that has a class or function at its top, and whether that is a user's own file."""
    name = getattr(thing, "__name__", "")
    for module in (sys.modules.get(thing.__module__), *_plugins.loaded(thing.__module__)):
        if module and vars(module).get(name) is thing:
            return module, _is_users(module) and not module.__package__
    return None, False
