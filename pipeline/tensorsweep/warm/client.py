"""Start a warm parent, and ask it for forks. This module imports little, to start quickly."""

import json
import os
import signal
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
VARIABLES = {
    # The order of a set of strings is then the same in every process.
    "PYTHONHASHSEED": "0",
    # Dask tells glibc to return freed memory at once. A solver would then fault its temporary
    # arrays in again at every step, which takes a third of its time.
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}
SHARED = "TENSORSWEEP_WARM_PARENT"
MAX_FOLDER_LENGTH = 70
"""A socket's whole path is limited to about a hundred bytes."""


def variables(threads: int) -> dict[str, str]:
    """This process's environment, as a process that computes on `threads` threads needs it."""
    return os.environ | VARIABLES | dict.fromkeys(THREAD_VARIABLES, str(threads))


def shared_address(owner: int | None = None) -> str:
    """Of the parent that this command has started, unless we are now in another job or Python."""
    place, pid, address = json.loads(os.environ.get(SHARED, "[0, 0, 0]"))
    return address if place == _place() and owner in (None, pid) and os.path.exists(address) else ""


def _place() -> list[str]:
    return [os.environ.get("SLURM_JOB_ID", ""), socket.gethostname(), __file__]


class WarmParent:
    """It lives until it is closed or this process ends. Only this user can reach its address."""

    def __init__(
        self, modules: Sequence[str] = (), threads: int = 1, log: IO[bytes] | None = None
    ) -> None:
        import subprocess
        import tempfile

        short = len(os.fsencode(tempfile.gettempdir())) < MAX_FOLDER_LENGTH
        folder = tempfile.mkdtemp(prefix="tensorsweep-", dir=None if short else "/tmp")
        self.address = os.path.join(folder, "socket")
        start = "from tensorsweep.warm.parent import main; main()"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.address)
            listener.listen()
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", start, str(listener.fileno()), *modules],
                stdin=subprocess.PIPE,
                stdout=log or subprocess.DEVNULL,
                stderr=log,
                pass_fds=[listener.fileno()],
                env=variables(threads),
                process_group=0,
            )

    def share(self) -> str:
        """Let the processes that this one starts use it, and keep it through an `exec`."""
        assert self.process.stdin
        os.set_inheritable(self.process.stdin.fileno(), True)
        os.environ[SHARED] = json.dumps([_place(), os.getpid(), self.address])
        return self.address

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait()


class Fork:
    """A call of `module:function` in a fork of the warm parent at `address`.

    The first three `descriptors` become its standard streams, and the rest its first arguments.
    The parent loads `modules` first. The fork gets `ending` when this object's process is gone.
    """

    def __init__(
        self,
        address: str,
        function: str,
        arguments: Sequence[Any] = (),
        descriptors: Sequence[int] = (0, 1, 2),
        modules: Sequence[str] = (),
        environment: Mapping[str, str] = os.environ,
        ending: int = signal.SIGKILL,
    ) -> None:
        request = {
            "function": function,
            "arguments": list(arguments),
            "modules": list(modules),
            "folder": os.getcwd(),
            "variables": dict(environment),
            "signal": ending,
        }
        self.connection = socket.socket(socket.AF_UNIX)
        self.connection.connect(address)
        socket.send_fds(self.connection, [b"\0"], descriptors)
        self.connection.sendall(json.dumps(request).encode() + b"\n")
        if (pid := self._number()) is None:
            raise ConnectionError("the process that loads the libraries has ended")
        self.pid = pid

    def signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(self.pid, number)

    def stand_in(self) -> int:
        """Pass this process's signals on to the fork, and return its status as a shell would."""

        def suspend(*_: object) -> None:
            self.signal(signal.SIGSTOP)
            os.kill(os.getpid(), signal.SIGSTOP)

        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGCONT):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda received, _: self.signal(received))
        signal.signal(signal.SIGTSTP, suspend)
        status = self.wait()
        return status if status >= 0 else 128 - status

    def wait(self) -> int:
        """Its exit status, or minus the signal that ended it."""
        with self.connection:
            status = self._number()
        return -signal.SIGKILL if status is None else status

    def _number(self) -> int | None:
        with self.connection.makefile("rb", buffering=0) as lines, suppress(OSError, ValueError):
            return int(lines.readline())
        return None
