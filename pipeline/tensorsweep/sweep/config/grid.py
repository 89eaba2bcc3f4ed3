"""The grid language: which value each parameter has at each position of each axis."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tensorsweep.errors import InputError
from tensorsweep.sweep.config.mistakes import at, unknown
from tensorsweep.sweep.config.values import canonical, distinct, expand, labels, text


@dataclass(frozen=True)
class Binding:
    """A parameter's values: one for each position of `dim`, or a single one."""

    values: list[Any]
    dim: str | None = None
    leader: str | None = None
    """The parameter that it is tied to, at the end of any chain."""
    factor: float = 1

    def at(self, position: Mapping[str, int]) -> Any:
        return self.values[position[self.dim] if self.dim else 0]


@dataclass(frozen=True)
class Axis:
    labels: list[Any]
    columns: dict[str, list[Any]]
    """Parameter → values. Zipped parameters share an axis."""


def is_tie(written: Any) -> bool:
    return isinstance(written, dict) and "same_as" in written


def read_axis(name: str, written: Any, whole: Callable[[str], bool]) -> Axis:
    """An axis from a list, a range, or `{zip: {parameter: values, ...}}`."""
    if not (isinstance(written, dict) and "zip" in written):
        values = distinct(expand(written, whole(name)))
        if len(set(labels(values))) < len(values):
            raise InputError("two different values have the same label; remove one")
        return Axis(labels(values), {name: values})
    if len(written) > 1 or not isinstance(written["zip"], dict) or not written["zip"]:
        raise InputError("write zipped axes as {zip: {first: [...], second: [...]}}")
    columns = {}
    for member, values in written["zip"].items():
        with at(f"zip.{member}"):
            columns[member] = expand(values, whole(member))
    if len(set(map(len, columns.values()))) > 1:
        lengths = ", ".join(f"{member} has {len(values)}" for member, values in columns.items())
        raise InputError(f"zipped axes need equal lengths, but {lengths}")
    rows = distinct(list(zip(*columns.values(), strict=True)))
    columns = {member: [row[k] for row in rows] for k, member in enumerate(columns)}
    for member in [name] if name in columns else columns:
        if len(set(labels(columns[member]))) == len(rows):
            return Axis(labels(columns[member]), columns)
    if name in columns:
        raise InputError(f"{name} repeats a value, so it cannot name the zipped axis; rename that")
    return Axis(list(range(len(rows))), columns)


def bind(
    written: Mapping[str, Any], known: Mapping[str, Binding], outer: Mapping[str, Binding]
) -> dict[str, Binding]:
    """`known` plus the values in `written`, whose ties may follow those or `outer`."""
    bound = {name: known[name] for name in known.keys() - written.keys()}

    def follow(name: str, chain: tuple[str, ...]) -> Binding:
        if name not in bound:
            tie = written[name]
            if not is_tie(tie):
                bound[name] = Binding([canonical(tie)])
                return bound[name]
            leader, factor = _read_tie(tie)
            if leader in chain:
                raise InputError(f"{name} and {leader} are tied to each other")
            if leader != name and (leader in written or leader in known):
                base = follow(leader, (*chain, name))
            elif leader in outer:
                base = outer[leader]
            else:
                raise unknown("parameter", leader, {*written, *known, *outer} - {name})
            values = [_times(value, factor) for value in base.values]
            bound[name] = Binding(values, base.dim, base.leader or leader, base.factor * factor)
        return bound[name]

    for name in written:
        with at(name):
            follow(name, ())
    return dict(sorted(bound.items()))


def name_own_axes(
    own: Mapping[str, Mapping[str, Axis]], taken: Collection[str]
) -> dict[tuple[str, str], str]:
    """The dimension of each (solver, axis): the axis's name, or SOLVER_NAME if that is in use.

    Solvers that give one name the same values share the dimension.
    """
    variants = {(name, text(a.columns)) for axes in own.values() for name, a in axes.items()}
    uses = Counter(name for name, _ in variants)
    return {
        (solver, name): name if uses[name] == 1 and name not in taken else f"{solver}_{name}"
        for solver, axes in own.items()
        for name in axes
    }


def _read_tie(tie: Mapping[str, Any]) -> tuple[str, float]:
    for key in tie.keys() - {"same_as", "times"}:
        raise unknown("key", key, ["same_as", "times"])
    factor = tie.get("times", 1)
    if not isinstance(factor, int | float):
        raise InputError(f"times should be a number, not {factor!r}")
    return str(tie["same_as"]), factor


def _times(value: Any, factor: float) -> Any:
    if factor == 1:
        return value
    if isinstance(value, list | tuple):
        return [_times(entry, factor) for entry in value]
    if not isinstance(value, int | float | np.number):
        raise InputError(f"{value!r} cannot be multiplied")
    return canonical(float(f"{value * factor:.12g}"))
