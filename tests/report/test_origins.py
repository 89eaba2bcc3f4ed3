"""Our variants are marked wherever a solver is named, and every built-in has a citation."""

from dataclasses import replace

from tests.report.fabricate import fabricate, noisy

from tensorsweep.problems.origins import ORIGINS, origins
from tensorsweep.problems.registry import find_problem, problem_names
from tensorsweep.report.build import build_report
from tensorsweep.results.meta import SolverInfo


def test_every_built_in_has_a_citation_and_every_variant_its_difference():
    names = {name for problem in problem_names() for name in find_problem(problem).solvers}
    assert names <= ORIGINS.keys()
    for name in names:
        if name.endswith("_published"):
            assert ORIGINS[name.removesuffix("_published")].departure
            assert not ORIGINS[name].departure


def test_legends_tables_and_findings_mark_a_variant_under_any_label(project, tmp_path):
    solvers = {
        "fast": {"use": "tpgd"},
        "paper": {"use": "tpgd_published", "rank": 1, "sparsity": 2},
        "mine": {"use": "sklearn.linear_model:Ridge"},
    }
    project.write({"problem": "regression", "data": {"shape": [4, 3]}, "solvers": solvers})
    planned = project.plan().experiments[0].meta.solvers
    results = fabricate(noisy(3, 3, 6), solvers=tuple(solvers), grid={"n": [1, 2, 3]})
    infos = {label: SolverInfo(use=info.use, axes=["n"]) for label, info in planned.items()}
    meta = results.meta.model_copy(update={"solvers": infos})
    problem = find_problem("regression")
    assert origins(meta, replace(problem, solvers={"tpgd": "theirs.py:TPGD"})) == {}
    meta = meta.model_copy(update={"origins": origins(meta, problem)})

    page = build_report(replace(results, meta=meta), tmp_path).read_text()
    assert "fast (our variant)</label>" in page and "paper (our" not in page
    assert ORIGINS["tpgd"].departure in page
    tables = tmp_path / meta.name / "tables"
    assert "fast (our variant)" in (tables / "winners.md").read_text()
    citations = (tables / "citations.csv").read_text()
    assert citations.count("Ahmed, Raja and Bajwa") == 2 and "Not a built-in" in citations
