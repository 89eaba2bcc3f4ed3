"""What the page says and which files it leaves, for every shape of experiment."""

import re
import subprocess
from dataclasses import replace
from shutil import which
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure as MatplotlibFigure
from tests.report.fabricate import fabricate, noisy, with_thresholds

from tensorsweep.report import analyse
from tensorsweep.report.build import build_report
from tensorsweep.report.figures.render import EXTRA_FRAMES, render
from tensorsweep.report.figures.scales import choose_limits
from tensorsweep.report.index import build_index
from tensorsweep.report.tables.latex import latex_export
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.meta import Figure, Metric
from tensorsweep.results.styles import styles
from tensorsweep.results.text import plain
from tensorsweep.sweep.aggregation.figure_data import with_figure_data

GRID = {"n_samples": [100, 200, 400], "noise": [0.1, 0.4]}


def analysed(results):
    return analyse.analyse_experiment(ResultGrid.of(results))


def table(results, key):
    return next(found for found in analysed(results).tables if found.key == key)


def said(results):
    return " ".join(f"{finding.heading}. {finding.text}" for finding in analysed(results).findings)


def test_findings_say_who_wins_where_on_every_axis_that_decides():
    values = noisy(2, 3, 2, 20) / (1 + np.arange(2))[:, None, None, None]
    values[1] *= np.array([[2, 0.5], [2, 2], [2, 2]])[..., None]
    text = said(fabricate(values, grid=GRID))
    assert "a has clearly the best error ε at 5 of 6 grid points." in text
    assert "at 1 of 6 grid points. That is at n_samples = 100 with noise = 0.4." in text


def test_a_group_that_leads_is_named():
    levels = np.array([0.887, 0.887, 0.887, 0.74, 0.77])[:, None]
    options = {"metrics": {"error": Metric(label="Accuracy", better="higher")}}
    text = said(fabricate(levels, "abcde", **options))
    assert "a, b and c share the best accuracy. It is 0.887, against 0.770 for e and 0.740" in text
    noise = np.random.default_rng(0).normal(0, 0.01, (5, 20))
    assert " lead in accuracy. No difference among them" in said(
        fabricate(levels + noise, "abcde", **options)
    )


@pytest.mark.parametrize("replicates", [1, 20])
def test_a_lead_beyond_the_digits_shown_is_not_bold(replicates):
    values = 30 + np.random.default_rng(0).normal(0, 0.1, replicates) + [[0], [1e-4]]
    assert "textbf" not in latex_export(table(fabricate(values), "winners")).text()


def test_every_failure_comes_with_its_reason_and_a_replay_command():
    status = np.full((2, 3, 2, 2), "ok", object)
    status[1, 2, 0, 1], status[0, :, 1] = "error", "not_converged"
    messages = {"message": np.where(status == "error", "No memory", "Too few samples")}
    program = ["uv", "run", "tensorsweep"]
    results = fabricate(
        noisy(2, 3, 2, 2), grid=GRID, status=status, variables=messages, program=program
    )
    assert "1 of 24 runs raised an error. In b (1)." in said(results)
    assert "Their scores count. Reason: Too few samples" in said(results)
    rows = table(results, "failures").data
    assert rows["message"].tolist() == ["No memory"] + ["Too few samples"] * 6
    assert rows["replay"].nunique() == 7
    words = "sweep.yaml study solver=b n_samples=400 noise=0.1 replicate=1"
    assert rows["replay"][0] == f"uv run tensorsweep replay {words}"


def test_chosen_parameters_keep_every_value_and_grid_point():
    ranks = np.array([[[1, 2, 3, 4, 4], [7] * 5]], float)
    results = fabricate(noisy(1, 2, 5), "a", {"n": [1, 2]}, variables={"chosen_rank": ranks})
    assert table(results, "chosen").data["chosen"].tolist() == [
        "4 (2), 1 (1), 2 (1), 3 (1)",
        "7 (5)",
    ]


def test_solvers_are_compared_by_cpu_time():
    variables = {"cpu_seconds": np.array([[1], [2]]) * noisy(1, 9), "seconds": [[90.0], [3.0]]}
    results = fabricate(noisy(2, 9), variables=variables)
    assert "error-vs-cpu_seconds" in [figure.key for figure in analysed(results).figures]
    assert " by the clock" in said(results)
    timed = fabricate(noisy(2, 9), variables=variables, headline="cpu_seconds")
    assert "a has clearly the best CPU time to fit" in said(timed)


def test_an_image_set_gives_means_ranks_and_a_table_by_image(tmp_path):
    values, images = noisy(2, 2, 6, 1), [f"data/set/{name}.png" for name in "uvwxyz"]
    results = fabricate(values, grid={"noise": [1, 2], "image": images}, average_over=["image"])
    page = build_report(results, tmp_path).read_text()
    saved = pd.read_csv(tmp_path / "study/tables/winners.csv")
    assert saved["error of b"].tolist() == pytest.approx(values[1].mean((1, 2)))
    assert "Means over 6 images ± standard deviation" in page
    assert table(results, "ranks").data["mean rank of a"].tolist() == [1, 1]
    assert table(results, "unaveraged").rows[0][1].text == "u.png"
    assert list(tmp_path.glob("study/figures/error-vs-image-*.pdf"))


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
    assert "No difference can be tested: there is only one replicate" in text


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.lowest
def test_scaling_laws(searched, tmp_path):
    results = with_thresholds(searched)
    assert "At size = 8, it is 80 [72, 88] for a; there is none for b (never met)." in said(results)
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
    assert "The n_samples at which half of the runs have error below 0.5" in page
    assert "It is 40 [36, 44] for a; there is none for b (never met)." in page


ZIPPED = {"size": {"shape": [[8, 8], [4, 4]], "true_rank": [3, 2]}}
ODD = {
    "no axes": (fabricate(noisy(2, 6)), "a has clearly the best"),
    "one run": (fabricate([[0.5]], ["a"]), "The error ε of a is 0.500"),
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
    assert (set(winners["ratio"]), set(winners["error of b"])) == ({7, 8, 9}, {2})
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
    results = fabricate(noisy(2, 100, 60), grid={"n": list(range(100))})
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
    assert "No difference can be tested" in text
    assert "The metric error does not apply to some runs. In a (4) and b (4)." in text


def test_unknown_variables_change_nothing(tmp_path):
    extra = {"stale": False, "new": (("fold", "solver"), np.ones((3, 2)))}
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
    assert [bool(style.dash) for style in together.values()] == [False, False, False, True]
    assert all(styled(label)[label] == style for label, style in together.items())
    assert len({style.color for style in together.values()}) == 4


def test_labels_read_as_plain_text():
    assert plain(r"Relative error $\|\hat B - B\|$") == "Relative error"
    assert plain("Test $R^2$") == "Test R²"


@given(st.sets(st.text("ab", min_size=1) | st.sampled_from(["tpgd", "svm", "ridge"]), max_size=16))
def test_no_two_solvers_share_a_colour(labels):
    chosen = styles(labels, {"tpgd": 0, "svm": 8, "ridge": 1}).values()
    assert len({style.color for style in chosen}) == len(labels)
    assert len({style.marker for style in chosen}) == min(len(labels), 11)


def test_marks_lie_where_the_axes_say():
    """Matplotlib's transform of the same limits is the reference."""
    values = noisy(2, 3, 2, 5)
    chart = analysed(fabricate(values, grid=GRID)).figures[0]
    item = render(chart, styles("ab", {}))
    arrays = {role: chart.by_view(variable) for role, variable in chart.roles().items()}
    limits, used = choose_limits(chart, arrays, EXTRA_FRAMES)
    (x, y), box = limits[used[1]], item.frames[used[1]].boxes[0]
    ax = MatplotlibFigure().add_axes(
        (0, 0, 1, 1), yscale="log", xlim=(x.low, x.high), ylim=(y.low, y.high)
    )
    data = np.c_[GRID["n_samples"], np.median(values[1, :, 1], -1)]
    fractions = (ax.transData - ax.transAxes).transform(data)
    line = re.findall(r'stroke-width="1.1"[^>]* d="([^"]+)"', item.marks.piece(1).svg)[-1]
    drawn = np.array(re.findall(r"[\d.]+", line), float).reshape(-1, 2)
    assert drawn == pytest.approx(
        (box.left, box.bottom) + fractions * (box.width, box.height), abs=0.02
    )
