"""Turn a process's notes into the inputs of its runs, and the files that they wrote.

Inputs add up over the life of a process, since what one run has read, a later one may take from
memory.
"""

import glob
import json
import os
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from tensorsweep.sweep.config.values import digest
from tensorsweep.sweep.identity.fingerprint import Module
from tensorsweep.sweep.identity.observed import inputs
from tensorsweep.sweep.identity.observed.startup import sitecustomize as notes
from tensorsweep.sweep.ledger.records import Inputs

Note = tuple[str, str, list[int] | None]
CLOCK_SLACK_NS = 20_000_000
"""A file's times come from a coarser clock than ours."""
MAX_SCRIPT = 200_000
_SCRIPTS = (".sh", ".bash", ".r", ".m", ".jl", ".pl", ".rb", ".js", ".awk", "makefile")
_NOT_INPUTS = ("/.cache/matplotlib/", "/.config/matplotlib/", "/.matplotlib/")


class Observed(Struct):
    """What is new since the last collection."""

    inputs: list[Inputs] = []
    written: list[str] = []


class unobserved:
    """A block whose reads are ours, not the user's."""

    def __enter__(self) -> None:
        self._was_paused = notes.pause(True)

    def __exit__(self, *_: object) -> None:
        notes.pause(self._was_paused)


def use_fresh_numba_cache(folder: str) -> None:
    """numba would serve a kernel compiled before an edit to a function in another file."""
    os.environ.setdefault("TENSORSWEEP_KERNELS", os.environ.get("NUMBA_CACHE_DIR", ""))
    os.environ["NUMBA_CACHE_DIR"] = folder
    if numba := sys.modules.get("numba"):
        numba.config.CACHE_DIR = folder


class Observer:
    """Observes this process and those that it starts, from now on."""

    def __init__(self, scratch: str, outputs: Collection[str] = (), killed: int = 0) -> None:
        """`outputs` are the files that plug-ins are known to write.

        With `killed`, it only reads the notes that the process with that id has left.
        """
        self.id = ""
        """Names all inputs so far. Empty while there are none."""
        self.states: set[tuple[str, str]] = set()
        self._new: set[tuple[str, str]] = set()
        self._root, self._known = os.getcwd(), outputs
        self._covered: set[str] = set()
        self._skipped = (scratch + os.sep, os.path.abspath("results/datasets") + os.sep)
        self._guesses: set[str] = set()
        self._written: set[str] = set()
        self._steady: set[str] = set()
        """Files that were seen not to change while a subprocess ran."""
        self._changes: Counter[str] = Counter()
        self._taken: set[tuple[str, str]] = set()
        self._guesses_noted: set[str] = set()
        self._guessed: list[Note] = []
        spool = os.path.join(scratch, f"notes-{killed or os.getpid()}")
        with unobserved():
            self._spool = open(spool, "rb" if killed else "w+b")  # noqa: SIM115
        if not killed:
            use_fresh_numba_cache(os.path.join(scratch, "numba"))
            notes.take_notes(spool)
            notes.pause(False)

    def close(self) -> None:
        with unobserved():
            os.unlink(self._spool.name)
            self._spool.close()

    def follow(self, modules: Iterable[Module]) -> None:
        """Leave out the modules of a fingerprint, and expect the files that they mention."""
        for module in modules:
            self.cover([str(module.file)])
            self.expect(module.mentions)

    def cover(self, paths: Iterable[str]) -> None:
        """Leave out files and folders that are part of the runs' identities already."""
        self._covered.update(paths)

    def expect(self, paths: Iterable[str]) -> None:
        """Count these files if they exist, since a library may open them where we cannot see."""
        with unobserved():
            for path in set(map(os.path.abspath, paths)) - self._guesses:
                self._guesses.add(path)
                notes.note(notes.NAMED, path)

    def declare(self, path: str) -> None:
        """Count a file, or a folder with all that is in it."""
        with unobserved():
            pattern = os.path.join(glob.escape(path), "**")
            if os.path.isdir(path):
                notes.note(notes.LISTED, pattern)
            self.expect([path, *glob.glob(pattern, recursive=True)])

    def include(self, states: Iterable[tuple[str, str]]) -> None:
        """Count the inputs behind arrays that come from the dataset store."""
        self._new.update(states)

    def collect(self) -> Observed:
        os.chdir(self._root)
        with unobserved():
            lines = [json.loads(line) for line in self._spool.readlines()]
            written = self._read_notes(self._guessed + lines)
            observed = Observed(written=[inputs.file_input(path) for path in written])
            if new := sorted(self._new - self.states):
                observed.inputs = [Inputs(digest(self.id, new), self.id, new)]
                self.id = observed.inputs[0].id
                self.states.update(new)
            self._new.clear()
            # These stay expected, so that a change to one during a later run is seen.
            self._guesses_noted |= {
                k for kind, k, _ in lines if kind == notes.NAMED
            } & self._guesses
            self._guessed = [(notes.NAMED, k, notes.stamp_of(k)) for k in self._guesses_noted]
        return observed

    def _read_notes(self, lines: list[Note]) -> set[str]:
        """Hash what was read. Return the files that were newly written, and are not temporary."""
        written: set[str] = set()
        used: dict[tuple[str, str], list[int] | None] = {}
        named: dict[str, list[int] | None] = {}
        started = None
        for kind, path, stamp in lines:
            if kind == notes.STARTED:
                started = started or (stamp or [0])[0] - CLOCK_SLACK_NS
            elif kind == notes.LIBRARY:
                self._take_library(path)
            elif stamp == [] or self._is_left_out(path):
                continue
            elif kind == notes.LISTED:
                self._new.add((name := inputs.listing_input(path), inputs.state_of(name)))
            elif kind == notes.WRITTEN:
                written.add(path)
            elif kind == notes.NAMED:
                named.setdefault(path, stamp)
            else:
                used[path, str(stamp)] = stamp
                # What a program has just made each time that it is read is that program's output.
                is_fresh = stamp and started and stamp[1] >= started and path not in self._steady
                (written if is_fresh else self._steady).add(path)
        for path, stamp in named.items():
            if self._is_output(path, stamp):
                written.add(path)
            if stamp:
                used[path, str(stamp)] = stamp
        for path, stamp in _named_in_scripts(named, started).items():
            if not self._is_left_out(path):
                used[path, str(stamp)] = stamp
        temporary = {path for path in written if _is_temporary(path)}
        for (path, _), stamp in used.items():
            if path not in temporary:
                self._take_file(path, stamp)
        written -= temporary | self._written
        self._written |= written
        return written

    def _take_file(self, path: str, stamp: list[int] | None) -> None:
        if (path, str(stamp)) not in self._taken:
            self._taken.add((path, str(stamp)))
            name = inputs.file_input(path)
            state = inputs.state_of(name) if stamp else inputs.ABSENT
            # If it has changed since it was opened, nobody can say what was read.
            is_same = not stamp or notes.stamp_of(path) == stamp
            self._new.add((name, state if is_same else f"unknown {digest(stamp)}"))

    def _is_output(self, path: str, before: list[int] | None) -> bool:
        """Whether a file that was only named is written by the plug-in, and not by its user."""
        if notes.stamp_of(path) == before:
            if before:
                self._steady.add(path)
            return False
        self._changes[path] += 1
        always_changes = self._changes[path] > 1 and path not in self._steady
        return before is None or always_changes or inputs.file_input(path) in self._known

    def _take_library(self, path: str) -> None:
        if (path, "") not in self._taken:
            self._taken.add((path, ""))
            if not (
                names := inputs.library_inputs(path)
            ):  # copied there by hand, or installed without a record
                files = [f"{path}.py", *glob.glob(f"{glob.escape(path)}/**/*.py", recursive=True)]
                names = [inputs.file_input(file) for file in files if os.path.exists(file)]
            self._new.update((name, inputs.state_of(name)) for name in names)

    def _is_left_out(self, path: str) -> bool:
        if path.startswith(self._skipped) or any(part in path for part in _NOT_INPUTS):
            return True
        path = os.path.realpath(path)
        while path not in self._covered and path != os.sep:
            path = os.path.dirname(path)
        return path in self._covered


def _named_in_scripts(paths: Iterable[str], started: int | None) -> dict[str, list[int]]:
    """The files whose names stand in these scripts, and so on, unless a program just wrote them."""
    found: dict[str, list[int]] = {}
    pending = list(paths) if started else []
    while pending:
        script = pending.pop()
        for word in _script_words(script, str(notes.stamp_of(script))):
            for path in {os.path.abspath(word), os.path.join(os.path.dirname(script), word)}:
                stamp = notes.stamp_of(path := os.path.normpath(path))
                if stamp and stamp[1] < (started or 0) and path not in found:
                    found[path] = stamp
                    pending.append(path)
    return found


@lru_cache(maxsize=1000)
def _script_words(path: str, _stamp: str) -> set[str]:
    """What could be relative paths in a script. Python's are observed, so need no guessing."""
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) < MAX_SCRIPT and path[-3:] != ".py":
            text = Path(path).read_text(errors="replace")
            if text.startswith("#!") or path.lower().endswith(_SCRIPTS):
                return {word.lstrip("/") for word in re.findall(r"[\w./-]*\w", text)}
    return set()


def _is_temporary(written: str) -> bool:
    """Whether a file that a plug-in wrote is gone again, or has a name that `tempfile` made up."""
    is_made_up = re.match(rf"{re.escape(tempfile.gettempdir())}/tmp\w{{8}}", written)
    in_project = written.startswith(os.getcwd() + os.sep)
    return not os.path.exists(written) or bool(is_made_up and not in_project)
