"""Whatever a plug-in really uses makes its runs stale, and nothing that it writes does."""

import shutil
import subprocess
import sysconfig

import h5py
import pytest
from tests.support import Project, toy, wait_for

PRELUDE = "import glob, importlib, json, os, subprocess, sys, tempfile\nfrom pathlib import Path\n"
EXTENSION = """#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "native"};
PyMODINIT_FUNC PyInit_native(void) {
    PyObject *module = PyModule_Create(&definition);
    PyModule_AddIntConstant(module, "VALUE", %d);
    return module;
}"""
NATIVE = f"native{sysconfig.get_config_var('EXT_SUFFIX')}"
# The statements of `fit`, which set `value` to 1 and later to 2, and what `plan` must name.
READERS = {
    "json": ("value = json.load(open('set' + 'tings' + '.' + 'json'))", "settings.json"),
    "script": ("value = int(subprocess.check_output(['sh', 'pro' + 'gram']))", "program"),
    "shell": ("value = int(os.popen('cat \"my n\"otes | cat').read())", "my notes"),
    "nested": ("value = int(subprocess.check_output(['sh', 'bin/a.sh']))", "bin/b.sh"),
    "python": ("value = int(subprocess.check_output([sys.executable, 'outer.py']))", "inner.py"),
    "dynamic": ("value = importlib.import_module('dyn' + 'amic').VALUE", "dynamic.py"),
    "path": ("sys.path.insert(0, 'far'); import away; value = away.VALUE", "far/away.py"),
    "package": ("from pack.part import get; value = get()", "pack changed"),
    "extension": ("value = importlib.import_module('native').VALUE", NATIVE),
    "own_package": ("import labtools; value = labtools.VALUE", "the library labtools"),
    "library": ("import theirs; value = theirs.VALUE", "the library their_library"),
    "kernel": ("from kernels import kernel; value = kernel()", "callee"),
    "hdf5": ("import h5py; value = h5py.File('w' + '.' + 'h5')['w'][()]", "w.h5"),
    "optional": ("value = 2 if os.path.exists('override') else 1", "override"),
    "listing": ("value = len(glob.glob('parts/*.txt'))", "the list of parts/*.txt"),
    "declared": ("value = int(os.popen('cat tool*/*').read())", "toolbox/tool"),
    "parameter": ("value = int(os.popen(f'cat {self.file[:-1]}?').read())", "named"),
}
WRITERS = {
    "log": "print('fitted', file=open('fit.log', 'a'))",
    "cache": "p = Path('cache.json'); p.write_text(p.read_text() + ' ' if p.exists() else '1')",
    "temporary": "f = tempfile.NamedTemporaryFile(); Path(f.name).read_bytes()",
    "folder": "os.makedirs('out', exist_ok=True); open(f'out/{len(os.listdir(\"out\"))}', 'w')",
    "program": "os.system('date +%N | tee made.txt >> all.txt'); open('made.txt').read()",
    "unnamed": "subprocess.run(['sh', 'maker']); open('res' + 'ult').read()",
}


def solver_source(statements):
    return (
        f"{PRELUDE}class Solver:\n def __init__(self, file=''): self.file = file\n"
        f" def fit(self, values):\n  value = 1\n  {statements}\n  self.level_ = value"
    )


def install(site, distribution, version, module, value):
    """As pip leaves a distribution."""
    for old in site.glob(f"{distribution}-*"):
        shutil.rmtree(old)
    (info := site / f"{distribution}-{version}.dist-info").mkdir(parents=True)
    (site / f"{module}.py").write_text(f"VALUE = {value}")
    (info / "RECORD").write_text(f"{module}.py,sha256=digest{value},9\n{info.name}/RECORD,,\n")


def set_inputs(folder, value):
    files = {
        "settings.json": value,
        "program": f"echo {value}",
        "my notes": value,
        "bin/a.sh": 'date >> a.log; . "$(dirname "$0")/b.sh"',
        "bin/b.sh": f"echo {value}",
        "outer.py": "import inner; print(inner.VALUE)",
        "inner.py": f"VALUE = {value}",
        "dynamic.py": f"VALUE = {value}",
        "far/away.py": f"VALUE = {value}",
        "pack/__init__.py": f"import builtins; builtins.PACK_VALUE = {value}",
        "pack/part.py": "def get(): return PACK_VALUE",
        "native.c": EXTENSION % value,
        "kernels.py": "import numba\nfrom callee import inner\n"
        "@numba.njit(cache=True)\ndef kernel(): return inner()",
        "callee.py": f"import numba\n@numba.njit\ndef inner(): return {value}",
        f"parts/{value}.txt": "",
        "toolbox/tool": value,
        "named": value,
        "maker": "date +%N > result",
        "scale.json": 10 * value,
        "data.json": value,
    } | ({"override": ""} if value == 2 else {})
    for name, content in files.items():
        (path := folder / name).parent.mkdir(exist_ok=True)
        if not path.exists() or path.read_text() != str(content):
            path.write_text(str(content))
    include = f"-I{sysconfig.get_path('include')}"
    subprocess.run(["cc", "-shared", "-fPIC", include, "native.c", "-o", NATIVE], cwd=folder)
    with h5py.File(folder / "w.h5", "w") as file:
        file["w"] = value
    install(folder / "site-packages", "labtools", "0.1", "labtools", value)
    install(folder / "site-packages", "their_library", f"{value}.0", "theirs", value)


GENERATOR = """
import json, numpy as np
from tensorsweep.problems.api import Instance, Source
def level(rng): return np.full(3, json.load(open("data" + "." + "json")))
class FromFile(Source):
    def instance(self, context): return Instance((context.draw("truth", level),), 0)
def scaled(fitted, instance): return json.load(open("scale" + "." + "json"))
"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("observed") / "first")
    project.env["PYTHONPATH"] = f"site-packages:{project.env.get('PYTHONPATH', '')}"
    solvers = {"mean": {}}
    for name, statements in ({k: v for k, (v, _) in READERS.items()} | WRITERS).items():
        (project.folder / f"use_{name}.py").write_text(solver_source(statements))
        solvers[name] = {"use": f"use_{name}.py:Solver"}
    solvers["declared"]["inputs"], solvers["parameter"]["file"] = ["toolbox/"], "named"
    (project.folder / "generator.py").write_text(GENERATOR)
    experiments = {
        "e": toy(data={"true_level": 0}, solvers=solvers, replicates=3),
        "generated": toy(data={"source": "generator.py:FromFile"}),
        "measured": toy(data={"n_samples": 5}, metrics={"scaled": "generator.py:scaled"}),
    }
    project.write(experiments=experiments)
    set_inputs(project.folder, 1)
    project.cli("run", "--cores", "2")
    yield project
    project.close()


pytestmark = pytest.mark.xdist_group("observed")


def test_nothing_is_stale_after_a_move_a_rename_a_comment_or_a_deleted_cache(finished, tmp_path):
    assert (finished.open().error.drop_sel(solver="mean") == 1).all()
    assert "Nothing to compute" in finished.cli("plan")
    moved = Project(shutil.copytree(finished.folder, tmp_path / "elsewhere"))
    moved.env = finished.env
    (moved.folder / "use_json.py").rename(moved.folder / "renamed.py")
    moved.edit("sweep.yaml", "use_json.py", "renamed.py")
    moved.edit("dynamic.py", "VALUE = 1", "VALUE = 1  # one")
    (moved.folder / "cache.json").unlink()
    assert "Nothing to compute" in moved.cli("plan")
    (moved.folder / "cache.json").write_text("typed by hand")
    assert "3 stale: cache.json changed" in moved.cli("plan")


def test_every_edit_is_named_and_gives_the_new_number(finished, tmp_path):
    project = Project(shutil.copytree(finished.folder, tmp_path / "edited"))
    project.env = finished.env
    set_inputs(project.folder, 2)
    plan = project.cli("plan")
    assert f"{3 * (len(WRITERS) + 1)} cached, {3 * len(READERS)} stale" in plan
    for _, cause in [*READERS.values(), ("", "data.json")]:
        assert any(cause in line for line in plan.splitlines() if "stale: " in line), cause
    assert "scores are stale: scale.json changed" in plan
    assert "scored 1 run from kept fits" in project.cli("run", "--cores", "2")
    errors = project.open().error
    assert errors.sel(solver=list(READERS)).min("replicate").values.tolist() == [2] * len(READERS)
    assert project.open("generated").error.item() == 2
    assert project.open("measured").scaled.item() == 20

    # Going back finds the earlier runs again, and the dataset follows.
    (project.folder / "settings.json").write_text("1")
    (project.folder / "scale.json").write_text("10")
    assert "Computed" not in project.cli("run", "--cores", "2")
    assert (project.open().error.sel(solver="json") == 1).all()
    assert project.open("measured").scaled.item() == 10


def test_a_file_edited_during_the_sweep_leaves_its_runs_stale(project):
    statements = "value = json.load(open('s.json')); Path('begun').touch(); os.system('sleep 1')"
    (project.folder / "slow.py").write_text(solver_source(statements))
    (project.folder / "s.json").write_text("1")
    project.write(toy(solvers={"slow": {"use": "slow.py:Solver"}}))
    driver = project.start_sweep()
    wait_for((project.folder / "begun").exists)
    (project.folder / "s.json").write_text("22")
    assert "s.json changed during the sweep" in project.finish(driver, status=1)
    assert not project.ledger().runs


def test_a_library_s_new_default_is_not_mistaken_for_the_old(project):
    site = project.folder / "site-packages"
    project.env["PYTHONPATH"] = f"{site}:{project.env.get('PYTHONPATH', '')}"
    source = "class Model:\n def __init__(self, a=%s): self.level_ = a\n def fit(self, _): ..."
    for default, written in [(0.1, {}), (0.9, {"a": 0.9})]:
        install(site, "models", default, "models", 0)
        (site / "models.py").write_text(source % default)
        project.write(toy(data={"true_level": 0}, solvers={"m": {"use": "models:Model"} | written}))
        project.sweep()
    assert [batch.runs[0].metrics["error"] for batch in project.ledger().batches] == [0.1, 0.9]


def test_a_timeout_rests_on_its_inputs_too(project):
    source = solver_source("__import__('time').sleep(float(open('wa' + 'it').read()))")
    (project.folder / "slow.py").write_text(source)
    (project.folder / "wait").write_text("60")
    project.write(toy(solvers={"slow": {"use": "slow.py:Solver"}}, timeout=1))
    assert "computed 1 timeout" in project.sweep()
    assert "Nothing to compute" in project.sweep()
    (project.folder / "wait").write_text("0")
    assert "computed 1 ok" in project.sweep()
