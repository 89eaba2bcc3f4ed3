"""R's saved objects, through rdata, which parses them and runs nothing."""

import re
import warnings
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tensorsweep.data.files import suffix
from tensorsweep.data.names import choose_variable, folded
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError

R_SUFFIXES = (".rda", ".rdata", ".rds")


class _Frame(dict[str, Any]):
    """The columns of a data frame."""


def read_r(path: Path, key: str | None) -> Variable:
    """The object `key`, written as in R: `study$x` or `study[[2]]`."""
    return replace(_variable(_find(path, key)[-1][1]), column_major=True)


def read_frame(path: Path, key: str | None) -> tuple[dict[str, np.ndarray], str] | None:
    """The columns of the data frame that `key` is a column of, and its name; or None."""
    *parents, (name, _) = _find(path, key)
    if not parents or not isinstance(frame := parents[-1][1], _Frame):
        return None
    columns = {str(k): _variable(v).values for k, v in frame.items() if not _members(v)}
    vectors = {k: values for k, values in columns.items() if values.size == len(values)}
    return (vectors, name) if name in vectors else None


def _find(path: Path, key: str | None) -> list[tuple[str, Any]]:
    """The names and the objects on the way to `key`, or to the file's only array."""
    node = _load(path)
    way = [("", node)]
    steps = re.sub(r"\[\[\W?(.*?)\W?\]\]", r"$\1", key or "").replace("`", "").split("$")
    for step in filter(None, steps):
        members = _members(node)
        if step.isdecimal() and step not in members and 0 < int(step) <= len(members):
            step = list(members)[int(step) - 1]
        elif folded(step) not in map(folded, members):
            choose_variable(path, key, _leaves(way[0][1], ""))
        step = choose_variable(path, step, list(members))
        way.append((step, node := members[step]))
    while members := _members(node):
        # The variables of a workspace are never the samples of one array.
        if _is_stack(node) and (len(way) > 1 or suffix(path) == ".rds"):
            break
        if len(members) > 1:
            choose_variable(path, None, _leaves(node, "$".join(name for name, _ in way[1:])))
        way.append(next(iter(members.items())))
        node = way[-1][1]
    if isinstance(node, list | dict | None) and not node:
        raise InputError(f"{path}: {key or 'its object'} is empty")
    return way


def _load(path: Path) -> Any:
    """The object of an `.rds` file, or a workspace's objects by name."""
    from rdata import conversion, parser

    # A column of a data frame may be a matrix, which pandas does not allow.
    classes: Any = {**conversion.DEFAULT_CLASS_MAP, "data.frame": lambda found, _: _Frame(found)}

    def convert(node: Any) -> Any:
        _name_all(node)
        return conversion.convert(replace(parsed, object=node), classes)

    with warnings.catch_warnings(action="ignore"):  # An unknown class gives its plain value.
        parsed = parser.parse_file(path)
        if parsed.object.info.type.name != "LIST":
            return convert(parsed.object)
        found = {}
        for name, value in _pairs(parsed.object).items():
            try:
                found[name] = convert(value)
            except Exception as error:  # A function or a model must not hide the data beside it.
                found[name] = error
        return found


def _pairs(node: Any) -> dict[str, Any]:
    """The parsed members of a workspace, or the parsed attributes of an object."""
    found = {}
    while node is not None and node.info.type.name == "LIST":
        symbol = node.tag.referenced_object or node.tag
        found[symbol.value.value.decode(errors="replace")], node = node.value
    return found


def _name_all(node: Any, prefix: str = "") -> None:
    """Number the items of lists whose names are empty or repeat, of which rdata keeps only one."""
    attributes = _pairs(node.attributes)
    for kind, attribute in attributes.items():
        _name_all(attribute, "dim_" if kind == "dimnames" else "")
    if node.info.type.name != "VEC":
        return
    for item in node.value:
        _name_all(item)
    names, seen = attributes["names"].value if "names" in attributes else [], {b"", None}
    for index, name in enumerate(names):
        if name.value in seen:
            names[index] = replace(name, value=f"{prefix}{index + 1}".encode())
        seen.add(name.value)


def _members(node: Any) -> dict[str, Any]:
    if isinstance(node, SimpleNamespace):  # An S4 object, such as rTensor's.
        slots = {name: slot for name, slot in vars(node).items() if name != "class"}
        return {"data": slots["data"]} if {"data", "modes"} <= slots.keys() else slots
    if isinstance(node, list):
        return {str(number): item for number, item in enumerate(node, 1)}
    if isinstance(node, dict):
        return {str(name): item for name, item in node.items()}
    return {}


def _is_stack(node: Any) -> bool:
    """Whether this is a list of several arrays of one shape."""
    if not isinstance(node, list | dict) or isinstance(node, _Frame) or len(node) < 2:
        return False
    items = _members(node).values()
    shapes = {None if _members(item) else getattr(item, "shape", None) for item in items}
    return len(shapes) == 1 and None not in shapes


def _leaves(node: Any, name: str) -> list[str]:
    """The keys of the arrays, for a message."""
    members = _members(node)
    if not members or (name and _is_stack(node)):
        return [name]
    keys = {step: f"{name}${step}" if name else step for step in members}
    return [leaf for step, key in keys.items() for leaf in _leaves(members[step], key)]


def _variable(node: Any) -> Variable:
    """The values with NaN, or an empty text, for NA. A factor gives its labels."""
    import pandas
    import xarray

    if isinstance(node, Exception):
        raise ValueError(f"the object is no array, list or data frame that rdata reads ({node!r})")
    if isinstance(node, list | dict):
        return Variable.from_items([_variable(item).values for item in _members(node).values()])
    if isinstance(node, xarray.DataArray):
        return Variable.from_xarray(node, node.values)
    if isinstance(node, np.ma.MaskedArray):
        return Variable(np.ma.filled(node.astype(float), np.nan))
    values = np.asarray(node)
    if values.dtype == object:
        values = np.where(pandas.isna(values), "", values)
    return Variable(values)
