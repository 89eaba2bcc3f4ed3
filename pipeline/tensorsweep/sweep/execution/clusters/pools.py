"""Dask clusters to compute on. Each is closed to other users unless the config says otherwise."""

import logging
import warnings
from collections.abc import Collection
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

import dask
from distributed import Client, Scheduler, SpecCluster, Worker
from distributed.system import MEMORY_LIMIT

from tensorsweep.errors import InputError, SweepError
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.warm.client import shared_address

LOOPBACK = "127.0.0.1"
WALL_TIME = "wall time"


class Pool:
    """Workers that the driver sends tasks to. This base attaches to a running scheduler."""

    client: Client
    shared_memory: float = float("inf")
    """What all the slots of a worker may use together."""
    warm_parent = ""
    """The address of one that the workers can use."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.run_memory: int | None = cluster.memory
        """What one run may use; if None, its share of whatever its worker has."""

    def start(self, stack: ExitStack) -> None:
        try:
            self.client = stack.enter_context(Client(self.cluster.address, timeout=20))
        except (OSError, TypeError, ValueError) as error:
            raise SweepError(f"cannot attach to {self.cluster.address}: {error}") from None

    def maintain(self, wanted: int, responsive: Collection[str], busy: Collection[str]) -> str:
        """Keep about `wanted` slots, given the names of the workers. Say what is awaited."""
        return "" if responsive else "waiting for workers to join"

    def why_lost(self, worker: str) -> str:
        """Why a worker went, if that is known. It mentions `WALL_TIME` if its time was up."""
        return ""

    def _private(self, stack: ExitStack) -> dict[str, Any]:
        """Close Dask's web pages, and return the options that keep their port on loopback."""
        if self.cluster.dashboard and not find_spec("bokeh"):
            raise InputError("cluster.dashboard needs bokeh; install tensorsweep[dashboard]")
        settings: dict[str, Any] = {
            "distributed.worker.http.routes": [],
            "distributed.dashboard.link": f"http://{LOOPBACK}:{{port}}/status",
            "distributed.comm.require-encryption": True,
            # The driver decides what to retry, and the runs are in a child that Dask cannot see.
            "distributed.scheduler.allowed-failures": 0,
            "distributed.scheduler.work-stealing": False,
            "distributed.worker.profile.enabled": False,
            "distributed.scheduler.active-memory-manager.start": False,
            "distributed.client.scheduler-info-interval": "1h",
            "distributed.admin.tick.interval": "1h",
            "distributed.admin.tick.limit": "1h",
        }
        if not self.cluster.dashboard:
            settings["distributed.scheduler.http.routes"] = []
            settings["distributed.admin.system-monitor.interval"] = "1h"
        stack.enter_context(dask.config.set(settings))
        return {"dashboard": self.cluster.dashboard, "dashboard_address": f"{LOOPBACK}:0"}


class LocalPool(Pool):
    """One worker inside this process, whose slots share the machine's memory."""

    def __init__(self, cluster: Cluster, cores: int) -> None:
        super().__init__(cluster)
        self.size = cluster.workers or max(1, cores // cluster.threads)
        self.warm_parent = shared_address() if cluster.threads == 1 else ""
        self.shared_memory = int(0.9 * MEMORY_LIMIT)
        self.run_memory = cluster.memory or int(self.shared_memory)

    def start(self, stack: ExitStack) -> None:
        options = self._private(stack)
        # Scheduler, worker and client talk through memory, so there is no port to protect.
        stack.enter_context(dask.config.set({"distributed.comm.require-encryption": False}))
        warnings.filterwarnings("ignore", "Couldn't detect a suitable IP address")  # when offline
        worker = {
            "nthreads": self.size * self.cluster.threads,
            "memory_limit": 0,
            "dashboard": False,
            "dashboard_address": f"{LOOPBACK}:0",
        }
        # LocalCluster would give the worker a dashboard along with its address, and load bokeh.
        cluster = SpecCluster(
            scheduler={"cls": Scheduler, "options": options | {"protocol": "inproc://"}},
            workers={"local": {"cls": Worker, "options": worker}},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        self.client = stack.enter_context(Client(cluster, direct_to_workers=True))
