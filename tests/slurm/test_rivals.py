"""Other languages' interpreters inside SLURM jobs."""

import pytest
from tests.rivals.agreement import check_least_squares_agree

pytestmark = pytest.mark.xdist_group("slurm")


def test_least_squares_agrees_in_r_octave_and_python(site, project):
    site.wrap("sbatch")
    check_least_squares_agree(project, cluster={"kind": "slurm", "jobs": 1})
    assert site.calls("sbatch")
