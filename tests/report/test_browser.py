"""The page in headless Chromium, opened from a file."""

import io
import os
import subprocess
from shutil import which
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from playwright.sync_api import sync_playwright
from tests.report.fabricate import fabricate, noisy, with_estimates

from tensorsweep.report.analyse import STALE_WARNING
from tensorsweep.report.build import build_report
from tensorsweep.report.figures.style import ALERT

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
    command = [need("pdftoppm"), "-r", "150", "-png", "-singlefile", pdf, folder / "page"]
    assert not subprocess.run(command, capture_output=True, check=True).stderr
    return blurred(folder / "page.png")


def blurred(png):
    return np.asarray(Image.open(png).filter(ImageFilter.BoxBlur(2)), int)


def test_selectors_and_toggles_change_the_view_and_its_downloads(page, tmp_path):
    before = page.inner_html(f"{CURVE} .plot")
    page.select_option(f"{CURVE} select", label="0.4")
    assert page.inner_html(f"{CURVE} .plot") != before
    assert page.input_value("#figure-error-vs-seconds select") == "2"
    page.uncheck("[data-solver=tpgd]")
    csv = download(page, CURVE, "csv", tmp_path)
    assert csv.name == "error-vs-n_samples-noise=0p4.csv"
    saved = pd.read_csv(csv)
    assert saved["solver"].unique().tolist() == ["lasso", f"'{AWKWARD}"]
    assert saved["error_median"][:5].tolist() == pytest.approx(
        [*np.median(VALUES[1, :, 2], -1), np.inf]
    )
    svg = ElementTree.parse(download(page, CURVE, "svg", tmp_path))
    layers = {group.get("data-layer") for group in svg.iter()}
    assert "legend0" not in layers
    assert "legend1" in layers
    text = subprocess.check_output(
        [need("pdftotext"), download(page, CURVE, "pdf", tmp_path), "-"], text=True
    )
    assert AWKWARD in text
    assert "tpgd" not in text


def test_the_page_draws_what_matplotlib_draws(page, report, tmp_path):
    for key in ("error-vs-n_samples", "error-map-n_samples-noise", "error-vs-seconds", "movie"):
        pdf = download(page, f"#figure-{key}", "pdf", tmp_path)
        saved = report.with_suffix("") / "figures" / pdf.name
        assert (np.abs(pixels(pdf, tmp_path) - pixels(saved, tmp_path)) > 60).mean() < 1e-3, key
        csv = download(page, f"#figure-{key}", "csv", tmp_path)
        ours, theirs = pd.read_csv(csv), pd.read_csv(saved.with_suffix(".csv"))
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=0.01 * (key == "movie"))


def test_saved_and_downloaded_svg_look_alike(page, browser, report, tmp_path):
    viewer = browser.new_page(viewport={"width": 330, "height": 260})
    for key in ("error-vs-n_samples", "movie"):
        svg, shots = download(page, f"#figure-{key}", "svg", tmp_path), []
        for path in (svg, report.with_suffix("") / "figures" / svg.name):
            viewer.goto(path.as_uri())
            shots.append(blurred(io.BytesIO(viewer.screenshot())))
        assert (np.abs(shots[0] - shots[1]) > 30).mean() < 1e-3, key


def test_hover_slider_and_tables(page, report, tmp_path):
    page.locator(f"{CURVE} .plot").scroll_into_view_if_needed()
    page.wait_for_timeout(100)
    page.hover(f"{CURVE} .plot", position={"x": 70, "y": 120})
    tip = page.inner_text("#tooltip")
    assert f"lasso: {np.median(VALUES[1, 0, 1]):.4g}" in tip
    assert f"{AWKWARD}: failed" in tip

    image = page.locator("#figure-movie image").first
    before = image.get_attribute("xlink:href")
    page.fill("#figure-movie input", "2")
    assert page.inner_text("#figure-movie output") == "dusk"
    assert image.get_attribute("xlink:href") != before

    page.click("#table-winners th >> text=lasso")
    column = list(map(float, page.locator("#table-winners td:nth-child(4)").all_inner_texts()))
    assert column == sorted(column)
    for kind in ("tex", "md", "csv"):
        saved = report.with_suffix("") / "tables" / f"winners.{kind}"
        assert download(page, "#table-winners", kind, tmp_path).read_bytes() == saved.read_bytes()


def test_text_stays_text_and_fits_a_phone(page):
    assert page.inner_text(".description") == AWKWARD
    assert page.locator("#x").count() == 0
    page.set_viewport_size({"width": 360, "height": 700})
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
        # Text in an SVG is outlines, so the warning shows by its colour.
        assert ALERT in download(page, card, "svg", tmp_path).read_text()
    files += [download(page, "#table-winners", kind, tmp_path) for kind in ("tex", "md", "csv")]
    for file in files:
        command = [need("pdftotext"), file, "-"] if file.suffix == ".pdf" else ["cat", file]
        assert STALE_WARNING in subprocess.check_output(command, text=True), file.name
    for file in tmp_path.glob("*.csv"):
        assert set(pd.read_csv(file)["file warning"]) == {STALE_WARNING}
