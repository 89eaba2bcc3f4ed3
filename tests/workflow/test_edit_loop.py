"""Only what has changed is rebuilt, and `--watch` does so on every save."""

import os
import shutil
import signal

from playwright.sync_api import sync_playwright
from tests.support import descendants, is_gone, require, toy, wait_for

SOLVER = "class Solver:\n def fit(self, values): self.level_ = 1.25"
EXPERIMENTS = {
    "e": toy(data={"true_level": 0}, solvers={"mine": {"use": "mine.py:Solver"}}),
    "other": toy(),
}


def test_only_the_changed_experiment_is_rebuilt_and_no_change_is_missed(project):
    def written():
        files = [f"results/{k}.zarr/zarr.json" for k in EXPERIMENTS]
        files += [f"reports/{k}.html" for k in EXPERIMENTS]
        return [(project.folder / file).stat().st_mtime_ns for file in files]

    def rebuilt(*options):
        before = written()
        project.cli("run", "sweep.yaml", *options)
        return [a != b for a, b in zip(before, written(), strict=True)]

    (project.folder / "mine.py").write_text(SOLVER)
    project.write(experiments=EXPERIMENTS)
    project.cli("run")
    assert rebuilt() == [False] * 4
    (launch,) = project.folder.glob("results/.state/*/launch.json")
    planned = launch.stat().st_mtime_ns
    assert rebuilt() == [False] * 4
    assert launch.stat().st_mtime_ns == planned

    # An edit that keeps the file's size and time.
    status = (project.folder / "mine.py").stat()
    project.edit("mine.py", "1.25", "7.25")
    os.utime(project.folder / "mine.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert rebuilt() == [True, False, True, False]
    assert project.open().error.item() == 7.25
    (project.folder / "later.py").write_text(SOLVER)
    (project.folder / "mine.py").rename(project.folder / "earlier.py")
    for target, level in [("earlier.py", 7.25), ("later.py", 1.25)]:
        (project.folder / "mine.py").unlink(missing_ok=True)
        (project.folder / "mine.py").symlink_to(target)
        project.cli("run")
        assert project.open().error.item() == level
    (project.folder / "reports/other.html").write_text("spoilt")
    assert rebuilt() == [False, False, False, True]
    assert rebuilt("--forcerun", "report") == [False, False, True, True]


def test_watching_survives_a_mistake_and_the_open_page_reloads(project):
    require("chromium")
    (project.folder / "mine.py").write_text(SOLVER)
    project.write(experiments=EXPERIMENTS)
    watcher = project.start("tensorsweep", "run", "--watch")

    def saved(file, content):
        count = watcher.output().count("Watching.")
        (project.folder / file).write_text(content)
        wait_for(lambda: watcher.output().count("Watching.") > count)

    wait_for(lambda: "Watching." in watcher.output())
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto((project.folder / "reports/e.html").as_uri())
        page.get_by_text("1.25").first.wait_for()
        saved("mine.py", "class Solver(:")
        assert "SyntaxError" in watcher.output()
        (project.folder / "level").write_text("4.75")
        saved("mine.py", SOLVER.replace("1.25", "float(open('level').read())"))
        page.get_by_text("4.75").first.wait_for()
        saved("level", "8.75")
        page.get_by_text("8.75").first.wait_for()

    (project.folder / "mine.py").write_text(SOLVER.replace("1.25", "__import__('time').sleep(99)"))
    wait_for(lambda: descendants(watcher, "tensorsweep-fit"))
    saved("mine.py", SOLVER.replace("1.25", "2.25"))
    assert project.open().error.item() == 2.25
    started = descendants(watcher, "")
    watcher.send_signal(signal.SIGINT)
    project.finish(watcher, status=130)
    wait_for(lambda: all(map(is_gone, started)))
