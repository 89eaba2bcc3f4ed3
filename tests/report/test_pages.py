"""What the page says and which files it leaves, for every shape of experiment."""

import io
import subprocess
from dataclasses import replace
from shutil import which
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from tests.report.fabricate import fabricate, noisy

from tensorsweep.report import analyse
from tensorsweep.report.build import build_report
from tensorsweep.report.figures.style import styles
from tensorsweep.report.index import build_index
from tensorsweep.report.tables.formats import to_csv, to_latex, to_markdown
from tensorsweep.report.tables.table import Table, text_column
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Figure, Metric, Success
from tensorsweep.results.text import plain
from tensorsweep.sweep.aggregation.figure_data import with_figure_data

GRID = {"n_samples": [100, 200, 400], "noise": [0.1, 0.4]}


def analysed(results):
    return analyse.analyse_experiment(ResultGrid.of(results))


def said(results):
    return " ".join(f"{finding.heading}. {finding.text}" for finding in analysed(results).findings)


def with_thresholds(searched):
    """Solver a needs 10 × size samples, and b never succeeds."""
    sizes, levels = np.array([4, 8, 16]), np.geomspace(20, 640, 30).round()
    middle = np.array([10.0 * sizes, np.full(3, np.nan)])
    outcome = (levels > middle[..., None]).astype(float)
    variables = {"threshold_status": (("solver", "size"), [["found"] * 3, ["never met"] * 3])}
    for rate, factor in ((50, 1), (90, 1.5)):
        for end, width in (("", 1), ("_low", 0.9), ("_high", 1.1)):
            variables[f"threshold_{rate}{end}"] = (("solver", "size"), middle * factor * width)
    grid = {"size": sizes.tolist()}
    if searched:
        variables["n_samples"] = levels
    else:
        grid["n_samples"], outcome = levels.tolist(), outcome[..., None]
    success = Success(metric="error", below=0.5, axis="n_samples")
    variables["success"] = outcome
    return fabricate(
        1.1 - outcome, grid=grid, variables=variables, success=success, searched=searched
    )


def test_findings_say_who_wins_where():
    values = np.ones((2, 3, 2, 8))
    values[1, :2], values[1, 2] = 2, 0.25
    text = said(fabricate(values, grid=GRID))
    assert "a has the best error ε at 4 of 6 grid points. Where: n_samples = 100 and 200." in text
    assert "0.250 times that of the next best, a (95% interval 0.250 to 0.250)" in text


def test_failures_come_with_their_reason_and_a_replay_command():
    status = np.full((2, 3, 2, 2), "ok", object)
    status[1, 2, 0, 1] = "error"
    results = fabricate(
        noisy(2, 3, 2, 2), grid=GRID, status=status, variables={"message": "No memory"}
    )
    assert "1 of 24 runs raised an error. In b (1)." in said(results)
    (row,) = analysed(results).tables[-1].data.to_dict("records")
    assert row["message"] == "No memory"
    assert row["replay"].endswith("study solver=b n_samples=400 noise=0.1 replicate=1")


def test_a_code_change_is_reported_for_the_solver_that_changed():
    values = noisy(2, 3, 2, 8)
    previous = {
        "previous_error": 2 * values,
        "previous_status": np.array(["ok", "pending"])[:, None, None, None],
    }
    text = said(
        fabricate(values, {"a": {"changed": "a.py changed"}, "b": {}}, GRID, variables=previous)
    )
    assert "Cause: a.py changed. Its error ε is 0.500 times that of the previous version" in text
    assert "b moved" not in text


def test_oracles_mixed_libraries_and_single_replicates_are_pointed_out():
    environments = [{"numpy": "2.1", "commit": "a"}, {"numpy": "2.2", "commit": "b"}]
    text = said(
        fabricate([[1], [2]], {"a": {"oracle": ["rank"]}, "b": {}}, environments=environments)
    )
    assert "a (oracle) has the best" in text
    assert "They differ in numpy (2.1 and 2.2)." in text
    assert "One replicate gives no interval" in text


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.lowest
def test_scaling_laws(searched, tmp_path):
    results = with_thresholds(searched)
    assert "never met at 3 grid points" in said(results)
    build_report(results, tmp_path)
    slopes = pd.read_csv(tmp_path / "study/tables/slopes.csv").iloc[0]
    columns = ["slope", "slope of square", "constant of linear"]
    assert slopes[columns].tolist() == pytest.approx([1, 2, 10])
    assert slopes["slope_low"] < 1 < slopes["slope_high"]
    cells = pd.read_csv(tmp_path / "study/figures/phase-transition-n_samples-size-solver=a.csv")
    assert set(cells["threshold_50"]) == {40, 80, 160}
    assert list(tmp_path.glob("study/figures/threshold-vs-size-*curve=linear.pdf"))


@pytest.mark.parametrize("searched", [False, True])
def test_a_threshold_with_no_other_axis(searched, tmp_path):
    results = with_thresholds(searched)
    parts = {name: getattr(results, name).isel(size=0, drop=True) for name in ("data", "details")}
    page = build_report(with_figure_data(replace(results, **parts)), tmp_path).read_text()
    assert "Half of the runs have error below 0.5 at n_samples = 40 [36, 44] for a" in page
    assert "There is no threshold for b (never met)." in page


ZIPPED = {"size": {"shape": [[8, 8], [4, 4]], "true_rank": [3, 2]}}
ODD = {
    "no axes": (fabricate(noisy(2, 6)), "a has the best"),
    "one run": (fabricate([[0.5]], ["a"]), "a: median error ε 0.500"),
    "words": (
        fabricate(noisy(2, 2, 2, 2), grid={"image": ["é", "/"], "fast": [True, False]}),
        "image",
    ),
    "zipped": (fabricate(noisy(2, 2, 3), grid={"size": ["p", "q"]}, axes=ZIPPED), "4x4, 2"),
    "failed": (
        fabricate(noisy(2, 2, 2), grid={"n": [1, 2]}, status="crashed"),
        "8 of 8 runs crashed",
    ),
    "pending": (
        fabricate(noisy(2, 2, 2), grid={"n": [1, 2]}, status="pending"),
        "8 of 8 runs pending",
    ),
    "extremes": (fabricate([[[0], [np.inf]], [[1e299], [-1e-320]]], grid={"n": [0, 1]}), "∞"),
    "skipped": (fabricate([[1], [1]], skipped="Put it in <data>."), "Put it in &lt;data&gt;."),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", ODD)
def test_odd_experiments(case, tmp_path):
    results, expected = ODD[case]
    assert expected in build_report(results, tmp_path).read_text()


def test_a_config_chooses_its_figures_and_the_files_hold_their_numbers(tmp_path):
    values = noisy(2, 3, 2, 5)
    figures = [Figure(x="n_samples", y="error", at={"noise": 0.4}, solvers=["b"])]
    build_report(fabricate([[1]], ["a"]), tmp_path)
    (own := tmp_path / "study/figures/draft.tex").touch()
    build_report(fabricate(values, grid=GRID, figures=figures), tmp_path)
    (pdf,) = tmp_path.glob("study/**/*.pdf")
    assert own.exists()
    saved = pd.read_csv(pdf.with_suffix(".csv"))
    assert saved["error_median"].tolist() == pytest.approx(np.median(values[1, :, 1], -1))
    assert ElementTree.parse(pdf.with_suffix(".svg")).getroot().get("width") == "245pt"
    if which("pdffonts"):
        fonts = subprocess.check_output(["pdffonts", pdf], text=True).splitlines()[2:]
        assert fonts
        assert all("TrueType" in font and " yes yes " in font for font in fonts)


def test_an_axis_may_have_the_name_of_a_statistic(tmp_path):
    grid = {"ratio": [7, 8, 9], "runs": [1, 2]}
    build_report(fabricate(np.ones((2, 3, 2, 4)) * [[[[1]]], [[[2]]]], grid=grid), tmp_path)
    winners = pd.read_csv(tmp_path / "study/tables/winners.csv")
    assert (set(winners["ratio"]), set(winners["paired_ratio"])) == ({7, 8, 9}, {0.5})
    curve = pd.read_csv(tmp_path / "study/figures/error-vs-ratio-runs=2.csv")
    assert (set(curve["runs (axis)"]), set(curve["runs"])) == ({2}, {4})


@pytest.mark.lowest
def test_a_five_axis_sweep_is_whole_and_small(tmp_path):
    grid = {name: list(range(1, 6)) for name in "uvwxy"}
    page = build_report(fabricate(noisy(4, 5, 5, 5, 5, 5, 3), "abcd", grid), tmp_path)
    assert page.stat().st_size < 10e6
    assert "part of the grid" not in page.read_text()
    assert len(list(tmp_path.rglob("*.*"))) <= 100


def test_figures_of_a_huge_grid_are_thinned_but_findings_are_not(monkeypatch):
    monkeypatch.setattr(analyse, "MAX_NUMBERS", 500)
    results = fabricate(noisy(2, 100, 6), grid={"n": list(range(100))})
    assert len(analysed(results).figures[0].axes["n"]) < 100
    assert "of the 100 values of n" in said(results)
    assert "all 100 grid points" in said(results)


def test_the_index_lists_what_has_both_results_and_a_report(tmp_path):
    for name in ("kept", "unreported"):
        (tmp_path / f"{name}.zarr").mkdir()
    for name in ("kept", "deleted"):
        build_report(fabricate([[1], [2]], name=name, figures=[]), tmp_path)
    index = build_index(tmp_path, tmp_path).read_text()
    assert index.count('class="card entry"') == 1
    assert "kept.html" in index
    assert "a has the best" in index


def test_stale_runs_show_in_the_index_and_are_not_compared_with_themselves(tmp_path):
    values = noisy(2, 6)
    variables = {"stale": [[False], [True]], "previous_error": values, "previous_status": "ok"}
    results = fabricate(values, variables=variables, stale={"b.py changed": 6}, figures=[])
    assert "a did not move" in said(results)
    assert "b did not move" not in said(results)
    build_report(results, tmp_path)
    (tmp_path / "study.zarr").mkdir()
    assert "6 stale</mark>" in build_index(tmp_path, tmp_path).read_text()


def test_failed_metrics_are_listed_and_fail_no_run(tmp_path):
    values = noisy(2, 8)
    values[1, :3] = np.nan
    failures = {"error": {"ValueError: <empty>": 1, "KeyError: 'x'": 2}, "gone": {"Oops": 16}}
    results = fabricate(values, metric_failures=failures)
    assert "All 16 runs finished without a failure" in said(results)
    assert "The metric error failed in 3 runs" in said(results)
    assert "Most often: KeyError: 'x'" in said(results)
    assert "ValueError: &lt;empty&gt;" in build_report(results, tmp_path).read_text()
    summary = pd.read_csv(tmp_path / "study/tables/summary.csv")
    assert summary["failed"].tolist() == [0, 0]
    assert summary["error_unmeasured"].tolist() == [0, 3]
    assert summary["error_median"].tolist() == pytest.approx(np.nanmedian(values, -1))


def test_solvers_with_no_replicate_in_common_are_not_called_paired():
    text = said(fabricate([[1, np.nan] * 4, [np.nan, 2] * 4]))
    assert "No replicate has a value for both it and the next best, b." in text
    assert "The metric error does not apply to some runs. In a (4) and b (4)." in text


def test_unknown_variables_change_nothing(tmp_path):
    extra = {"cpu_seconds": 1.0, "stale": False, "new": (("fold", "solver"), np.ones((3, 2)))}
    pages = [
        build_report(fabricate(noisy(2, 6), variables=variables), tmp_path).read_text()
        for variables in ({}, extra)
    ]
    assert pages[0] == pages[1]


@pytest.mark.parametrize("name", ["estimate", "message"])
def test_a_metric_may_have_the_name_of_a_detail(name):
    results = fabricate([[1], [2]])
    meta = results.meta.model_copy(update={"metrics": {name: Metric(label=name)}})
    renamed = replace(results, meta=meta, data=results.data.rename(error=name))
    assert f"a has the best {name}" in said(renamed)


def test_a_style_does_not_depend_on_the_other_solvers():
    def styled(*labels):
        return styles(labels, fabricate(np.ones((len(labels), 1)), labels).meta.style_slots)

    together = styled("tpgd", "lasso", "ridge", "mine")
    assert [bool(style.dash) for style in together.values()] == [False, True, False, False]
    assert all(styled(label)[label] == style for label, style in together.items())
    assert len({style.color for style in together.values()}) == 4


def test_labels_read_as_plain_text():
    assert plain(r"Relative error $\|\hat B - B\|$") == "Relative error"
    assert plain("Test $R^2$") == "Test R²"
    assert r"$\|$\^{w}-w$\|$" in to_latex(one_cell(plain(r"$\|\hat w - w\|$")))


def one_cell(text):
    return Table("t", "T", "", pd.DataFrame({"x": [text]}), [text_column("x", "x")])


@given(st.text("a_*`|<>&[]()\\!$~#", min_size=1))
def test_markdown_shows_text_as_it_is(text):
    html = MarkdownIt().enable(["table", "strikethrough"]).render(to_markdown(one_cell(text)))
    cell = ElementTree.fromstring(html).find("tbody/tr/td")
    assert (cell.text, len(cell)) == (text, 0)


def test_latex_and_csv_show_text_as_it_is():
    assert r"\textbackslash{}input\{a\_b\} \& 5\% \\" in to_latex(one_cell(r"\input{a_b} & 5%"))
    texts = ["=1+1", "@x", "-0.5", 'a,"b"']
    saved = pd.read_csv(io.StringIO(to_csv(pd.DataFrame({"+x": texts}))))
    assert saved["'+x"].tolist() == ["'=1+1", "'@x", "-0.5", 'a,"b"']
