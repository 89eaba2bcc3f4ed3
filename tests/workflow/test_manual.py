"""The docs' commands and configs, and the shipped configs, do what they say."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML
from tests.support import ROOT, require

from tensorsweep.sweep.config.json_schema import schema
from tensorsweep.sweep.config.schema import read_config
from tensorsweep.sweep.planning.planner import make_plan

PAGES = sorted([ROOT / "README.md", ROOT / "config/README.md", *ROOT.glob("docs/**/*.md")])
CONFIGS = sorted(ROOT.glob("config/**/*.yaml"))


@pytest.fixture(autouse=True)
def no_downloads(project, monkeypatch):
    def offline(*_, **__):
        raise OSError("tests download nothing")

    monkeypatch.setattr("requests.get", offline)
    monkeypatch.setenv("TENSORSWEEP_DATA", str(project.folder / "data"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_first_sweep_works_from_an_installed_wheel(project, tmp_path):
    require("uv")
    site = tmp_path / "site"
    install = ["uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", site]
    project.finish(project.start(*install, "--compile-bytecode", ROOT))
    project.env |= {"PYTHONPATH": str(site), "PATH": f"{site}/bin:{project.env['PATH']}"}
    page = ROOT / "docs/first-sweep.md"
    output = ""
    for line in "".join(blocks(page, "sh")).splitlines():
        output += project.finish(project.start(*shlex.split(line)))
    assert f"{site}/tensorsweep/shipped/profiles/default" in output
    assert "(as recorded)" in output
    assert (project.open("first-sweep").status == "ok").all()
    assert (project.folder / "reports/first-sweep.html").exists()
    script = "".join(blocks(page, "python"))
    assert "(12, 12, 8)" in project.finish(project.start(sys.executable, "-c", script))


def test_a_users_own_problem_generator_and_metric_get_reports(project):
    shutil.copytree(ROOT / "config/examples", project.folder, dirs_exist_ok=True)
    experiments = {}
    for name in ("completion", "blobs"):
        experiments |= YAML(typ="safe").load(Path(f"{name}.yaml"))["experiments"]
    project.write(experiments=experiments)
    project.cli("run", "-c1")
    assert project.open("completion").success.mean("replicate").values[0, [0, -1]].tolist() == [
        0,
        1,
    ]
    assert "First slice" in (project.folder / "reports/completion.html").read_text()
    blobs = project.open("blobs").sel(n_samples=120, solver="pgd_tucker")
    assert (blobs.test_r2 > 0.9).all()
    assert (abs(blobs.largest_weight - 1) < 0.3).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_configs_are_valid(project, page):
    if ".R:" in "".join(blocks(page, "yaml")):
        require("Rscript")
    if page.stem == "extending":
        (project.folder / "sim.py").write_text(blocks(page, "python")[0])
    for folder in ("starter", "examples"):
        shutil.copytree(ROOT / "config" / folder, project.folder, dirs_exist_ok=True)
    for block in blocks(page, "yaml"):
        if re.search("^experiments:", block, re.MULTILINE):
            # The user's own files are absent, and that is all that `optional` forgives.
            config = YAML(typ="safe").load(block)
            for experiment in config["experiments"].values():
                experiment["optional"] = True
            project.write(**config)
            assert project.plan().experiments


@pytest.mark.parametrize("file", CONFIGS, ids=lambda file: file.stem)
def test_a_shipped_config_plans_and_fits_the_schema(file):
    if ".R:" in file.read_text():
        require("Rscript")
    jsonschema.validate(
        YAML(typ="safe").load(file), json.loads((ROOT / "config/schema.json").read_text())
    )

    optional = {name for name, one in read_config(file).experiments.items() if one.optional}
    needs_downloads = file.stem == "real-data"
    for quick in (True,) if needs_downloads else (False, True):
        plan = make_plan(file, quick)
        assert {
            e.name.removesuffix("-quick") for e in plan.experiments if e.meta.skipped
        } <= optional
        assert plan.active


def test_the_published_schema_is_current_and_catches_a_mistake():
    published = json.loads((ROOT / "config/schema.json").read_text())
    assert published["$defs"]["Experiment"]["allOf"] == schema()["$defs"]["Experiment"]["allOf"]
    assert published["$defs"].keys() == schema()["$defs"].keys()
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(
            {"experiments": {"e": {"problem": "regresion", "solvers": {"a": {}}}}}, published
        )


def test_the_shipped_configs_can_share_a_folder():
    names = [name for file in CONFIGS for name in read_config(file).experiments]
    assert len(names) == len(set(names))
