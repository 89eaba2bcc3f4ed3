"""What a Python file does, whatever its comments and layout and whichever Python parses it."""

import ast
import re
from hashlib import blake2b
from typing import Any

Import = ast.Import | ast.ImportFrom
_LOOKUP_BY_NAME = {
    *("globals", "locals", "vars", "eval", "exec", "modules", "__dict__", "__globals__"),
    *("f_globals", "getmodule", "import_module", "__import__"),
}
"""With any of these, code can reach a function that it does not name."""
_TO_FOLDER = {"parent", "parents", "with_name", "dirname"}
_FINDS_NEIGHBOURS = {
    *("__file__", "__path__", "__spec__", "getfile", "getsourcefile", "co_filename"),
    *("import_module", "__import__", "resources", "get_data"),
}


def short_hash(content: bytes) -> str:
    return blake2b(content, digest_size=8).hexdigest()


def meaning(statements: list[ast.stmt]) -> str:
    """A hash of the syntax. `ast.dump` and `ast.unparse` differ between versions of Python."""
    ours = [node for node in statements if _is_from_our_package(node)]
    # Our own imports count by name, so that a module can move within the package.
    names = sorted((alias.name, alias.asname or "") for node in ours for alias in node.names)  # type: ignore[attr-defined]
    rest = _canonical([node for node in statements if node not in ours])
    return short_hash(ascii((names, rest)).encode())


def imports(statements: list[ast.stmt]) -> list[tuple[str, int, list[tuple[str, str]] | None]]:
    """Each import's module, its leading dots, and the names taken from it with their new names."""
    found: list[Any] = []
    for node in (node for top in statements for node in ast.walk(top)):
        if isinstance(node, ast.ImportFrom):
            names = [(alias.name, alias.asname or alias.name) for alias in node.names]
            found.append((node.module or "", node.level, names))
        elif isinstance(node, ast.Import):
            found += [(alias.name, 0, None) for alias in node.names]
    return found


def file_names(statements: list[ast.stmt]) -> set[str]:
    """The pieces of text that look like a file's name with its suffix."""
    nodes = (node for top in statements for node in ast.walk(top))
    texts = {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
    return {text for text in texts if re.fullmatch(r"[^\n\0*{%]{1,200}\.[A-Za-z]\w{0,7}", text)}


def sees_of_its_path(statements: list[ast.stmt]) -> str:
    """ "file" if code can see its file's name, "folder" if only where that lies, and else ""."""

    def uses_name(node: ast.AST) -> bool:
        called = node.func if isinstance(node, ast.Call) else node
        if getattr(called, "attr", getattr(called, "id", "")) in _TO_FOLDER:
            return False
        is_file = isinstance(node, ast.Name) and node.id == "__file__"
        return is_file or any(map(uses_name, ast.iter_child_nodes(node)))

    if any(map(uses_name, statements)):
        return "file"
    return "folder" if mentioned(statements) & _FINDS_NEIGHBOURS else ""


def mentioned(statements: list[ast.stmt]) -> set[str]:
    """Every name, attribute and piece of text in the statements."""
    found: set[str] = set()
    for node in (node for top in statements for node in ast.walk(top)):
        match node:
            case ast.Name(id=word) | ast.Attribute(attr=word) | ast.Constant(value=str(word)):
                found.add(word)
            case ast.alias(name=word):
                found.add(word)
    return found


def needed(statements: list[ast.stmt], names: set[str], libraries: set[str]) -> list[ast.stmt]:
    """The statements without the functions, and imports of `libraries`, that `names` cannot reach.

    So a metric can be added to a solver's file, or edited there, and the fits still stand.
    """
    optional = {node: bound for node in statements if (bound := _only_binds(node, libraries))}
    reached = names | mentioned([node for node in statements if node not in optional])
    while found := [node for node, bound in optional.items() if bound & reached]:
        reached |= mentioned(found)
        optional = {node: bound for node, bound in optional.items() if node not in found}
    return statements if reached & _LOOKUP_BY_NAME else [n for n in statements if n not in optional]


def _only_binds(node: ast.stmt, libraries: set[str]) -> set[str]:
    """The names that a statement defines, if defining them is all that it does."""
    if isinstance(node, ast.FunctionDef) and not node.decorator_list:
        calls = any(isinstance(part, ast.Call) for part in ast.walk(node.args))
        return set() if calls or node.name.startswith("__") else {node.name}
    if not isinstance(node, Import) or (isinstance(node, ast.ImportFrom) and node.level):
        return set()
    modules = {(getattr(node, "module", None) or a.name).partition(".")[0] for a in node.names}
    bound = {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    return bound if modules <= libraries - {"__future__"} and "*" not in bound else set()


def _is_from_our_package(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom) and str(node.module).split(".")[0] == "tensorsweep"


def _canonical(node: Any) -> Any:
    if isinstance(node, list):
        return [_canonical(entry) for entry in node if not _does_nothing(entry)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Pythons split the literal text in different places
        pieces: list[Any] = [""]
        for part in node.values:
            if isinstance(part, ast.Constant):
                pieces[-1] += part.value
            else:
                pieces += [_canonical(part), ""]
        return pieces
    if not isinstance(node, ast.AST):
        return node
    # A newer Python adds fields, which are empty in code that an older one can parse.
    fields = [(k, _canonical(value)) for k, value in ast.iter_fields(node) if k != "ctx"]
    return type(node).__name__, [field for field in fields if field[1] not in (None, [])]


def _does_nothing(node: Any) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.Pass)
