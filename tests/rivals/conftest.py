import shutil
import sys

import pytest
from tests.rivals.agreement import SCRIPTS
from tests.support import require

from tensorsweep.sweep.datasets.store import Store
from tensorsweep.sweep.execution.fitting import runner


@pytest.fixture
def project(project):
    shutil.copytree(SCRIPTS, project.folder, dirs_exist_ok=True)
    return project


@pytest.fixture(params=["R", "Octave", "Python"])
def foreign(request):
    """A solver's block for a function of the test scripts, in each kind of interpreter."""
    if request.param != "Python":
        require({"R": "Rscript", "Octave": "octave-cli"}[request.param])

    def block(name, **parameters):
        use = {"R": f"rivals.R:{name}", "Octave": f"{name}.m", "Python": f"rivals.py:{name}"}
        apart = {"interpreter": sys.executable} if request.param == "Python" else {}
        return {"use": use[request.param], **apart, **parameters}

    block.language = request.param
    return block


@pytest.fixture
def fit(project):
    """Plans an experiment, and computes each setting in this process, on the first data point."""

    def compute(experiment, replicate=0, **files):
        for name, text in files.items():
            (project.folder / name.replace("_", ".")).write_text(text)
        project.write(experiment)
        planned = project.plan().experiments[0]
        options, found = planned.options, []
        place = planned.points[0], replicate, project.folder, Store(options.store)
        trial = runner.make_trial(options, *place, True)
        for setting in planned.settings:
            try:
                found.append(runner.compute(trial, options, setting, ("", "", 0)))
            except Exception as error:
                found.append(runner.Computed(runner.failure(("", "", 0), error)))
        return found

    return compute
