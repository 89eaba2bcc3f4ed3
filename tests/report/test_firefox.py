"""The page in headless Firefox, driven through its Marionette protocol on a port of its choice."""

import json
import socket
import subprocess

import pytest
from tests.report.fabricate import fabricate, noisy, with_estimates
from tests.support import require, wait_for

from tensorsweep.report.build import build_report

CURVE = "#figure-error-vs-n"


class Marionette:
    """Each message is its length, a colon and JSON."""

    def __init__(self, connection):
        self.file = connection.makefile("rwb")
        self._receive()
        self.send("WebDriver:NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self.file.read(1) or b":", b":"))
        return json.loads(self.file.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self.file.write(b"%d:%b" % (len(message), message))
        self.file.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def run(self, script):
        script = f"const $ = (selector) => document.querySelector(selector); {script}"
        return self.send("WebDriver:ExecuteScript", script=script, args=[])

    def click(self, selector):
        (element,) = self.send(
            "WebDriver:FindElement", using="css selector", value=selector
        ).values()
        self.send("WebDriver:ElementClick", id=element)


@pytest.fixture
def firefox(tmp_path):
    require("firefox-esr")
    (profile := tmp_path / "profile").mkdir()
    settings = {
        "marionette.port": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path / "downloads"),
        "pdfjs.disabled": True,
        "network.manage-offline-status": False,
        "network.dns.disabled": True,
    }
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(v)});" for name, v in settings.items())
    (profile / "user.js").write_text("\n".join(lines))
    (tmp_path / "downloads").mkdir()
    command = ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port = profile / "MarionetteActivePort"
            address = ("127.0.0.1", int(wait_for(lambda: port.exists() and port.read_text())))
            with socket.create_connection(address, timeout=120) as connection:
                yield Marionette(connection)
        finally:
            process.terminate()


def test_the_page_works_in_firefox(firefox, tmp_path):
    results = fabricate(noisy(2, 3, 2, 7), grid={"n": [1, 2, 3], "noise": [0.1, 0.4]})
    report = build_report(with_estimates(results, tmp_path), tmp_path)
    firefox.send("WebDriver:Navigate", url=report.as_uri())
    wait_for(lambda: firefox.run("return document.body.dataset.ready"))

    def download(card, kind, name):
        firefox.click(f"{card} [data-download={kind}]")
        path = tmp_path / "downloads" / f"study-{name}.{kind}"
        wait_for(
            lambda: path.exists() and path.stat().st_size and not list(path.parent.glob("*.part"))
        )
        return path

    name = "error-vs-n-noise=0p1"
    saved = tmp_path / f"study/figures/{name}.svg"
    assert download(CURVE, "svg", name).read_text() == saved.read_text()
    assert firefox.run(f"""return $("{CURVE} [aria-label=b]").getBoundingClientRect().width""") > 1

    firefox.click(f"{CURVE} option:last-child")
    firefox.click("[data-solver=a]")
    assert firefox.run("return $('#figure-movie [data-dim=noise]').value") == "1"
    pdf = download(CURVE, "pdf", "error-vs-n-noise=0p4")
    words = subprocess.check_output(["pdftotext", pdf, "-"], text=True).split("\n")
    assert {"a", "b", "noise = 0.4"} & set(words) == {"b", "noise = 0.4"}
    label = firefox.run("return $('#figure-movie output').textContent")
    pixels = download("#figure-movie", "csv", f"movie-n=2-noise=0p4-{label}").read_text()
    assert len(pixels.splitlines()) == 1 + 2 * 4
    assert ",," not in pixels
    assert r"\toprule" in download("#table-winners", "tex", "winners").read_text()
