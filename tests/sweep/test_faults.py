"""What goes wrong in a run, a worker or a disk, on a real Dask cluster."""

import resource
import socket
import ssl
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest
from tests.support import descendants, toy, wait_for


def by_fault(project, variable="status"):
    results = project.results()
    array = (results.data if variable in results.data else results.details)[variable]
    return array.sel(solver="mean", replicate=0).to_series().to_dict()


def test_only_the_faulty_run_is_blamed_and_errors_are_retried(project):
    expected = {
        "overwrites": "ok",
        "raises": "error",
        "exits": "error",
        "nan": "diverged",
        "unsettled": "not_converged",
        "hangs": "timeout",
        "segfaults": "crashed",
        "hoards": "crashed",
        "none": "ok",
    }
    experiment = toy(grid={"fault": list(expected)}, timeout=3)
    project.write(experiment, cluster={"memory": "400MB"})
    assert "RuntimeError: <b>broken</b> (toy.py, line" in project.sweep(status=1)
    assert by_fault(project) == expected
    assert by_fault(project, "error")["none"] == by_fault(project, "error")["overwrites"] < 5
    assert "SIGSEGV" in by_fault(project, "message")["segfaults"]
    assert "out of memory" in by_fault(project, "message")["hoards"]
    assert "4 to retry" in project.cli("plan")

    (project.folder / "cured").touch()
    project.write(experiment | {"timeout": 4})
    assert "Computed 5 runs" in project.sweep()
    assert set(by_fault(project).values()) == {"ok", "diverged", "not_converged"}


def test_a_run_too_large_for_a_worker_is_refused_up_front(project):
    project.write(toy(data={"nbytes": 10**13}))
    assert "needs about 10,000.3 GB" in project.cli("plan", status=2)
    assert "needs about" in project.sweep(status=2)
    assert not project.ledger().runs


def test_runs_that_do_not_fit_in_memory_together_take_turns(project):
    large = int(0.6 * psutil.virtual_memory().total)
    (project.folder / "alone.py").write_text(
        "import os, time\nclass Solver:\n def fit(self, _):\n"
        "  os.mkdir('busy'); time.sleep(1); os.rmdir('busy'); self.level_ = 0"
    )
    solvers = {"alone": {"use": "alone.py:Solver"}}
    project.write(toy(data={"nbytes": large}, solvers=solvers, replicates=3))
    assert "computed 3 ok" in project.sweep(cores=2)


def test_a_full_disk_ends_in_a_message_and_the_sweep_resumes(project):
    project.write(toy(replicates=3000))

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "cannot write to results/ledger" in project.sweep(status=1, preexec_fn=small_disk)
    kept = len(project.ledger().runs)
    assert f"Computed {3000 - kept:,} runs" in project.sweep()
    assert (project.results().data.status == "ok").all()


def test_code_edited_during_a_sweep_is_not_recorded_under_the_old_key(project):
    project.write(toy(solvers={"mean": {"sleep": 0.1}}, replicates=300))
    driver = project.start_sweep()
    wait_for(lambda: project.ledger().runs)
    project.edit("toy.py", "(1 - self.shrink)", "1000")
    descendants(driver, "tensorsweep-fit")[0].kill()
    assert "toy.py changed during the sweep" in project.finish(driver, status=1)
    assert all(run.metrics["error"] < 5 for run in project.ledger().runs.values())


def test_every_port_is_on_loopback_and_gives_a_stranger_nothing(project):
    project.write(toy(solvers={"mean": {"sleep": 0.1}}, replicates=1000))
    driver = project.start_sweep()
    wait_for(lambda: project.ledger().runs)
    ours = [psutil.Process(driver.pid), *descendants(driver, "")]
    listening = [c.laddr for p in ours for c in p.net_connections() if c.status == "LISTEN"]
    assert listening
    assert {address.ip for address in listening} == {"127.0.0.1"}
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for address in listening:
        for page in ("info/main/workers.html", "json/identity.json", "metrics"):
            with pytest.raises(OSError) as caught:
                urlopen(f"http://127.0.0.1:{address.port}/{page}", timeout=20)
            assert not isinstance(caught.value, HTTPError) or caught.value.code == 404
        if not isinstance(caught.value, HTTPError):
            with pytest.raises(ssl.SSLError), socket.create_connection(address, 20) as plain:
                context.wrap_socket(plain).read(1)


def test_attaching_to_a_running_scheduler_leaves_it_running_and_clean(project):
    options = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
    dask = [sys.executable, "-m", "dask"]
    project.start(*dask, "scheduler", "--port", "0", "--scheduler-file", "s.json", *options)
    worker = project.start(*dask, "worker", "--scheduler-file", "s.json", "--no-nanny", *options)
    wait_for(lambda: "Registered to" in worker.output())
    address = worker.output().split("Registered to:")[1].split()[0]
    project.write(toy(replicates=20), cluster=address)
    assert "Computed 20 runs" in project.sweep()
    assert worker.poll() is None
    assert not descendants(worker, "tensorsweep-fit")


def test_compiling_does_not_count_toward_the_timeout(project):
    (project.folder / "compiled.py").write_text(
        "import time, numba.extending\n"
        "def one(): ...\n"
        "@numba.extending.overload(one)\n"
        "def compile_slowly():\n"
        "    time.sleep(2)\n"
        "    return lambda: 1.0\n"
        "class Compiled:\n"
        "    def fit(self, values):\n"
        "        self.level_ = numba.njit(lambda: one())()\n"
    )
    project.write(toy(solvers={"c": {"use": "compiled.py:Compiled"}}, timeout=1.5))
    project.sweep()
    assert project.results().data.status.item() == "ok"
