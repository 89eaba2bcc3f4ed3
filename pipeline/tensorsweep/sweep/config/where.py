"""The cells that an experiment's `where` leaves out."""

import ast
import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from simpleeval import EvalWithCompoundTypes, InvalidExpression

from tensorsweep.errors import InputError
from tensorsweep.sweep.config.grid import Binding
from tensorsweep.sweep.config.mistakes import unknown
from tensorsweep.sweep.config.routing import Routing

FUNCTIONS = {
    **{function.__name__: function for function in (abs, len, max, min, round, sum)},
    **{function.__name__: function for function in (math.log, math.prod, math.sqrt)},
}
WORDS = {"true": True, "false": False, "null": None}
_REFUSED = (ast.Attribute, ast.Lambda, ast.NamedExpr, ast.comprehension, ast.JoinedStr)


def excluded_cells(where: str, routing: Routing) -> np.ndarray:
    """(solver, *axes). A solver that lacks a parameter of the expression is left in."""
    tree = _parse(where)
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    names = {k.id for k in ast.walk(tree) if isinstance(k, ast.Name) and k not in called}
    scopes = [_scope(label, routing) for label in routing.solvers]
    for name in sorted(names - set().union(*scopes)):
        raise unknown("parameter", name, set().union(*scopes))
    sizes = {dim: len(axis.labels) for dim, axis in routing.axes.items()}
    excluded = np.zeros((len(scopes), *sizes.values()), bool)
    for row, scope in enumerate(scopes):
        if names <= scope.keys():
            excluded[row] = ~_holds(where, tree, {name: scope[name] for name in names}, sizes)
    if excluded.all():
        raise InputError("it is false at every grid point, so nothing would run")
    return excluded


def _parse(where: str) -> ast.expr:
    try:
        tree = ast.parse(" ".join(where.split("\n")).strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise InputError(f"cannot read {where!r}; write it like n > 10 and test == 't'") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            raise InputError("name a parameter or an axis as the results do, without a dot")
        if isinstance(node, _REFUSED):
            raise InputError("it takes only parameters, arithmetic, comparisons, and, or and not")
        if isinstance(node, ast.BitXor | ast.BitAnd | ast.BitOr):  # these bind before a comparison
            raise InputError("write and, or and ** in place of &, | and ^")
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") not in FUNCTIONS:
            raise unknown("function", ast.unparse(node.func), FUNCTIONS)
    return tree


def _scope(label: str, routing: Routing) -> dict[str, Binding]:
    """What each name means for a solver. An axis goes before a parameter of its name."""
    solver = routing.solvers[label]
    scope = {name: Binding([value]) for name, value in WORDS.items()}
    scope |= routing.data_defaults | solver.bindings | routing.data
    for dim, axis in routing.axes.items():
        for column, values in axis.columns.items():
            if dim not in routing.own_axes or column not in scope:
                scope[column.rpartition(".")[2]] = Binding(values, dim)
            scope[column.replace(".", "_")] = scope.get(column) or Binding(values, dim)
        if len(axis.columns) == 1:
            scope[dim] = Binding(next(iter(axis.columns.values())), dim)
    return scope | {"solver": Binding([label])}


def _holds(
    where: str, tree: ast.expr, bindings: Mapping[str, Binding], sizes: Mapping[str, int]
) -> np.ndarray:
    """Along only the axes that the expression depends on."""
    used = {binding.dim for binding in bindings.values()}
    shape = {dim: size if dim in used else 1 for dim, size in sizes.items()}
    evaluator, answers = EvalWithCompoundTypes(functions=dict(FUNCTIONS)), []
    for index in product(*map(range, shape.values())):
        position = dict(zip(shape, index, strict=True))
        values = evaluator.names = {k: binding.at(position) for k, binding in bindings.items()}
        try:
            answer: Any = evaluator.eval(where, tree)
        except (InvalidExpression, ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"at {values}: {error}") from None
        if not isinstance(answer, bool):
            raise InputError(f"it must be true or false, but at {values} it is {answer!r}")
        answers.append(answer)
    return np.reshape(answers, tuple(shape.values()))
