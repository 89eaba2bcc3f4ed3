"""The page in headless Chromium, opened from a file."""

import io
import os
import subprocess
from dataclasses import replace
from shutil import which
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright
from tests.report.fabricate import fabricate, noisy, with_estimates, with_thresholds

from tensorsweep.report.analyse import STALE_WARNING
from tensorsweep.report.build import build_report
from tensorsweep.sweep.aggregation.figure_data import with_figure_data

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
AWKWARD = r"=</script><b id=x>$\bad$ --> &"
VALUES = noisy(3, 4, 3, 7)
CURVE = "#figure-error-vs-n_samples"

# One worker builds the page and starts the browser for all of these.
pytestmark = pytest.mark.xdist_group("browser")


def need(program):
    if not which(program):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {program} on PATH")
    return which(program)


@pytest.fixture(scope="module")
def browser():
    path = need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    status = np.full(VALUES.shape, "ok", object)
    status[2, 0] = "error"
    grid = {"n_samples": [100, 200, 300, 400], "noise": [0.1, 0.2, 0.4]}
    options = {"status": status, "variables": {"message": AWKWARD}, "description": AWKWARD}
    results = fabricate(VALUES, ["tpgd", "lasso", AWKWARD], grid, **options)
    return build_report(with_estimates(results, folder), folder)


@pytest.fixture
def page(browser, report):
    """Every test also checks that nothing reaches the console or the network."""
    page, noise = browser.new_page(), []
    page.on("console", lambda message: noise.append(message.text))
    page.on("pageerror", lambda error: noise.append(error))
    page.on("request", lambda request: noise.append(request.url))
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    yield page
    page.close()
    assert [item for item in noise if not str(item).startswith(("data:", "blob:"))] == [
        report.as_uri()
    ]


def download(page, card, kind, folder):
    with page.expect_download() as event:
        page.click(f"{card} [data-download={kind}]")
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def pixels(pdf, folder):
    command = [need("pdftoppm"), "-r", "192", "-png", "-singlefile", pdf, folder / "page"]
    assert not subprocess.run(command, capture_output=True, check=True).stderr
    return blurred(folder / "page.png")


def blurred(png):
    return np.asarray(Image.open(png).convert("RGB").filter(ImageFilter.BoxBlur(2)), int)


def test_selectors_and_toggles_change_the_view_and_its_downloads(page, tmp_path):
    before = page.inner_html(f"{CURVE} .plot")
    page.select_option(f"{CURVE} select", label="0.4")
    assert page.inner_html(f"{CURVE} .plot") != before
    assert page.input_value("#figure-error-vs-seconds select") == "2"
    page.uncheck("[data-solver=tpgd]")
    csv = download(page, CURVE, "csv", tmp_path)
    assert csv.name == "study-error-vs-n_samples-noise=0p4.csv"
    for card in ("movie", "convergence"):
        assert page.input_value(f"#figure-{card} [data-dim=noise]") == "2"
    saved = pd.read_csv(csv)
    assert saved["solver"].unique().tolist() == ["lasso", f"'{AWKWARD}"]
    assert saved["error_median"][:5].tolist() == pytest.approx(
        [*np.median(VALUES[1, :, 2], -1), np.inf]
    )
    svg = ElementTree.parse(download(page, CURVE, "svg", tmp_path))
    labels = {group.get("aria-label") for group in svg.iter()}
    assert labels & {"tpgd", "lasso", "noise = 0.4"} == {"lasso", "noise = 0.4"}
    text = subprocess.check_output(
        [need("pdftotext"), download(page, CURVE, "pdf", tmp_path), "-"], text=True
    )
    assert AWKWARD in text
    assert "tpgd" not in text


def test_a_download_is_the_saved_figure(page, report, tmp_path):
    for key in ("error-vs-n_samples", "error-map-n_samples-noise", "error-vs-seconds", "movie"):
        pdf, svg, csv = (
            download(page, f"#figure-{key}", k, tmp_path) for k in ("pdf", "svg", "csv")
        )
        saved = report.with_suffix("") / "figures" / pdf.name.removeprefix("study-")
        assert svg.read_text() == saved.with_suffix(".svg").read_text()
        assert (pixels(pdf, tmp_path) == pixels(saved, tmp_path)).all(), key
        ours, theirs = pd.read_csv(csv), pd.read_csv(saved.with_suffix(".csv"))
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=0.01 * (key == "movie"))


def test_pdf_and_svg_look_alike(browser, report, tmp_path):
    viewer = browser.new_page(device_scale_factor=2)
    for key in ("error-vs-n_samples", "error-map", "movie"):
        svg = next(report.parent.glob(f"study/figures/{key}-*.svg"))
        viewer.goto(svg.as_uri())
        ours = blurred(io.BytesIO(viewer.screenshot()))
        theirs = pixels(svg.with_suffix(".pdf"), tmp_path)
        assert (theirs < 128).mean() > 0.002
        assert (np.abs(ours[: len(theirs), : theirs.shape[1]] - theirs) > 70).mean() < 2e-3, key


def test_a_hidden_solver_leaves_maps(page, browser, tmp_path):
    select = "#figure-error-map-n_samples-noise select"
    assert page.input_value(select) == "0"
    page.uncheck("[data-solver=tpgd]")
    assert page.input_value(select) == "1"
    assert page.is_disabled(f"{select} option >> nth=0")

    whole, viewer = with_thresholds(searched=False), browser.new_page()
    parts = {name: getattr(whole, name).isel(size=0, drop=True) for name in ("data", "details")}
    viewer.goto(build_report(with_figure_data(replace(whole, **parts)), tmp_path).as_uri())
    plot = viewer.locator("[id^=figure-phase] .plot")
    viewer.uncheck("[data-solver=b]")
    assert plot.locator("[aria-label=b]").count() == 0
    heights = [cell.bounding_box()["height"] for cell in plot.locator("path[fill='#fde724']").all()]
    assert heights[-1] > 0.7 * plot.bounding_box()["height"]


def test_hover_slider_and_tables(page, report, tmp_path):
    page.locator(f"{CURVE} .plot").scroll_into_view_if_needed()
    page.wait_for_timeout(100)
    page.hover(f"{CURVE} .plot", position={"x": 70, "y": 120})
    tip = page.inner_text("#tooltip")
    assert f"lasso: {np.median(VALUES[1, 0, 1]):.4g}" in tip
    assert f"{AWKWARD}: failed" in tip
    assert f"quartiles {np.quantile(VALUES[1, 0, 1], 0.25):.4g} to" in tip

    image = page.locator("#figure-movie image").first
    before = image.get_attribute("xlink:href")
    page.fill("#figure-movie input", "2")
    assert page.inner_text("#figure-movie output") == "dusk"
    assert image.get_attribute("xlink:href") != before

    assert download(page, "#figure-movie", "pdf", tmp_path).name.endswith("-dusk.pdf")


def test_a_tables_downloads_follow_its_order_and_filter(page, report, tmp_path):
    for name in ("winners", "summary"):
        page.locator(f"#table-{name}").evaluate("card => card.open = true")
        for kind in ("tex", "md", "csv"):
            saved = report.with_suffix("") / "tables" / f"{name}.{kind}"
            assert (
                download(page, f"#table-{name}", kind, tmp_path).read_bytes() == saved.read_bytes()
            )
    page.click("#table-summary th >> text=Error")
    page.fill("#table-summary input", "lasso")
    csv, tex = (download(page, "#table-summary", kind, tmp_path) for kind in ("csv", "tex"))
    assert csv.name == "study-summary-lasso.csv"
    medians = pd.read_csv(csv)["error_median"].tolist()
    assert medians == pytest.approx(np.sort(np.median(VALUES[1], -1), axis=None))
    assert "tpgd" not in tex.read_text()
    assert tex.read_text().count("\nlasso &") == 12 * tex.read_text().count("toprule")


def test_without_scripts_nothing_pretends_to_work(browser, report):
    page = browser.new_page(java_script_enabled=False)
    page.goto(report.as_uri())
    assert page.locator("select:visible, input:visible, button:enabled:visible").count() == 0
    assert page.locator(f"{CURVE} [aria-label='noise = 0.2']").is_visible()
    links = [link.get_attribute("href") for link in page.locator(".downloads a").all()]
    assert len(links) > 20
    assert all((report.parent / unquote(link)).is_file() for link in links)


def test_text_stays_text_and_fits_a_phone(page):
    assert page.inner_text(".description") == AWKWARD
    assert page.locator("#x").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.click("#figure-movie [data-enlarge]")
    assert page.locator("#figure-movie svg").bounding_box()["width"] == 900
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_everything_from_stale_results_says_so(browser, tmp_path):
    variables = {"stale": np.array([False, True])[:, None, None]}
    options = {"variables": variables, "stale": {f"{AWKWARD} changed": 12}}
    results = fabricate(noisy(2, 2, 6), grid={"n": [1, 2]}, **options)
    report = build_report(with_estimates(results, tmp_path), tmp_path)
    page = browser.new_page()
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-ready]")
    banner = page.inner_text("header [role=alert]")
    assert "older runs of b (12)." in banner
    assert f"{AWKWARD} changed (12)" in banner

    files = list(tmp_path.glob("study/*/*"))
    for card in ("#figure-error-vs-n", "#figure-movie"):
        files += [download(page, card, kind, tmp_path) for kind in ("pdf", "csv")]
        files.append(download(page, card, "svg", tmp_path))
    files += [download(page, "#table-winners", kind, tmp_path) for kind in ("tex", "md", "csv")]
    for file in files:
        command = [need("pdftotext"), file, "-"] if file.suffix == ".pdf" else ["cat", file]
        assert STALE_WARNING in subprocess.check_output(command, text=True), file.name
    for file in tmp_path.glob("*.csv"):
        assert set(pd.read_csv(file)["file warning"]) == {STALE_WARNING}
