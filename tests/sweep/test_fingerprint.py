import sys

import pytest

from tensorsweep.errors import InputError
from tensorsweep.problems.registry import find_problem, problem_names, resolve
from tensorsweep.sweep.identity.fingerprint import fingerprint

SOLVER = """
class Mine:
    def fit(self):
        from helpers.maths import double
        return double(1)
"""


@pytest.fixture
def meanings(project):
    (project.folder / "helpers").mkdir()
    (project.folder / "helpers/maths.py").write_text("from .base import TWO\ndouble = TWO.__mul__")
    (project.folder / "helpers/base.py").write_text("TWO = 2")
    (project.folder / "mine.py").write_text(SOLVER)
    solver = resolve(f"{project.folder}/mine.py:Mine")
    return lambda: {name: module.meaning for name, module in fingerprint([solver]).items()}


def test_comments_docstrings_and_formatting_do_not_count(project, meanings):
    before = meanings()
    project.edit("mine.py", "class Mine:", '"""About."""\nclass Mine:  # mine\n    "Doc."\n')
    project.edit("mine.py", "double(1)", "(double(\n1,))")
    assert meanings() == before


def test_an_edit_two_imports_away_counts(project, meanings):
    before = meanings()
    project.edit("helpers/base.py", "2", "3")
    assert {name for name, _ in meanings().items() ^ before.items()} == {"helpers.base"}


def test_a_helper_that_another_module_hides_is_refused(project):
    (project.folder / "json.py").write_text("")
    (project.folder / "mine.py").write_text("import json\nclass Mine: ...")
    with pytest.raises(InputError, match="hidden by another module"):
        fingerprint([resolve(f"{project.folder}/mine.py:Mine")])


def test_a_re_export_leads_to_the_defining_module_alone(project):
    source = "from tensorsweep.solvers.regression import TPGD\nclass Mine(TPGD): ..."
    (project.folder / "mine.py").write_text(source)
    modules = fingerprint([resolve(f"{project.folder}/mine.py:Mine")])
    assert "tensorsweep.solvers.supervised.projected.tpgd" in modules
    assert "tensorsweep.solvers.supervised.projected.pgd_cp" not in modules


@pytest.mark.parametrize("name", problem_names())
def test_no_run_depends_on_figures_or_on_a_sibling_solver(name):
    problem = find_problem(name)
    solvers = [resolve(solver) for solver in problem.solvers.values()]
    homes = {solver.__module__ for solver in solvers}
    for solver in solvers:
        assert homes & fingerprint([solver]).keys() == {solver.__module__}
    data = fingerprint(map(resolve, [problem.protocol, *problem.sources.values()]))
    assert not homes & data.keys()
    assert not [key for key in data if "report" in key or "pictures" in key]
    assert not [key for key in data if hasattr(sys.modules.get(key), "PROBLEM")]
