import subprocess
import sys
from pathlib import Path

import tensorsweep

PACKAGE = Path(tensorsweep.__file__).parent
FOLDERS = ["algebra", *(f"solvers/{name}" for name in ("coding", "denoising", "dictionary"))]
FOLDERS += ["solvers/phase_retrieval"]
EACH_FIRST = """
import importlib, sys

for name in sys.argv[1:]:
    for loaded in [module for module in sys.modules if module.startswith("tensorsweep")]:
        del sys.modules[loaded]
    importlib.import_module(name)
    print(name, "tensorsweep.solvers.dictionary" in sys.modules)
"""


def test_any_module_can_be_imported_first_and_only_the_learners_load_learners():
    paths = [path for folder in FOLDERS for path in (PACKAGE / folder).rglob("[a-z]*.py")]
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in paths]
    output = subprocess.check_output([sys.executable, "-c", EACH_FIRST, *names], text=True)
    assert output.splitlines() == [f"{name} {'.dictionary.' in name}" for name in names]


def test_the_operators_keep_their_released_import_paths():
    from tensorsweep.algebra import operators, operators_cdp, operators_dense

    assert operators_dense.Dense is operators.Dense
    assert operators_cdp.CodedDiffraction is operators.CodedDiffraction
    assert issubclass(operators.Subset, operators.Operator)
