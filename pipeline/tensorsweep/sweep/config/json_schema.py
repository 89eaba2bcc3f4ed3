"""What a config can say, taken from the code: parameters with defaults, and a JSON Schema."""

import json
from pathlib import Path
from typing import Any

from pydantic_core import PydanticUndefined

from tensorsweep.problems.registry import find_problem, problem_names
from tensorsweep.sweep.config.plugins import Named, find
from tensorsweep.sweep.config.schema import Config

REQUIRED = "(required)"


def defaults(named: Named) -> dict[str, str]:
    """Each parameter's default as a config would write it."""
    return {
        name: REQUIRED
        if any(parameter.default is nothing for nothing in (parameter.empty, PydanticUndefined))
        else json.dumps(parameter.default, default=str, separators=(",", ":")).strip('"')
        for name, parameter in named.parameters.items()
    }


def schema() -> dict[str, Any]:
    """Completes names for each problem. Values stay open: any of them may be a tie or a range."""
    result = Config.model_json_schema()
    definitions = result["$defs"]
    experiment = definitions["Experiment"]
    experiment["properties"]["problem"] |= _names(problem_names())
    experiment["allOf"] = [
        {"if": {"properties": {"problem": {"const": name}}}, "then": _problem_schema(name)}
        for name in problem_names()
    ]
    # The short forms that the models accept besides their own.
    definitions["Cluster"]["properties"]["kind"] = _names(["local", "slurm"])
    for name in ("Cluster", "ExtraMetric"):
        definitions[name]["type"] = ["object", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **result}


def _names(names: list[str]) -> dict[str, Any]:
    return {"anyOf": [{"enum": names}, {"type": "string", "pattern": ":"}]}


def _problem_schema(name: str) -> dict[str, Any]:
    problem = find_problem(name)
    data: dict[str, Any] = {}
    for source in problem.sources:
        fields = find("source", source, problem.sources, Path()).thing.model_fields
        data = {k: {"description": f.description or ""} for k, f in fields.items()} | data
    solvers: dict[str, Any] = {}
    axes = dict(data)
    for solver in problem.solvers:
        named = find("solver", solver, problem.solvers, Path())
        parameters = {k: {"description": f"Default: {v}"} for k, v in defaults(named).items()}
        summary = (named.thing.__doc__ or "").partition("\n")[0]
        solvers[solver] = {"description": summary, "properties": parameters}
        axes |= {key: {} for key in parameters if key not in axes}
    own = {"properties": {"use": _names(list(problem.solvers))}}
    return {
        "properties": {
            "data": {"properties": {"source": _names(list(problem.sources)), **data}},
            "grid": {"properties": axes},
            "solvers": {"properties": solvers, "additionalProperties": own},
        }
    }
