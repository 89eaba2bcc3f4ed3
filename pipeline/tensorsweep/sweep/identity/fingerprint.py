"""Fingerprints of code: what a module does, with all that it imports of ours or the user's."""

import ast
import importlib.util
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
from tensorsweep.problems.registry import is_plugin_file, module_of
from tensorsweep.sweep.identity import syntax
from tensorsweep.sweep.identity.syntax import short_hash

PACKAGE = Path(__file__).resolve().parents[2]
LIBRARIES = ("numpy", "scipy", "sklearn", "tensorly", "skimage", "numba")
"""Their versions are recorded with each run, and their code is never hashed."""
_UNHASHED = {*LIBRARIES, *sys.stdlib_module_names}
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")}


class Module(Struct, frozen=True, array_like=True):
    path: str
    """Relative to the package for our own modules, which a worker may have elsewhere."""
    content: str
    """A hash of the bytes, which spares a worker the parsing."""
    meaning: str
    used: tuple[str, ...] = ()
    """Of a plug-in's own file, the names that are used. Empty if all of the file counts."""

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
        except (OSError, SyntaxError):
            return False


def fingerprint(things: Iterable[Any]) -> dict[str, Module]:
    """The modules that define `things` (classes, functions or references), and all they import."""
    used: dict[tuple[str, Path], set[str]] = defaultdict(set)
    for thing in things:
        module = module_of(thing) if isinstance(thing, str) else inspect.getmodule(thing)
        if module and module.__name__.partition(".")[0] not in _UNHASHED:
            name = thing.rpartition(":")[2] if isinstance(thing, str) else thing.__qualname__
            used[module.__name__, Path(str(module.__file__)).resolve()].add(name.split(".")[0])
    pending = [(k, path, tuple(sorted(v)) * is_plugin_file(k)) for (k, path), v in used.items()]
    found: dict[str, Module] = {}
    while pending:
        name, path, names = pending.pop()
        key = path.name if is_plugin_file(name) else name
        if key not in found:
            source = path.read_bytes()
            where = path.relative_to(PACKAGE) if path.is_relative_to(PACKAGE) else path
            parsed = _parse(source, names)
            found[key] = Module(str(where), short_hash(source), parsed.meaning, names)
            pending += [(*place, ()) for place in _imports(parsed, name, path)]
        elif found[key].file != path:
            raise InputError(f"{path} and {found[key].file} have the same name; rename one")
    return dict(sorted(found.items()))


def identify(modules: Mapping[str, Module]) -> str:
    """A fingerprint's id. Our modules and a plug-in's own file count without their names."""
    named = {k for k, m in modules.items() if not (m.used or k.startswith("tensorsweep."))}
    listed = sorted(f"{name * (name in named)} {m.meaning}" for name, m in modules.items())
    return short_hash(str(listed).encode())


class _Parsed(NamedTuple):
    meaning: str
    imports: list[syntax.Import]
    only_exports: bool
    """Whether it defines no function or class, and so at most gathers names from other modules."""


@cache
def _parse(source: bytes, used: tuple[str, ...] = ()) -> _Parsed:
    statements = ast.parse(source).body
    if used:
        statements = syntax.needed(statements, set(used), {*_UNHASHED, "tensorsweep"})
    defines = any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements)
    return _Parsed(syntax.meaning(statements), syntax.imports(statements), not defines)


def _imports(parsed: _Parsed, name: str, path: Path) -> Iterator[tuple[str, Path]]:
    for node in parsed.imports:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                yield from _definition(_absolute(node, name, path), alias.name, name, path)
                continue
            parts = alias.name.split(".")
            for depth in range(1, len(parts) + 1):
                module = ".".join(parts[:depth])
                if module != "tensorsweep" and (file := _locate(module, name, path)):
                    yield module, file


def _absolute(node: ast.ImportFrom, name: str, path: Path) -> str:
    parts = name.split(".") + ["__init__"] * (path.name == "__init__.py")
    return ".".join([*(parts[: -node.level] if node.level else []), *filter(None, [node.module])])


def _definition(module: str, item: str, name: str, path: Path) -> Iterator[tuple[str, Path]]:
    """Where `from module import item` leads. Our packages' re-exports are looked through."""
    file = _locate(module, name, path)
    if submodule := _locate(f"{module}.{item}", name, path):
        yield f"{module}.{item}", submodule
    if file and file.is_relative_to(PACKAGE) and (parsed := _parse(file.read_bytes())).only_exports:
        for node in parsed.imports:
            for alias in node.names:
                if isinstance(node, ast.ImportFrom) and (alias.asname or alias.name) == item:
                    yield from _definition(_absolute(node, module, file), alias.name, module, file)
                    return
        if submodule:
            return
    if file:
        yield module, file


def _locate(module: str, importer: str, path: Path) -> Path | None:
    """The source of a module that is ours, the user's, or in the importer's own package."""
    top, *rest = module.split(".")
    roots = _roots(top) if top.isidentifier() else []
    beside = path.parent / top
    own = is_plugin_file(importer) and _source(beside) not in (None, path)
    if own and beside.resolve() not in roots:
        raise InputError(f"{_source(beside)} is hidden by another module {top!r}; rename it")
    for root in roots:
        installed = any(map(root.is_relative_to, _INSTALLED)) or "site-packages" in root.parts
        followed = not installed or top in ("tensorsweep", importer.partition(".")[0])
        if followed and (file := _source(root.joinpath(*rest))):
            return file
    return None


def _roots(top: str) -> list[Path]:
    """Where a top-level name would be imported from, without importing it."""
    try:
        spec = importlib.util.find_spec(top)
    except ValueError:  # imported already, and made by hand
        return []
    if spec and spec.submodule_search_locations:
        return [Path(folder).resolve() for folder in spec.submodule_search_locations]
    return [Path(spec.origin).resolve().with_suffix("")] if spec and spec.has_location else []  # type: ignore[arg-type]


def _source(stem: Path) -> Path | None:
    candidates = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next((file for file in candidates if file.is_file()), None)
