"""Fingerprints of code: what a module does, with all that it imports of ours or the user's."""

import ast
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import blake2b
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import Struct

from tensorsweep.errors import InputError

PACKAGE = Path(__file__).resolve().parents[2]
LIBRARIES = ("numpy", "scipy", "sklearn", "tensorly", "skimage", "numba")
"""Their versions are recorded with each run, and their code is never hashed."""
_INSTALLED = {Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")}


class Module(Struct, frozen=True, array_like=True):
    path: str
    """Relative to the package for our own modules, which a worker may have elsewhere."""
    content: str
    """A hash of the bytes, which spares a worker the parsing."""
    meaning: str

    @property
    def file(self) -> Path:
        return PACKAGE / self.path

    def unchanged(self) -> bool:
        try:
            source = self.file.read_bytes()
            return _hash(source) == self.content or _parse(source)[0] == self.meaning
        except (OSError, SyntaxError):
            return False


def fingerprint(things: Iterable[Any]) -> dict[str, Module]:
    """The modules that define `things` (classes, functions or modules), and all they import."""
    pending: list[tuple[str, Path]] = []
    for thing in things:
        name = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
        if name.partition(".")[0] not in {*LIBRARIES, *sys.stdlib_module_names}:
            pending.append((name, Path(str(sys.modules[name].__file__)).resolve()))
    found: dict[str, Module] = {}
    while pending:
        name, path = pending.pop()
        key = f"{path.stem}.py" if name.startswith("_plugin_") else name
        if key not in found:
            source = path.read_bytes()
            where = path.relative_to(PACKAGE) if path.is_relative_to(PACKAGE) else path
            found[key] = Module(str(where), _hash(source), _parse(source)[0])
            pending += _imports(name, path)
        elif found[key].file != path:
            raise InputError(f"{path} and {found[key].file} have the same name; rename one")
    return dict(sorted(found.items()))


def _hash(source: bytes) -> str:
    return blake2b(source, digest_size=8).hexdigest()


class _DropDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_Pass(self, node: ast.Pass) -> None:
        return None


@cache
def _parse(source: bytes) -> tuple[str, list[ast.Import | ast.ImportFrom]]:
    """A hash that ignores comments, docstrings and formatting; and the import statements."""
    tree = _DropDocstrings().visit(ast.parse(source))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    return _hash(ast.unparse(tree).encode()), imports


def _imports(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    for node in _parse(path.read_bytes())[1]:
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
    if file and file.name == "__init__.py" and file.is_relative_to(PACKAGE):
        for node in _parse(file.read_bytes())[1]:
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
    own = importer.startswith("_plugin_") and _source(beside) not in (None, path)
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
