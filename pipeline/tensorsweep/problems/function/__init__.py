"""Any function or program, called with the grid's values. What it returns are the metrics."""

from tensorsweep.problems.spec import Problem

_HERE = "tensorsweep.problems.function"

PROBLEM = Problem(
    protocol=f"{_HERE}.protocol:Call",
    scorer=f"{_HERE}.scoring:score",
    sources={"none": f"{_HERE}.protocol:NoData"},
    solvers={},
    metrics={},
)
