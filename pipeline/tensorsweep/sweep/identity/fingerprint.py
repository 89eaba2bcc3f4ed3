"""Fingerprints of code: what a module does, with all that it imports of ours or the user's."""

import ast
import inspect
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from tensorsweep.errors import InputError
from tensorsweep.problems.plugin_files import activate, find_spec
from tensorsweep.problems.registry import module_of, plugin_file
from tensorsweep.sweep.identity import syntax
from tensorsweep.sweep.identity.memo import remembered
from tensorsweep.sweep.identity.observed.startup.sitecustomize import UNHASHED
from tensorsweep.sweep.identity.syntax import short_hash

PACKAGE = Path(__file__).resolve().parents[2]
_UNHASHED = {*UNHASHED, *sys.stdlib_module_names}
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")}
_PARSER = short_hash(Path(syntax.__file__).read_bytes() + Path(__file__).read_bytes())


class Module(Struct, frozen=True, array_like=True):
    path: str
    """Relative to the package for our own modules, which a worker may have elsewhere."""
    content: str
    """A hash of the bytes, which spares a worker the parsing."""
    meaning: str
    used: tuple[str, ...] = ()
    """Of a plug-in's own file, the names that are used. Empty if all of the file counts."""
    mentions: tuple[str, ...] = ()
    """Of a user's module, the files that it seems to name, and the libraries that it imports."""
    sees: str = ""
    """Of a user's module, whether it can see its own "file" or "folder"."""

    @property
    def file(self) -> Path:
        return PACKAGE / self.path

    def unchanged(self) -> bool:
        try:
            source = self.file.read_bytes()
            return (
                short_hash(source) == self.content
                or _parse(source, self.used).meaning == self.meaning
            )
        except (OSError, SyntaxError, ValueError):
            return False


def fingerprint(things: Iterable[Any]) -> dict[str, Module]:
    """The modules that define `things` (classes, functions or references), and all they import.

    A path stands for a script that another interpreter runs. What that uses is only observed.
    """
    found: dict[str, Module] = {}
    used: dict[tuple[str, Path, Path | None], set[str]] = defaultdict(set)
    for thing in things:
        if isinstance(thing, Path):
            found[thing.name + "'" * (thing.name in found)] = _script(thing)
            continue
        module = module_of(thing) if isinstance(thing, str) else inspect.getmodule(thing)
        plugin = plugin_file(thing) if isinstance(thing, str) else None
        if module and (plugin or module.__name__.partition(".")[0] not in _UNHASHED):
            name = thing.rpartition(":")[2] if isinstance(thing, str) else thing.__qualname__
            file = Path(str(module.__file__)).resolve()
            used[module.__name__, file, plugin and file].add(name.split(".")[0])
    pending = [(*place, tuple(sorted(names)) * bool(place[2])) for place, names in used.items()]
    while pending:
        name, path, plugin, names = pending.pop()
        key = path.name if names else name
        while key in found and found[key].file != path:
            key += "'"  # two plug-ins each have a module of this name
        if key not in found:
            if plugin:
                activate(plugin)
            found[key], imports = _read_module(name, path, names)
            pending += [(*place, plugin, ()) for place in imports]
    return dict(sorted(found.items()))


def _script(path: Path) -> Module:
    content = short_hash(path.read_bytes())
    meaning = (path.suffix == ".py" and file_meaning(path)) or content
    if path.is_relative_to(PACKAGE):
        return Module(str(path.relative_to(PACKAGE)), content, meaning)
    return Module(str(path), content, meaning, sees="folder")


def _read_module(
    name: str, path: Path, used: tuple[str, ...]
) -> tuple[Module, list[tuple[str, Path]]]:
    """A module, and where its imports lead."""
    source = path.read_bytes()
    if path.is_relative_to(PACKAGE):
        return _our_module(name, path, source)
    parsed = _parse(source, used)
    statements = _statements(source, used)
    mentions = {str(path.parent / word) for word in syntax.file_names(statements)}
    mentions |= syntax.file_names(statements)
    for module, level, _ in parsed.imports:
        if not level and module.partition(".")[0] not in {*_UNHASHED, "tensorsweep"}:
            mentions |= {str(k) for k in _roots(module.partition(".")[0]) if _is_installed(k)}
    sees = syntax.sees_of_its_path(statements)
    found = Module(str(path), short_hash(source), parsed.meaning, used, (*sorted(mentions),), sees)
    return found, list(_imports(parsed, name, path, bool(used)))


@cache
def _our_module(name: str, path: Path, source: bytes) -> tuple[Module, list[tuple[str, Path]]]:
    parsed = _parse(source)
    module = Module(str(path.relative_to(PACKAGE)), short_hash(source), parsed.meaning)
    return module, list(_imports(parsed, name, path, False))


def file_meaning(path: Path) -> str:
    """The hash of what a Python file does, or "" if it cannot be parsed."""
    try:
        return _parse(path.read_bytes()).meaning
    except (SyntaxError, ValueError):
        return ""


def sees_of_its_path(modules: Mapping[str, Module]) -> str:
    """How much of a plug-in's path its code can depend on: "file", "folder" or nothing."""
    if any(module.sees == "file" and module.used for module in modules.values()):
        return "file"
    return "folder" if any(module.sees for module in modules.values()) else ""


def identify(modules: Mapping[str, Module]) -> str:
    """A fingerprint's id. Our modules and a plug-in's own file count without their names."""
    named = {k for k, m in modules.items() if not (m.used or k.startswith("tensorsweep."))}
    listed = sorted(f"{name * (name in named)} {m.meaning}" for name, m in modules.items())
    return short_hash(str(listed).encode())


class _Parsed(NamedTuple):
    meaning: str
    imports: list[tuple[str, int, list[tuple[str, str]] | None]]
    """The module, its number of leading dots, and each name taken from it with its new name."""
    only_exports: bool
    """Whether it defines no function or class, and so at most gathers names from other modules."""


def _statements(source: bytes, used: tuple[str, ...]) -> list[ast.stmt]:
    statements = ast.parse(source).body
    return syntax.needed(statements, set(used), {*_UNHASHED, "tensorsweep"}) if used else statements


@cache
def _parse(source: bytes, used: tuple[str, ...] = ()) -> _Parsed:
    def parse() -> _Parsed:
        statements = _statements(source, used)
        defines = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements)
        return _Parsed(syntax.meaning(statements), syntax.imports(statements), not defines)

    return _Parsed(*remembered((_PARSER, short_hash(source), used), parse))


def _imports(parsed: _Parsed, name: str, path: Path, is_plugin: bool) -> Iterator[tuple[str, Path]]:
    for module, level, items in parsed.imports:
        parts = (module := _absolute(module, level, name, path)).split(".")
        if is_plugin:
            _check_not_hidden(parts[0], path)
        for item, _ in items or ():
            yield from _definition(module, item, name)
        # Importing a module runs its packages' `__init__.py`. Ours only gather names.
        ours = parts[0] == "tensorsweep"
        for depth in range(1 + ours, len(parts) + 1) if items is None or not ours else ():
            if file := _locate(package := ".".join(parts[:depth]), name):
                yield package, file


def _check_not_hidden(top: str, plugin: Path) -> None:
    beside = plugin.parent / top
    if top and _source(beside) not in (None, plugin) and beside.resolve() not in _roots(top):
        raise InputError(f"{_source(beside)} is hidden by another module {top!r}; rename it")


def _absolute(module: str, level: int, name: str, path: Path) -> str:
    parts = name.split(".") + ["__init__"] * (path.name == "__init__.py")
    return ".".join([*(parts[:-level] if level else []), *filter(None, [module])])


def _definition(module: str, item: str, importer: str) -> Iterator[tuple[str, Path]]:
    """Where `from module import item` leads. Our packages' re-exports are looked through."""
    file = _locate(module, importer)
    if submodule := _locate(f"{module}.{item}", importer):
        yield f"{module}.{item}", submodule
    if file and file.is_relative_to(PACKAGE) and (parsed := _parse(file.read_bytes())).only_exports:
        for source, level, items in parsed.imports:
            for original, new in items or ():
                if new == item:
                    yield from _definition(_absolute(source, level, module, file), original, module)
                    return
        if submodule:
            return
    if file:
        yield module, file


def _locate(module: str, importer: str) -> Path | None:
    """The source of a module that is ours, the user's, or in the importer's own package."""
    top, *rest = module.split(".")
    if top == "tensorsweep":
        return _source(PACKAGE.joinpath(*rest))
    for root in _roots(top) if top.isidentifier() and top not in _UNHASHED else []:
        followed = not _is_installed(root) or top == importer.partition(".")[0]
        if followed and (file := _source(root.joinpath(*rest))):
            return file
    return None


def _is_installed(root: Path) -> bool:
    return any(map(root.is_relative_to, _INSTALLED)) or root.parent.name.endswith("-packages")


def _roots(top: str) -> list[Path]:
    """Where a top-level name would be imported from, without importing it."""
    spec = find_spec(top)
    if spec and spec.submodule_search_locations:
        return [Path(folder).resolve() for folder in spec.submodule_search_locations]
    return [Path(spec.origin).resolve().with_suffix("")] if spec and spec.has_location else []  # type: ignore[arg-type]


def _source(stem: Path) -> Path | None:
    candidates = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next((file for file in candidates if file.is_file()), None)
