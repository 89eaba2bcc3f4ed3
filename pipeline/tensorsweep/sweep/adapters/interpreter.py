"""A live interpreter that has loaded one script, and lasts as long as this process."""

import ctypes
import hashlib
import mmap
import os
import signal
import subprocess
import sys
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

from tensorsweep.errors import PluginWarning
from tensorsweep.exits import exit_cause
from tensorsweep.sweep.adapters import m_files
from tensorsweep.sweep.adapters.adapter import (
    CONVENTIONS,
    MATLAB,
    OCTAVE,
    PYTHON,
    Adapter,
    ForeignCrashError,
    ForeignError,
    R,
)
from tensorsweep.sweep.adapters.servers import wire
from tensorsweep.sweep.execution.fitting.stopwatch import untimed
from tensorsweep.sweep.identity.observed.startup import sitecustomize as notes

SERVERS = {
    language: Path(__file__).resolve().with_name("servers") / file
    for language, file in {
        R: "serve.R",
        OCTAVE: "tensorsweep_serve.m",
        MATLAB: "tensorsweep_serve.m",
        PYTHON: "serve.py",
    }.items()
}
PR_SET_PDEATHSIG = 1
EXIT_SECONDS = 10.0
"""For an interpreter that has closed its pipe to finish dying."""


class Interpreter:
    """Forks of this process, in which users' metrics run, may call it too, one at a time."""

    def __init__(self, reference: str, adapter: Adapter, output: IO[bytes] | None = None) -> None:
        """`output` takes what it prints, which otherwise goes where ours does."""
        self.language, self._reference, self._owner = adapter.language, reference, os.getpid()
        self._unneeded: list[int] = []
        self._is_busy = mmap.mmap(-1, 1)  # shared with forks, which may be killed in mid-call
        (their_reader, writer), (reader, their_writer) = os.pipe(), os.pipe()
        self._wire = wire.Wire(open(reader, "rb"), open(writer, "wb"), self.language == PYTHON)  # noqa: SIM115
        before = notes.pause(True)  # the command line holds nothing of the user's
        try:
            self._process = subprocess.Popen(
                _command(adapter, their_reader, their_writer),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=(their_reader, their_writer),
                preexec_fn=_end_with_parent if sys.platform == "linux" else None,
            )
        except OSError as error:
            self._close_pipes()
            raise ForeignError(f"cannot start {adapter.program[0]}: {error.strerror}") from None
        finally:
            notes.pause(before)
            os.close(their_reader)
            os.close(their_writer)

    @property
    def is_usable(self) -> bool:
        return not (self._is_busy[0] or self._wire.writer.closed)

    def load(self, **options: Any) -> dict[str, Any]:
        """Load the script, and return what the interpreter can tell of its function."""
        where, _, name = self._reference.rpartition(":")
        packages = []
        if self.language in (OCTAVE, MATLAB):
            packages = [tuple(m_files.packages(Path(where))) * (self.language == OCTAVE)]
        with warnings.catch_warnings(action="ignore"):
            return self.call(wire.LOAD, [where, name, *packages], options)

    def call(
        self, number: int, arguments: Sequence[Any], parameters: Mapping[str, Any], seed: int = 0
    ) -> Any:
        """The clock runs during the call, and not while its arguments and result are passed."""
        if not self.is_usable:
            raise ForeignError(f"the {self.language} process that held this fit has ended")
        link, self._is_busy[0] = self._wire, 1
        try:
            with untimed:
                self._send(number, arguments, parameters, seed)
                link.read_numbers(1)
            link.writer.write(b"\0")
            link.writer.flush()
            while (outcome := link.read_numbers(1)[0]) not in (wire.DONE, wire.FAILED):
                with untimed:
                    self._note(outcome, link.read())
            with untimed:
                result, warned = link.read(lambda k: _Function(self, k)), link.read()
        except (EOFError, BrokenPipeError):
            raise self._crash() from None
        self._is_busy[0] = 0
        for text in warned:
            warnings.warn(f"{self.language}: {text}", PluginWarning, stacklevel=1)
        if outcome == wire.FAILED:
            raise ForeignError(f"{self.language}: {result.removeprefix('error: ')}")
        return result

    def release(self, number: int) -> None:
        if os.getpid() == self._owner:
            self._unneeded.append(number)

    def close(self) -> None:
        self._close_pipes()
        self._process.kill()
        self._process.wait()

    def _close_pipes(self) -> None:
        for stream in (self._wire.reader, self._wire.writer):
            with suppress(BrokenPipeError):
                stream.close()

    def _send(
        self, number: int, arguments: Sequence[Any], parameters: Mapping[str, Any], seed: int
    ) -> None:
        unneeded: list[int] = []
        if os.getpid() == self._owner:
            unneeded, self._unneeded = self._unneeded, unneeded
        self._wire.write_numbers(number, seed, len(unneeded), len(arguments), *unneeded)
        for value in (*arguments, dict(parameters)):
            self._wire.write(value)
        self._wire.writer.flush()

    def _note(self, kind: int, path: str) -> None:
        if not notes.is_taking_notes():
            return
        before = notes.pause(True)
        try:
            script = Path(self._reference.rpartition(":")[0])
            for file in m_files.used_by(script, path) if kind == wire.SEARCHES else [path]:
                notes.note(notes.WRITTEN if kind == wire.WRITES else notes.READ, file)
        finally:
            notes.pause(before)

    def _crash(self) -> ForeignCrashError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(EXIT_SECONDS)
        self.close()
        is_known = os.getpid() == self._owner
        cause = exit_cause(self._process.returncode) if is_known else "the process ended"
        return ForeignCrashError(f"{self.language}: {cause}; the log has what it printed")


class _Function:
    """A function that a call returned, such as `predict`. It stays in its interpreter."""

    def __init__(self, interpreter: Interpreter, number: int) -> None:
        self._interpreter, self._number = interpreter, number

    def __call__(self, *arguments: Any) -> Any:
        return self._interpreter.call(self._number, arguments, {})

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __del__(self) -> None:
        self._interpreter.release(self._number)


def load_options(adapter: Adapter, configured: Sequence[str] = ()) -> dict[str, Any]:
    """What a Python server needs to know to call its plug-in as this process would."""
    convention = CONVENTIONS.get(adapter.problem)
    options = {
        "folder": adapter.folder,
        "form": adapter.form,
        "configured": list(configured),
        "has_data": adapter.problem != "function",
        "flattens": bool(convention and convention.has_samples),
        "denoises": adapter.problem == "denoising",
    }
    return options if adapter.language == PYTHON else {}


def script_hash(script: Path) -> str:
    return hashlib.sha256(script.read_bytes()).hexdigest()


def _command(adapter: Adapter, reader: int, writer: int) -> list[str]:
    server = SERVERS[adapter.language]
    if adapter.language in (R, PYTHON):
        options = ["--no-save", "--no-restore"] if adapter.language == R else ["-B"]
        return [*adapter.program, *options, str(server), str(reader), str(writer)]
    folder = str(server.parent).replace("'", "''")
    options = ["--no-history", "--quiet", "--eval"] if adapter.language == OCTAVE else ["-batch"]
    return [*adapter.program, *options, f"addpath('{folder}'); {server.stem}({reader}, {writer})"]


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
