"""The warm parent. It has no threads and never runs a user's code, so every fork starts clean.

A client connects, passes its descriptors and one JSON line, and reads the fork's process id and
later its exit status. If the client goes, or the parent's standard input closes, the fork is ended.
"""

import atexit
import gc
import importlib
import json
import os
import selectors
import shutil
import signal
import socket
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

MAX_DESCRIPTORS = 8
STAMPS: dict[str, tuple[int, int]] = {}
"""The size and time of change of each of the package's modules, before any was loaded."""


def package_stamps() -> dict[str, tuple[int, int]]:
    stamps = {}
    for folder, folders, names in os.walk(Path(__file__).resolve().parents[1]):
        folders[:] = [name for name in folders if name != "__pycache__"]
        for file in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            stamps[file] = (status := os.stat(file)).st_size, status.st_ctime_ns
    return stamps


class Parent:
    def __init__(self, listener: socket.socket) -> None:
        self._listener = listener
        self._forks: dict[int, tuple[socket.socket, int]] = {}
        """By process id: its client, and the signal that ends it."""
        self._signals, self._wakeup = socket.socketpair()
        self._wakeup.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)
        self._selector = selectors.PollSelector()
        for source in (listener, self._signals, 0):
            self._selector.register(source, selectors.EVENT_READ)

    def serve(self, modules: list[str]) -> None:
        """Fork on request. While there is none, load `modules`."""
        while True:
            ready = self._selector.select(0 if modules else None)
            if not ready:
                _load(modules.pop(0))
            for key, _ in ready:
                if key.fileobj is self._listener:
                    with suppress(ConnectionError, ValueError):  # the client went meanwhile
                        self._fork(self._listener.accept()[0])
                elif key.fileobj is self._signals:
                    self._signals.recv(4096)
                elif key.data:
                    self._selector.unregister(key.fileobj)
                    self._end(key.data)
                else:
                    for pid in self._forks:
                        self._end(pid)
                    return
            self._report_exits()

    def _fork(self, client: socket.socket) -> None:
        descriptors = socket.recv_fds(client, 1, MAX_DESCRIPTORS)[1]
        try:
            with client.makefile("rb") as lines:
                request = json.loads(lines.readline())
            for module in [*request["modules"], request["function"].partition(":")[0]]:
                _load(module)
            importlib.invalidate_caches()
            gc.freeze()  # a collection in the fork would copy every page that holds an object
            if (pid := os.fork()) == 0:
                client.close()
                self._become(request, descriptors)
        finally:
            for descriptor in descriptors:
                os.close(descriptor)
        self._forks[pid] = client, request["signal"]
        self._selector.register(client, selectors.EVENT_READ, pid)
        client.sendall(b"%d\n" % pid)

    def _become(self, request: dict[str, Any], descriptors: list[int]) -> NoReturn:
        status: object = 1
        try:
            os.setpgid(0, 0)  # a session of its own would escape the `nice` of the command
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            clients = [client for client, _ in self._forks.values()]
            for connection in (self._listener, self._signals, self._wakeup, *clients):
                connection.close()
            for standard, descriptor in enumerate(descriptors[:3]):
                os.dup2(descriptor, standard)
                os.close(descriptor)
            os.chdir(request["folder"])
            os.environ.clear()
            os.environ.update(request["variables"])
            gc.enable()
            module, _, name = request["function"].partition(":")
            function = getattr(importlib.import_module(module), name)
            status = function(*descriptors[3:], *request["arguments"]) or 0
        except SystemExit as stop:
            status = stop.code or 0
        except KeyboardInterrupt:
            status = 128 + signal.SIGINT
        except BaseException:
            traceback.print_exc()
        finally:
            with suppress(BaseException):
                if not isinstance(status, int):
                    print(status, file=sys.stderr)
                atexit._run_exitfuncs()
                sys.stdout.flush()
            os._exit(status if isinstance(status, int) else 1)

    def _end(self, pid: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, self._forks[pid][1])
            if self._forks[pid][1] == signal.SIGKILL:
                os.killpg(pid, signal.SIGKILL)

    def _report_exits(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] in self._forks:
                    with self._forks.pop(ended[0])[0] as client, suppress(OSError, KeyError):
                        self._selector.unregister(client)
                        client.sendall(b"%d\n" % os.waitstatus_to_exitcode(ended[1]))


def _load(module: str) -> None:
    with suppress(Exception):  # the fork that needs it meets the same error, and can report it
        importlib.import_module(module)


def main() -> None:
    """The arguments are the listening socket's descriptor, and modules to load."""
    gc.disable()  # loading makes millions of objects and almost no garbage
    STAMPS.update(package_stamps())
    listener = socket.socket(fileno=int(sys.argv[1]))
    folder = os.path.dirname(listener.getsockname())
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # as when its job is cancelled
    try:
        Parent(listener).serve(sys.argv[2:])
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)
