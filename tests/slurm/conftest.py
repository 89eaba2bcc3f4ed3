"""A real SLURM cluster of three nodes on loopback, with the rules that real sites have."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from tests.support import ROOT, require, wait_for

PARTITIONS = """\
PartitionName=short Nodes=node1 MaxTime=5
PartitionName=shorter Nodes=node1 MaxTime=2
PartitionName=long Nodes=node2
PartitionName=hidden Nodes=ALL Hidden=YES"""


@contextmanager
def running_cluster(nodes):
    require("slurmctld")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"PORT": port, "NODES": nodes, "CPUS": 4, "EXTRA": PARTITIONS if nodes > 1 else ""}
    env = os.environ | {f"LOCAL_SLURM_{key}": str(value) for key, value in settings.items()}
    script = ["bash", ROOT / "tests/local-slurm"]
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o755)  # for squeue as an ordinary user
        subprocess.run([*script, "up", folder], env=env, check=True)
        try:
            yield folder
        finally:
            subprocess.run([*script, "down", folder], check=True)


@pytest.fixture(scope="package")
def cluster():
    with running_cluster(3) as folder:
        config = folder / "slurm.conf"
        config.write_text(config.read_text().replace("MinJobAge=3600", "MinJobAge=15"))
        subprocess.run([folder / "bin/scontrol", "reconfigure"], check=True)
        yield folder


@pytest.fixture
def other_cluster():
    with running_cluster(1) as folder:
        yield folder


class Site:
    """The cluster as seen from one folder, whose commands a test can make misbehave."""

    def __init__(self, cluster, project):
        self.cluster, self.project = cluster, project
        self.bin = project.folder.with_name("bin")
        self.bin.mkdir()
        project.env["SLURM_CONF"] = str(cluster / "slurm.conf")
        project.env["PATH"] = f"{self.bin}:{cluster}/bin:{project.env['PATH']}"

    def wrap(self, command, body='exec $REAL "$@"'):
        """Put a shell script in front of a command. It finds its own calls in the file $CALLS."""
        draft = self.bin / "draft"
        draft.write_text(
            f"#!/bin/bash\nBIN={self.cluster}/bin REAL={self.cluster}/bin/{command}\n"
            f'CALLS={self.bin}/{command}.calls\necho "$*" >> $CALLS\n{body}\n'
        )
        draft.chmod(0o755)
        draft.replace(self.bin / command)

    def calls(self, command):
        file = self.bin / f"{command}.calls"
        return file.read_text().splitlines() if file.exists() else []

    def run(self, command, *words, cluster=None):
        program = (cluster or self.cluster) / "bin" / command
        return subprocess.check_output([program, *words], text=True, cwd="/tmp")

    def jobs(self, states="PENDING,RUNNING,SUSPENDED", field="%i", cluster=None):
        """A field of each job that was submitted from this folder."""
        options = ["--noheader", "--all", f"--states={states}", f"--format={field}|%Z"]
        rows = self.run("squeue", *options, cluster=cluster).splitlines()
        ending = f"|{self.project.folder}"
        return [row.removesuffix(ending) for row in rows if row.endswith(ending)]


@pytest.fixture
def site(project, cluster):
    made = Site(cluster, project)
    yield made
    wait_for(lambda: not made.jobs(), 30)  # none is ever left behind


@pytest.fixture(scope="package")
def make_site(cluster):
    return lambda project: Site(cluster, project)
