"""Bring the ledger up to a plan."""

import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from math import inf
from typing import TYPE_CHECKING

from tensorsweep.errors import InputError, SweepError
from tensorsweep.results.status import RETRIED
from tensorsweep.sweep import locks
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.sweep.datasets.store import store_path
from tensorsweep.sweep.execution.driver.backlog import Backlog
from tensorsweep.sweep.execution.driver.keeping import Keeper
from tensorsweep.sweep.execution.driver.progress import Progress
from tensorsweep.sweep.execution.driver.recorder import Recorder
from tensorsweep.sweep.ledger.fits import FitStore
from tensorsweep.sweep.ledger.records import Key
from tensorsweep.sweep.ledger.segments import Writer
from tensorsweep.sweep.places import FITS, LAUNCH_LOCK, LEDGER, LOGS
from tensorsweep.sweep.planning.plan import BASE_MEMORY, Plan
from tensorsweep.sweep.planning.workload import Workload, find_workload
from tensorsweep.wording import counted, duration, listed, size

if TYPE_CHECKING:
    from tensorsweep.sweep.execution.clusters.pools import Pool


def sweep(plan: Plan, cluster: Cluster, cores: int) -> list[str]:
    """Compute what is missing, and return a line for each kind of error or crash."""
    check_stop = _stop_requests()
    with Writer(LEDGER) as ledger, FitStore(FITS) as fits, Progress(LOGS / "sweep.log") as progress:
        for line in ledger.warnings():
            progress.say(line)
        workloads = [find_workload(plan, experiment, ledger) for experiment in plan.active]
        for found in workloads:
            progress.say(found.summary())
        recorder = Recorder(plan, ledger, fits)
        pool = (
            choose_pool(plan, cluster, cores, workloads) if any(s.todo for s in workloads) else None
        )
        recorder.declare()
        if pool is None:
            progress.say("Nothing to compute.")
            return []
        from tensorsweep.sweep.execution.driver.driver import Driver  # Dask is needed only now

        waiting = _share_runs(workloads)
        backlogs = [
            Backlog(found, Keeper(found, plan.storage, ledger, fits), fits)
            for found in workloads
            if found.todo or found.experiment.name in waiting
        ]
        del workloads, found
        began, edited = time.monotonic(), set[str]()

        def tick() -> None:
            ledger.sync()
            check_stop()

        with ExitStack() as stack:
            pool.start(stack)
            if cluster.dashboard:
                progress.say(f"Dashboard: {pool.client.dashboard_link}")
            driver = Driver(plan, pool, backlogs, recorder, progress)
            stack.callback(lambda: edited.update(recorder.finish()))
            stack.callback(driver.close)
            driver.run(tick)
            # A shared run has only the scores of the experiment that computed it.
            for backlog in backlogs:
                if backlog.experiment.name in waiting and not recorder.changed:
                    backlog.add(recorder.workload(backlog.experiment))
                    driver.run(tick)
            ledger.sync(now=True)
        for backlog in backlogs:
            counts = ", ".join(f"{n:,} {status}" for status, n in (+backlog.statuses).most_common())
            progress.say(f"{backlog.experiment.name}: computed {counts or 'nothing'}")
            if backlog.rescored:
                progress.say(f"  and scored {counted(backlog.rescored, 'run')} from kept fits")
        computed = sum(backlog.statuses.total() for backlog in backlogs)
        progress.say(
            f"Computed {counted(computed, 'run')} in {duration(time.monotonic() - began)}."
        )
        for name in recorder.damaged:
            shutil.rmtree(store_path(name), ignore_errors=True)
            progress.say(
                f"{store_path(name)} was damaged, so its arrays were made afresh; "
                "the next run writes it again"
            )
        if recorder.changed:
            raise SweepError(
                f"{', '.join(recorder.changed)} changed during the sweep, so "
                f"{counted(recorder.changed.total(), 'run')} stayed pending; run it again"
            )
        names = listed(sorted(edited))
        lines = [f"{names} changed during the sweep, so runs are stale"] * bool(edited)
        if not any((+backlog.statuses).keys() & RETRIED for backlog in backlogs):
            return lines
        return lines + [
            f"{experiment.name}: {counted(count, 'run')} of {message}"
            for experiment in plan.active
            for message, count in find_workload(plan, experiment, ledger).failures.most_common(5)
        ]


def _share_runs(workloads: list[Workload]) -> set[str]:
    """Leave a run that several grids ask for to the one with the longest timeout. Name the rest."""
    grids = [found for found in workloads if not found.experiment.meta.in_rounds]
    uses = Counter(point.part.id for found in grids for point in found.experiment.points)
    taken: set[Key] = set()
    waiting = set()
    for found in sorted(grids, key=lambda one: -(one.experiment.timeout or inf)):
        mine = []
        for index in found.todo:
            key = found.experiment.key(index)
            if key not in taken:
                mine.append(index)
                if uses[key[0]] > 1:
                    taken.add(key)
        if len(mine) < len(found.todo):
            waiting.add(found.experiment.name)
        found.todo = mine
    return waiting


def choose_pool(plan: Plan, cluster: Cluster, cores: int, workloads: list[Workload]) -> "Pool":
    """The cluster, not yet started. Refuses a run that none of its workers could hold."""
    from tensorsweep.sweep.execution.clusters.pools import LocalPool, Pool
    from tensorsweep.sweep.execution.clusters.slurm import SlurmPool

    need, name = max((peak_memory(found), found.experiment.name) for found in workloads)
    runs = sum(found.remaining for found in workloads)
    pool: Pool
    if cluster.kind == "slurm":
        pool = SlurmPool(cluster, need)
    else:
        pool = (
            LocalPool(cluster, min(cores, runs * cluster.threads))
            if cluster.kind == "local"
            else Pool(cluster)
        )
    if pool.run_memory and need > pool.run_memory:
        raise InputError(
            f"{plan.config}: experiments.{name}: a run needs about {size(need)} of memory, but a "
            f"worker has {size(pool.run_memory)}; use smaller sizes, or raise cluster.memory"
        )
    return pool


def peak_memory(found: Workload) -> int:
    """What the largest run that is still to come needs."""
    points = found.experiment.points
    coming = range(len(points)) if found.unplaced else {index[0] for index in found.todo}
    return max((points[k].nbytes + BASE_MEMORY for k in coming), default=0)


def _stop_requests() -> Callable[[], None]:
    """A check that raises after a signal, or once the Snakemake that launched us has died."""
    signalled: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda received, _: signalled.append(received))
    launcher, next_look = locks.holder(LAUNCH_LOCK), 0.0

    def check() -> None:
        nonlocal next_look
        if launcher and time.monotonic() > next_look:
            next_look = time.monotonic() + 0.5
            if locks.holder(LAUNCH_LOCK) != launcher:
                signalled.append(signal.SIGHUP)
        if signalled:
            raise KeyboardInterrupt

    return check
