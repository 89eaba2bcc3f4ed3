"""The `cluster` block, alone and with a profile."""

import inspect
import signal
import sys

import pytest
from tests.support import toy

from tensorsweep.errors import InputError
from tensorsweep.sweep.config.cluster import JOB_OPTIONS, Cluster
from tensorsweep.sweep.config.schema import validate
from tensorsweep.sweep.execution.clusters import slurm
from tensorsweep.workflow.site import site_options

GB = 10**9


@pytest.mark.parametrize(
    ("block", "profile", "kind"),
    [
        ({}, "slurm", "slurm"),
        ({"memory": "2GB"}, "slurm", "slurm"),
        ({"cores": 4}, "slurm", "slurm"),
        ({"cores": 4}, "local", "local"),
        ({"threads": 2}, "tls://127.0.0.1:1", "attach"),
        ({"kind": "local"}, "slurm", "local"),
        ("slurm", "local", "slurm"),
        ({"address": "tls://127.0.0.1:1"}, "slurm", "attach"),
    ],
)
def test_the_profile_gives_the_kind_unless_the_config_does(block, profile, kind):
    given = validate(Cluster, block)
    cluster = given.under_profile(profile)
    assert (cluster.kind, cluster.address is not None) == (kind, kind == "attach")
    assert (cluster.memory, cluster.job_options) == (given.memory, given.job_options)


@pytest.mark.parametrize(
    "block",
    [
        {"job_extra_directives": "--qos=long"},
        {"job-extra-directives": ["--qos=long"]},
        {"job_extra": "#SBATCH --qos=long\n\n"},
    ],
)
def test_a_directive_may_be_written_as_sites_guides_show_it(block):
    assert validate(Cluster, block).job_options == {"job_extra_directives": ["--qos=long"]}


def test_partitions_may_be_a_list():
    assert validate(Cluster, {"queue": ["a", "b"]}).job_options == {"queue": "a,b"}


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"kind": "slurm", "wall_time": 5}, "did you mean 'walltime'"),
        ({"worker": 2}, "did you mean 'workers'"),
        ({"partition": "a"}, "did you mean 'queue'"),
        ({"kind": "local", "cores": 2}, "no option of this kind"),
        ({"cores": 2, "threads": 4}, r"at least threads \(4\)"),
        ({"cores": "many"}, "whole number"),
        ({"job_extra_directives": [{"--qos": "long"}]}, "in quotes"),
    ],
)
def test_a_mistake_is_named(block, words):
    with pytest.raises(InputError, match=words):
        validate(Cluster, block)


def test_the_job_options_are_dask_jobqueues_and_its_import_leaves_ctrl_c_alone(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("dask_jobqueue")]:
        monkeypatch.delitem(sys.modules, name)
    handler = signal.getsignal(signal.SIGINT)
    cluster = slurm._import_slurm_cluster()
    assert signal.getsignal(signal.SIGINT) is handler
    classes = (cluster, cluster.job_cls, cluster.job_cls.__base__)
    assert set(JOB_OPTIONS) <= {key for one in classes for key in inspect.signature(one).parameters}


def test_a_profiles_resources_say_where_the_workers_run_but_not_how_large_they_are():
    resources = {"slurm_partition": "a,b", "slurm_account": 7, "slurm_extra": "--comment 'x y'"}
    options = site_options(resources | {"mem_mb": 8000, "runtime": 60})
    assert options == ["--partition=a,b", "--account=7", "--comment", "x y"]


@pytest.mark.parametrize(("need", "allowed"), [(GB, 4 * GB), (6 * GB, 9 * GB), (20 * GB, 16 * GB)])
def test_a_run_has_its_share_of_a_job_or_more_if_it_is_known_to_need_it(need, allowed):
    assert slurm.SlurmPool(Cluster(cores=4, memory=16 * GB), need).run_memory == allowed


def test_a_config_for_slurm_runs_on_a_laptop_and_says_what_is_unused(project):
    project.write(toy(), cluster={"cores": 4, "queue": "normal"})
    assert "keys of cluster are unused: cores, queue" in project.cli("run", "-c1")
