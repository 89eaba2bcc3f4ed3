"""No plug-in can change another solver's numbers, and ordinary Python works inside `fit`."""

import random
import shutil

import numpy as np
import pytest
from tests.support import ROOT, Project, toy

from tensorsweep.sweep.execution.fitting.trial import solver_seed

PRELUDE = "import os, random, warnings\nimport numpy as np, scipy.linalg\nimport my_solver\n"
CARELESS = {
    "overwrites": "scipy.linalg.cho_solve((2 * np.eye(len(y)), True), y, overwrite_b=True)",
    "adds": "np.add.at(X, 0, 100)",
    "raises_errors": "np.seterr(all='raise')",
    "patches": "np.linalg.solve = lambda a, b: 0 * b; my_solver.Ridge.predict = len",
    "seeds": "np.random.seed(1); random.seed(1)",
    "wanders": "os.chdir('/'); warnings.simplefilter('error')",
}
INNOCENT = {
    "ridge": {"alpha": 0.01},
    "pgd_tucker": {"rank": 1},
    "mine": {"use": "my_solver.py:Ridge", "alpha": 0.01},
    "sampling": {"use": "sampling.py:Solver", "alpha": 0.01},
}
DATA = [{"shape": [4, 3], "true_rank": 1, "n_samples": 30}, {"source": "own.py:Global"}]
OWN = """
import numpy as np
from tensorsweep.problems.api import Context
from tensorsweep.problems.regression.synthetic import Synthetic
class Global(Synthetic):
    shape: tuple[int, ...] = (3, 3)
    n_samples: int = 20
    def instance(self, context):
        return super().instance(Context(int(np.random.randint(10**6))))
"""


def subclass(statements, at_import=""):
    return (
        f"{PRELUDE}{at_import}\nclass Solver(my_solver.Ridge):\n def fit(self, X, y):\n"
        f"  super().fit(X, y)\n  {statements}\n"
        f"def metric(fitted, instance):\n X, y = instance.train.X, instance.train.y\n {statements}"
    )


def regression(folder, experiments):
    project = Project(folder)
    shutil.copy(ROOT / "config/starter/my_solver.py", folder)
    (folder / "own.py").write_text(OWN)
    (folder / "sampling.py").write_text(subclass("self.coef_ += np.random.rand() + np.exp(-1e4)"))
    for name, statements in CARELESS.items():
        (folder / f"{name}.py").write_text(subclass(statements))
    (folder / "at_import.py").write_text(subclass("pass", CARELESS["raises_errors"]))
    common = {"problem": "regression", "replicates": 4}
    project.write(experiments={name: common | keys for name, keys in experiments.items()})
    return project


def numbers(project, labels):
    """By data source, solver and replicate."""
    ledger, found = project.ledger(), {}
    for experiment in project.plan().experiments:
        for number, setting in enumerate(experiment.settings):
            for replicate in range(4) if setting.label in labels else ():
                run = ledger.runs[experiment.key((0, number, replicate))]
                found[experiment.points[0].part.name, setting.label, replicate] = run.metrics
    return found


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    experiments = {f"e{k}": {"data": data, "solvers": INNOCENT} for k, data in enumerate(DATA)}
    project = regression(tmp_path_factory.mktemp("alone"), experiments)
    project.sweep()
    return numbers(project, INNOCENT)


@pytest.mark.xdist_group("isolation")
@pytest.mark.parametrize("seed", range(3))
def test_innocent_solvers_give_their_own_numbers_in_any_company(alone, tmp_path, seed):
    rng, experiments = random.Random(seed), {}
    for number, data in enumerate(DATA * 2):
        careless = rng.sample([*CARELESS, "at_import"], 7 if number == 0 else 3)
        solvers = [(name, {"use": f"{name}.py:Solver"}) for name in careless]
        solvers += rng.sample(list(INNOCENT.items()), 2 if number < 2 else 4)
        rng.shuffle(solvers)
        metrics = {f"m_{name}": f"{name}.py:metric" for name in rng.sample(list(CARELESS), 2)}
        experiments[f"e{number}"] = {"data": data, "solvers": dict(solvers), "metrics": metrics}
    project = regression(tmp_path, experiments)
    # The solver that patches its own parent class fails, and so makes the command fail.
    if seed:
        project.sweep(cores=seed, status=1)
    else:
        project.cli("run", status=1)
    assert numbers(project, INNOCENT) == alone
    generated = {alone["own.py:Global", "ridge", k]["rel_error"] for k in range(4)}
    assert len(generated) == 4
    if not seed:
        assert "recorded:" not in project.cli("replay", "sweep.yaml", "e3", "solver=ridge")


def test_solver_seeds_never_collide():
    assert len({solver_seed(0, replicate) for replicate in range(200_000)}) == 200_000


def test_a_large_array_is_protected_without_a_copy(project):
    X = np.random.default_rng(0).standard_normal((60, 250, 200))
    np.save("x.npy", X), np.save("y.npy", X[:, 0, 0])
    source = (
        "import numpy as np\nclass Solver:\n def __init__(self, k): ...\n def fit(self, X, y):\n"
        "  assert not X.flags.owndata\n  self.total = X.sum()\n  np.add.at(X, 0, 1)\n"
        " def predict(self, X):\n  np.add.at(X, 0, 1)\n  return X[:, 0, 0] + self.total"
    )
    (project.folder / "large.py").write_text(source)
    solvers = {"large": {"use": "large.py:Solver", "grid": {"k": [1, 2, 3]}}}
    data = {"source": "file", "x": "x.npy", "y": "y.npy"}
    experiment = {"problem": "regression", "data": data, "solvers": solvers}
    project.write(experiments={"e": experiment, "f": experiment | {"replicates": 2}})
    assert "damaged" not in project.cli("run", "--cores", "1")
    assert len(np.unique(project.open().test_rmse)) == 1
    first, second = (project.folder / f"results/datasets/{k}.zarr/X/c/0/0/0" for k in "ef")
    assert first.samefile(second)
    np.testing.assert_array_equal(project.open("datasets/e").X, X)


def test_plug_ins_in_other_folders_keep_their_own_neighbours(project):
    beside = "from pathlib import Path\nLEVEL = int((Path(__file__).parent / 'level').read_text())"
    sources = {
        "early": "from utils import LEVEL\nclass Model:\n def fit(self, _): self.level_ = LEVEL",
        "late": "class Model:\n def fit(self, _):\n  import utils\n  self.level_ = utils.LEVEL",
        "model": f"{beside}\nclass Model:\n def fit(self, _): self.level_ = LEVEL",
    }
    solvers = {}
    for level, folder in enumerate(["a", "b"], start=1):
        (project.folder / folder).mkdir()
        (project.folder / folder / "level").write_text(str(level))
        (project.folder / folder / "utils.py").write_text(f"LEVEL = ONLY_{folder} = {level}")
        for name, source in sources.items():
            (project.folder / folder / f"{name}.py").write_text(source)
            solvers[f"{folder}_{name}"] = {"use": f"{folder}/{name}.py:Model"}
        vendored = sources["early"].replace("import LEVEL", f"import LEVEL, ONLY_{folder}")
        (project.folder / f"on_{folder}.py").write_text(
            f"import sys\nsys.path.insert(0, '{folder}')\n{vendored}"
        )
        solvers[f"{folder}_vendored"] = {"use": f"on_{folder}.py:Model"}
    project.write(toy(data={"true_level": 0}, solvers=solvers))
    project.cli("run")
    assert project.open().error.values.ravel().tolist() == [1] * 4 + [2] * 4


def test_pools_slow_imports_and_limits(project):
    (project.folder / "slow_library.py").write_text("import time; time.sleep(3)")
    hoard = "import time; x = b'x' * 600_000_000; time.sleep(60)"
    bodies = {
        "fork": "with multiprocessing.get_context('fork').Pool(2) as pool: pool.map(double, [1])",
        "spawn": "with multiprocessing.get_context('spawn').Pool(1) as pool: pool.map(double, [1])",
        "loky": "joblib.Parallel(2)(joblib.delayed(double)(k) for k in range(2))",
        "subprocess": f'subprocess.run([sys.executable, "-c", "{hoard}"], start_new_session=True)',
        "imports": "import slow_library",
        "predicts": "pass",
        "sleeps": "time.sleep(1.5)",
    }
    for name, body in bodies.items():
        (project.folder / f"{name}_solver.py").write_text(
            "import joblib, multiprocessing, subprocess, sys, time\ndef double(x): return 2 * x\n"
            f"class Solver:\n def fit(self, X, y):\n  {body}\n def predict(self, X):\n"
            f"  time.sleep({60 * (name == 'predicts')})\n  return X[:, 0, 0]"
        )

    def experiment(*names, **keys):
        solvers = {name: {"use": f"{name}_solver.py:Solver"} for name in names}
        return {"problem": "regression", "data": DATA[0], "solvers": solvers} | keys

    experiments = {
        "e": experiment("fork", "spawn", "loky", "subprocess", "sleeps"),
        "hurried": experiment("imports", "predicts", "sleeps", timeout=1),
    }
    project.write(experiments=experiments, cluster={"memory": "550MB"})
    assert "out of memory" in project.cli("run", status=1)
    assert project.open().status.values.ravel().tolist() == ["ok", "ok", "ok", "crashed", "ok"]
    assert project.open("hurried").status.values.ravel().tolist() == ["ok", "timeout", "timeout"]


def test_a_metric_that_crashes_or_hangs_costs_only_its_own_value(project):
    (project.folder / "metrics.py").write_text(
        "import ctypes, time\ndef crashes(*_): ctypes.string_at(0)\n"
        "def hangs(*_): time.sleep(60)\ndef works(*_): return 1"
    )
    metrics = {name: f"metrics.py:{name}" for name in ("crashes", "hangs", "works")}
    project.write(toy(metrics=metrics, timeout=1, replicates=2))
    project.sweep()
    results = project.results()
    assert (results.data.status == "ok").all()
    assert (results.data.works == 1).all()
    assert results.meta.metric_failures == {
        "crashes": {"the process was ended by SIGSEGV": 2},
        "hangs": {"it passed the timeout": 2},
    }
