import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

# Tests run side by side on few cores, and threaded BLAS would only fight for them.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

# Tests download nothing. Those on the downloadable datasets run if the files are in
# $TENSORSWEEP_DATA, or in ../shared/data beside the checkout, and skip otherwise.
if (shared_data := Path(__file__).parents[2] / "shared/data").is_dir():
    os.environ.setdefault("TENSORSWEEP_DATA", str(shared_data))

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path, monkeypatch):
    from tests.support import Project

    made = Project(tmp_path / "my project é")
    monkeypatch.chdir(made.folder)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield made
    made.close()
