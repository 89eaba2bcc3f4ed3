"""The result store holds all that a report needs, and its formats open or are refused."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import zarr
from tests.report import fabricate as made_up
from tests.report.fabricate import fabricate, noisy, with_estimates
from tests.support import toy

import tensorsweep
from tensorsweep.errors import InputError
from tensorsweep.problems.spec import Picture
from tensorsweep.report.build import build_report
from tensorsweep.results.pictures import from_dataset
from tensorsweep.results.text import number
from tensorsweep.sweep.aggregation import pictures
from tensorsweep.sweep.aggregation.aggregate import aggregate

PLUG_IN = """
from dataclasses import replace
from tests.report.fabricate import PROBLEM
MINE = replace(PROBLEM, labels={"n": "Only in the plug-in"})
"""
REPORT = """
import pathlib, sys, tensorsweep
from tensorsweep.report.build import build_report
build_report(tensorsweep.load("study", "."), pathlib.Path("reports"))
assert not [name for name in sys.modules if name.startswith("tensorsweep.problems")]
"""


def study(folder, **options):
    return with_estimates(fabricate(noisy(2, 3, 2), grid={"n": [3, 1, 2]}, **options), folder)


def files(folder):
    found = [*folder.glob("*.html"), *folder.glob("*/*/*")]
    return {path.relative_to(folder): path.read_bytes() for path in found}


def test_a_store_alone_gives_the_same_report(tmp_path):
    (plug_in := tmp_path / "mine.py").write_text(PLUG_IN)
    results = study(tmp_path / "results", problem=f"{plug_in}:MINE")
    results.save()
    page = build_report(results, tmp_path / "reports").read_text()
    assert all(text in page for text in ("Movie", "Convergence", "Only in the plug-in"))

    shutil.copytree(tmp_path / "results/study.zarr", tmp_path / "alone/study.zarr")
    shutil.rmtree(tmp_path / "results")
    plug_in.unlink()
    subprocess.run([sys.executable, "-c", REPORT], cwd=tmp_path / "alone", check=True)
    assert files(tmp_path / "alone/reports") == files(tmp_path / "reports")
    assert tensorsweep.load("study", tmp_path / "alone").estimate(solver="a", n=1) is None


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda estimates: 1 / 0, "ZeroDivisionError"),
        (lambda estimates: [Picture("RGBA", [("a", np.ones((2, 2, 4)))])], "not (2, 2, 4)"),
    ],
)
def test_a_failing_picture_function_costs_only_pictures(function, message, tmp_path, monkeypatch):
    monkeypatch.setattr(made_up, "PROBLEM", replace(made_up.PROBLEM, pictures=function))
    page = build_report(study(tmp_path, figures=[]), tmp_path).read_text()
    assert "The pictures could not be drawn" in page
    assert message in page
    assert "Convergence" in page


def test_pictures_stop_at_the_size_limit(tmp_path, monkeypatch):
    one_point = 2 * 3 * 4 * 5
    monkeypatch.setattr(pictures, "MAX_STORED_BYTES", 2 * one_point)
    stored = study(tmp_path).figure_data["pictures"]
    assert stored["pixels"].nbytes == 2 * one_point
    (series,) = from_dataset(stored)
    assert series.points == [[1], [0]]
    assert series.panels[0].images[0][0, 0] == 0
    assert series.panels[2].images[0][-1, -1] == 254


def test_pictures_give_their_score_and_say_which_frames_they_drop(tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_FRAMES", 2)
    results = study(tmp_path)
    page = build_report(results, tmp_path).read_text()
    assert "It shows 2 of the 3 frames" in page
    score = number(results.data["error"].sel(solver="b", n=2, replicate=0).item())
    assert (
        f'aria-label="error ε {score}"'
        in next(tmp_path.glob("study/*/movie-n=2-*.svg")).read_text()
    )


def test_a_newer_format_and_lost_pictures_are_refused(tmp_path):
    study(tmp_path).save()
    shutil.rmtree(tmp_path / "study.zarr/figure-data/pictures/pixels/c")
    with pytest.raises(InputError, match="pixels has lost its data"):
        tensorsweep.load("study", tmp_path)
    zarr.open_group(tmp_path / "study.zarr").attrs["format"] = 3
    with pytest.raises(InputError, match="format 3, newer than 2; upgrade"):
        tensorsweep.load("study", tmp_path)


@pytest.mark.parametrize(
    ("settings", "inside", "program"),
    [
        ("uv = 0.9", True, "uv run tensorsweep"),
        ("uv = 0.9", False, "uv run --project {} tensorsweep"),
        ("version = 3.11", True, "tensorsweep"),
    ],
)
def test_a_replay_command_starts_as_its_environment_needs(
    settings, inside, program, project, tmp_path, monkeypatch
):
    clone = project.folder if inside else tmp_path / "clone"
    (clone / ".venv").mkdir(parents=True)
    (clone / ".venv/pyvenv.cfg").write_text(f"home = /usr/bin\n{settings}\n")
    (clone / "pyproject.toml").touch()
    project.write(toy())
    plan = project.plan()
    monkeypatch.setattr(sys, "prefix", str(clone / ".venv"))
    results = aggregate(plan, plan.experiments[0], project.ledger())
    assert results.replay_command() == f"{program.format(clone)} replay sweep.yaml e"
