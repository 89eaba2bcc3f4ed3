"""Ctrl-C ends the workflow with one line, and nothing is left running."""

import os
import signal

import pytest
from tests.support import descendants, is_gone, toy, wait_for


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "snakemake alone"])
def test_ctrl_c_says_how_to_resume(project, send):
    project.write(toy(solvers={"mean": {"sleep": 0.1}}, replicates=5000))
    snakemake = project.start("tensorsweep", "run", "-c1")
    wait_for(lambda: project.ledger().runs)
    family = descendants(snakemake, "")
    send(snakemake.pid, signal.SIGINT)
    output = project.finish(snakemake, status=130)
    assert output.count("the same command resumes") == 1, output
    assert "Error" not in output
    assert "Traceback" not in output
    wait_for(lambda: all(map(is_gone, family)), 30)
