"""Tables as LaTeX, Markdown and CSV."""

import io
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tests.report.fabricate import fabricate, noisy
from tests.support import require

from tensorsweep.problems.classification import PROBLEM
from tensorsweep.report.build import build_report
from tensorsweep.report.tables.formats import markdown_export, to_csv
from tensorsweep.report.tables.latex import latex_export
from tensorsweep.report.tables.table import Table, text_column
from tensorsweep.results.meta import Reference
from tensorsweep.results.text import plain

AWKWARD = r"\input{a_b} & 5% ~^$#<|> [x]* --quick é σΩ “q” " + "W" * 70


def one_cell(text):
    return Table("t", "T", "", pd.DataFrame({"x": [text]}), [text_column("x", "x")])


def wide_and_long(statistic):
    solvers = [f"altmin_lowrap-thesis_{k}" for k in range(11)] + [AWKWARD]
    grid = {
        "n_samples": [100, 2000, 30000],
        "image": ["a_long_file_name.png", "WWWW"],
        "rank": [1, 2],
    }
    values = noisy(12, 3, 2, 2, 8)
    status = np.full(values.shape, "ok", object)
    status[3, 0], status[-1, 1, 0, 0] = "not_converged", "error"
    variables = dict.fromkeys(PROBLEM.metrics, values * 1e-5) | {"chosen_rank": values.round(1)}
    variables |= {"message": AWKWARD * 30, "previous_cosine": values, "previous_status": "ok"}
    reference = Reference(source=AWKWARD, solver=AWKWARD, metric="auc", value=0.5, note=AWKWARD)
    options = {"metrics": PROBLEM.metrics, "references": [reference], "solver_axes": ["rank"]}
    options |= {"statistic": statistic, "figures": [], "stale": {"x changed": 1}}
    return fabricate(
        values, solvers, grid, status=status, variables=variables | {"stale": False}, **options
    )


@pytest.mark.parametrize("statistic", ["median", "mean"])
def test_every_table_compiles_and_fits_the_page(statistic, tmp_path):
    require("pdflatex")
    build_report(wide_and_long(statistic), tmp_path)
    tables = sorted(tmp_path.glob("study/tables/*.tex"))
    assert {"winners", "summary", "references", "failures"} < {path.stem for path in tables}
    inputs = "".join(rf"\input{{study/tables/{path.name}}}" + "\n\n" for path in tables)
    document = r"\documentclass{article}\usepackage{booktabs}"
    document += rf"\begin{{document}}{inputs}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert re.findall(r"Overfull \\[hv]box.*", log) == []


def test_a_small_table_is_one_tabular(tmp_path):
    build_report(fabricate(noisy(3, 4, 20), "abc", {"n": [1, 2, 3, 4]}, figures=[]), tmp_path)
    for name in ("winners", "head-to-head"):
        assert (tmp_path / f"study/tables/{name}.tex").read_text().count(r"\toprule") == 1


@given(st.text("a_*`|<>&[]()\\!$~#", min_size=1))
def test_markdown_shows_text_as_it_is(text):
    markdown = markdown_export(one_cell(text)).text()
    html = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    cell = ElementTree.fromstring(html).find("tbody/tr/td")
    assert (cell.text, len(cell)) == (text, 0)


def test_latex_and_csv_show_text_as_it_is():
    def latex(text):
        return latex_export(one_cell(text)).text()

    assert r"$\backslash$input\{a\_b\} \& 5\% -{}-x \\" in latex(r"\input{a_b} & 5% --x")
    assert r"$\|$\^{w}-w$\|$" in latex(plain(r"$\|\hat w - w\|$"))
    texts = ["=1+1", "@x", "-0.5", 'a,"b"\nc']
    saved = pd.read_csv(io.StringIO(to_csv(pd.DataFrame({"+x": texts}))))
    assert saved["'+x"].tolist() == ["'=1+1", "'@x", "-0.5", 'a,"b"\nc']
