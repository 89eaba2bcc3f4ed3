import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from tests.support import require

from tensorsweep.errors import InputError
from tensorsweep.problems.registry import find_problem, problem_names, resolve
from tensorsweep.sweep.identity import syntax
from tensorsweep.sweep.identity.fingerprint import fingerprint, identify

SOLVER = """
class Mine:
    def fit(self):
        from helpers.maths import double
        return double(1)
"""
BUILT_FROM = {
    "cp_svm_published": "cp_logistic_published",
    "pgd_tucker_published": "tpgd_published",
    "pgd_cp_published": "tpgd_published",
    "tensor_glm": "cp_logistic",
    "sedil_published": "sedil",
    "bcd_published": "bcd",
    "stark_published": "stark",
    "tefdil_published": "bcd bcd_published",
    "gradtensor": "bcd",
    "khosvd": "ksvd_published",
    "sukro": "stark",
    "kronecker_dl": "bcd bcd_published",
    # Phase retrieval takes starts from HIO, and looks for a better minimum by HIO or TSPR.
    **dict.fromkeys(("tspr", "altmin_lowrap", "altmin_trunc", "altgdmin"), "gs hio"),
    **dict.fromkeys(("gs", "hio", "rwf", "twf", "wf", "altminphase", "phaselift"), "gs hio"),
    **dict.fromkeys(("tspr_published", "altgdmin_published"), "gs hio tspr"),
    **dict.fromkeys(("altmin_lowrap_published", "altmin_trunc_published"), "gs hio tspr"),
}
"""The solvers that run part of another's code, and so are stale when that is edited."""
MEMBERS = ("sparse_tucker", "kronecker.ridge", "flat.lasso", "glm.classifiers", "flat.classifiers")


@pytest.fixture
def meanings(project):
    (project.folder / "helpers").mkdir()
    (project.folder / "helpers/maths.py").write_text("from .base import TWO\ndouble = TWO.__mul__")
    (project.folder / "helpers/base.py").write_text("TWO = 2")
    (project.folder / "mine.py").write_text(SOLVER)
    solver = f"{project.folder}/mine.py:Mine"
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
    (project.folder / "mine.py").write_text("import json\nclass Mine: read = json.loads")
    with pytest.raises(InputError, match="hidden by another module"):
        fingerprint([f"{project.folder}/mine.py:Mine"])


def test_a_re_export_leads_to_the_defining_module_alone(project):
    source = "from tensorsweep.solvers.regression import TPGD\nclass Mine(TPGD): ..."
    (project.folder / "mine.py").write_text(source)
    modules = fingerprint([f"{project.folder}/mine.py:Mine"])
    assert "tensorsweep.solvers.supervised.projected.tpgd" in modules
    assert "tensorsweep.solvers.supervised.projected.pgd_cp" not in modules


@pytest.mark.parametrize("name", problem_names())
def test_no_run_depends_on_figures_or_on_a_sibling_solver(name):
    problem = find_problem(name)
    home = {label: resolve(solver).__module__ for label, solver in problem.solvers.items()}
    homes = set(home.values())
    for label, solver in problem.solvers.items():
        parts = {home[part] for part in BUILT_FROM.get(label, "").split() if part in home}
        found = homes & fingerprint([resolve(solver)]).keys()
        allowed = (
            {module for module in homes if module.endswith(MEMBERS)} if label == "auto" else parts
        )
        assert home[label] in found
        assert found - {home[label]} <= allowed, label
    data = fingerprint(map(resolve, [problem.protocol, *problem.sources.values()]))
    # A permutation test fits the covariates.
    assert homes & data.keys() <= {home.get("covariates_only")}
    assert resolve(problem.scorer).__module__ not in data
    assert not [key for key in data if "report" in key or re.search("problems.*pictures", key)]
    assert not [key for key in data if hasattr(sys.modules.get(key), "PROBLEM")]


def identity(project, source, file="mine.py"):
    (project.folder / file).write_text(source)
    return identify(fingerprint([f"{project.folder}/{file}:Mine"]))


@pytest.mark.parametrize(
    ("body", "counts"),
    [
        ("return 1", False),
        ("return extra()", True),
        ("return indirect()", True),
        ("return globals()['ex' + 'tra']()", True),
        ("return getattr(sys.modules[__name__], self.loss)()", True),
    ],
)
def test_a_function_counts_only_if_the_solver_can_reach_it(project, body, counts):
    source = f"import sys\nclass Mine:\n def fit(self): {body}\ndef indirect(): return extra()\n"
    first = identity(project, source + "def extra(): return 1")
    second = identity(project, source + "from scipy import stats\ndef extra(): return stats.norm")
    assert (first != second) == counts


def test_a_plug_ins_file_can_be_renamed(project):
    assert identity(project, "class Mine: ...") == identity(project, "class Mine: ...", "other.py")


def test_every_python_gives_the_same_hashes():
    script = (
        "import ast, pathlib, runpy, sys\n"
        "meaning = runpy.run_path(sys.argv[1])['meaning']\n"
        "files = sorted(pathlib.Path(sys.argv[1]).parents[1].rglob('*.py'))\n"
        "print([meaning(ast.parse(file.read_bytes()).body) for file in files])"
    )
    require("uv")
    listing = ["uv", "python", "list", "--only-installed", "--output-format", "json"]
    found = json.loads(subprocess.check_output(listing))
    paths = [one["path"] for one in found if one["version_parts"]["minor"] >= 11]
    paths += Path.home().glob(".pyenv/versions/3.1[1-9]*/bin/python")
    pythons = {Path(path).resolve() for path in paths if "shims" not in str(path)}
    if len(pythons) < 2:
        pytest.skip("only one Python is installed")
    hashes = {subprocess.check_output([one, "-c", script, syntax.__file__]) for one in pythons}
    assert len(hashes) == 1
