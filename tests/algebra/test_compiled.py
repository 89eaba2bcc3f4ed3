import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tensorsweep

PACKAGE = Path(tensorsweep.__file__).parent
WITH_KERNELS = [path for path in PACKAGE.rglob("*.py") if "import kernel" in path.read_text()]
PROGRAM = """
import importlib, sys
import numpy as np
from tensorsweep.solvers.denoising.patches import Patches, _gather

for module in sys.argv[1:]:
    importlib.import_module(module)
rows = Patches((4,), (2,), 1).cut(np.arange(4, dtype=np.float32), np.array([2]))
print(rows.tolist(), "loaded" if _gather.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    """Calls a kernel in a copy of the package, with these folders read-only."""
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(PACKAGE, tmp_path / "install" / "tensorsweep", ignore=ignored)
    (tmp_path / "home").mkdir()
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path / "install")}
    names = [".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts) for p in WITH_KERNELS]
    # Root ignores file permissions unless it gives up that capability.
    drop = [shutil.which("setpriv"), "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    command = [*(drop if os.geteuid() == 0 else []), sys.executable, "-c", PROGRAM, *names]

    def call(*read_only):
        for folder in read_only:
            subprocess.run(["chmod", "-R", "a-w", tmp_path / folder], check=True)
        return subprocess.check_output(command, env=environment, text=True).strip()

    yield call
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)


def test_a_read_only_install_with_an_unwritable_home_imports_and_computes(run, tmp_path):
    assert run("install", "home") == "[[2.0, 3.0]] compiled"
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_read_only_install_caches_in_the_home(run):
    assert [run("install"), run()] == ["[[2.0, 3.0]] compiled", "[[2.0, 3.0]] loaded"]


def test_only_the_decorator_compiles():
    users = [path.name for path in PACKAGE.rglob("*.py") if "njit" in path.read_text()]
    assert users == ["compiled.py"]


@pytest.mark.parametrize("path", WITH_KERNELS, ids=lambda path: path.stem)
def test_no_kernel_depends_on_another_of_our_files(path):
    """numba's cache would not notice an edit there."""

    def names(*nodes):
        return {n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)}

    foreign, decorators, kernels = set(), {"kernel"}, {}
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tensorsweep"):
            foreign |= {alias.asname or alias.name for alias in node.names} - {"kernel"}
        elif isinstance(node, ast.Assign):
            for group in (foreign, decorators):
                group |= names(*node.targets) if names(node.value) & group else set()
        elif isinstance(node, ast.FunctionDef) and names(*node.decorator_list) & decorators:
            kernels[node.name] = names(*node.decorator_list, *node.body, *node.args.defaults)
    assert kernels
    assert not {name: used & foreign for name, used in kernels.items() if used & foreign}


CODES = """
import numpy as np
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.fista import shrink_codes
from tensorsweep.solvers.coding.pursuit import pursue

signals, atoms = np.random.default_rng(0).standard_normal((2, 90, 41))
dictionary = Dictionary(atoms, float)
for codes, _ in pursue(signals, dictionary, 0.0, 14), shrink_codes(signals, dictionary, 1.0):
    print(codes.data.tolist())
"""


def test_codes_are_the_same_to_the_bit_whether_kernels_are_compiled_or_loaded(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    compiled = subprocess.check_output([sys.executable, "-c", CODES], env=environment)
    assert list(tmp_path.rglob("*.nbi"))
    assert subprocess.check_output([sys.executable, "-c", CODES], env=environment) == compiled
