"""Note in a spool file what this Python process opens, lists, imports and starts.

This folder is put on a plug-in's PYTHONPATH, so the Pythons that it starts, of any version from
3.8, take notes too. A note is a JSON line: its kind, a path, and the path's stamp at that moment.
"""

from __future__ import annotations

import functools
import json
import os
import pathlib
import shlex
import shutil
import stat
import sys
import threading
import time
from contextlib import suppress
from typing import Any

SPOOL_VARIABLE = "TENSORSWEEP_SPOOL"
READ, WRITTEN, NAMED, LISTED, LIBRARY, STARTED = "read written named listed library started".split()  # noqa: SIM905
UNHASHED = ("numpy", "scipy", "sklearn", "tensorly", "skimage", "numba")
"""Libraries whose versions are recorded with each run, and whose code is never hashed."""
_UNFOLLOWED = {*UNHASHED, "tensorsweep", "llvmlite", "pydantic", "pydantic_core"}
_HERE = os.path.dirname(os.path.abspath(__file__))
_PACKAGE = str(pathlib.Path(_HERE).parents[3]) + os.sep
_STANDARD = os.path.dirname(os.__file__) + os.sep
_NO_INPUTS = ("/proc/", "/sys/", _STANDARD, _PACKAGE, _HERE)
_SYSTEM = tuple(
    os.path.join(root, folder, "")
    for root, folders in (
        ("/", "etc bin sbin lib lib64 System"),
        ("/usr", "bin sbin lib lib64 libexec share"),
        (sys.base_prefix, "lib"),
    )
    for folder in folders.split()
)
"""These differ from machine to machine, and count only where a user's own code opens them."""
_WRITES = os.O_WRONLY | os.O_RDWR
_state = threading.local()
_noted: set[str] = set()
_wrapped: set[str] = set()


def library_of(path: str) -> tuple[str, str] | None:
    """The folder that a file is installed in, and the top-level name that it belongs to."""
    for marker in ("/site-packages/", "/dist-packages/"):
        folder, found, rest = path.rpartition(marker)
        if found:
            return folder + marker[:-1], rest.split("/")[0].split(".")[0]
    return None


def stamp_of(path: str) -> list[int] | None:
    """None if nothing is there, and empty for what is no ordinary file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    is_file = stat.S_ISREG(status.st_mode)
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns] if is_file else []


def pause(paused: bool) -> bool:
    """Stop or resume taking notes in this thread, and return what was so before."""
    before, _state.paused = getattr(_state, "paused", False), paused
    return before


def is_taking_notes() -> bool:
    return bool(_spool)


def note(kind: str, path: Any) -> None:
    if not isinstance(path, (str, bytes, os.PathLike)):
        return
    path = os.path.abspath(os.fsdecode(path))
    folder, name = os.path.split(path)
    if folder.endswith("__pycache__"):  # Python reads this in place of the source
        if kind != READ or not name.endswith(".pyc"):
            return
        path = os.path.join(os.path.dirname(folder), name.split(".")[0] + ".py")
    library = library_of(path)
    if ".dist-info" in path or ".egg-info" in path:  # a search for entry points reads them all
        return
    if library:
        if kind in (READ, NAMED) and library[1] not in {*_UNFOLLOWED, ""}:
            line = json.dumps([LIBRARY, "/".join(library), None])
            if line not in _noted and (kind != READ or _is_users_call()):
                _write(line)
    elif not path.startswith(_NO_INPUTS) and folder not in ("/dev", "/dev/fd"):
        is_system = path.startswith(_SYSTEM) and not path.startswith(_project)
        if is_system and not (kind == READ and _is_users_call(directly=True)):
            return
        line = json.dumps([kind, path, stamp_of(path) if kind in (READ, NAMED) else None])
        if kind == NAMED or line not in _noted:
            _write(line)


def _write(line: str) -> None:
    _noted.add(line)
    descriptor = os.open(_spool, os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, line.encode() + b"\n")
    finally:
        os.close(descriptor)


def _callers() -> Any:
    frame: Any = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith(_HERE):
            yield frame.f_code
        frame = frame.f_back


def _is_users_call(directly: bool = False) -> bool:
    """Whether a user's code makes this call, itself or through libraries that are followed."""
    through_library = False
    for code in _callers():
        file, library = code.co_filename, library_of(code.co_filename)
        if code.co_name == "_load_untimed" or (not library and file.startswith(("<f", _STANDARD))):
            continue
        if file.startswith(_PACKAGE):  # the plug-in itself may be an installed library
            return through_library
        if not library or library[1] in _UNFOLLOWED or directly:
            return not library
        through_library = True
    return through_library


def _on_open(path: Any, _mode: Any, flags: int) -> None:
    if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        note(READ, path)
    if flags & _WRITES:
        note(WRITTEN, path)


def _on_listing(folder: Any) -> None:
    if isinstance(folder, int):
        return
    for code in _callers():
        file = code.co_filename
        if "importlib" in file:
            return
        if not file.startswith(("<f", _STANDARD)) or library_of(file):
            break
        if "glob" in code.co_name or "rmtree" in code.co_name:
            return
    import glob

    note(LISTED, os.path.join(glob.escape(os.fsdecode(folder or ".")), "*"))


def _on_command(program: Any, words: Any, folder: Any = None) -> None:
    _write(json.dumps([STARTED, "", [time.time_ns()]]))
    words = [words] if isinstance(words, (str, bytes, os.PathLike)) else words
    words = [os.fsdecode(word) for word in (program or "", *words)]
    for word in list(words):  # a shell's command line is one word
        with suppress(ValueError):
            lexer = shlex.shlex(word * (" " in word), posix=True, punctuation_chars=True)
            lexer.whitespace_split = True
            words += lexer
    for before, word in zip(["", *words], words):  # noqa: B905
        is_program = before in ("", "-c", words[0], "&&", ";", "|") and "/" not in word
        found = is_program and shutil.which(word)
        for name in {word, word.rpartition("=")[2], found or word} - {""}:
            path = os.path.join(os.fsdecode(folder or ""), name)
            if not os.path.basename(path).startswith("python") or path.endswith(".py"):
                note(WRITTEN if before in (">", ">>") else NAMED, path)


_HANDLERS: dict[str, Any] = {
    "open": _on_open,
    "import": lambda _name, extension, *_: note(READ, extension),
    "ctypes.dlopen": lambda name: "/" in str(name) and note(READ, name),  # type: ignore[func-returns-value]
    "sqlite3.connect": lambda path: note(NAMED, path),
    "os.rename": lambda _, target, *__: note(WRITTEN, target),
    "os.remove": lambda path, _: note(WRITTEN, path),
    "os.mkdir": lambda path, *_: stamp_of(path) is None and note(WRITTEN, path),  # type: ignore[func-returns-value]
    "os.listdir": _on_listing,
    "os.scandir": _on_listing,
    "glob.glob": lambda pattern, _: note(LISTED, pattern),
    "pathlib.Path.glob": lambda folder, pattern: note(LISTED, folder / pattern),
    "pathlib.Path.rglob": lambda folder, pattern: note(LISTED, folder / "**" / pattern),
    "subprocess.Popen": lambda program, words, folder, _: _on_command(program, words, folder),
    "os.system": lambda line: _on_command("", line),
    "os.posix_spawn": lambda program, words, _: _on_command(program, words),
    "os.exec": lambda program, words, _: _on_command(program, words),
}


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _HANDLERS:
        _quietly(_HANDLERS[event], *arguments)


def _quietly(handler: Any, *arguments: Any) -> None:
    """Take notes without noting that, and without disturbing the call that is being noted."""
    if not pause(True):
        try:
            # The call itself will refuse odd arguments, and a process may outlive the spool.
            with suppress(TypeError, ValueError, FileNotFoundError):
                handler(*arguments)
                _wrap_hdf5()
        finally:
            pause(False)


def _wrap(owner: Any, name: str, handler: Any) -> None:
    function = getattr(owner, name)

    @functools.wraps(function)
    def noting(*arguments: Any, **options: Any) -> Any:
        _quietly(lambda: handler(*arguments, **options))
        return function(*arguments, **options)

    setattr(owner, name, noting)


def _on_existence_test(path: Any, **_: Any) -> None:
    file = next(_callers()).co_filename
    if not file.startswith(("<", _STANDARD, _PACKAGE)) and not library_of(file):
        note(READ, path)


def _on_hdf5(_file: Any, name: Any, mode: str = "r", *_: Any, **__: Any) -> None:
    _on_open(name, mode, {"r": 0, "r+": os.O_RDWR, "a": os.O_RDWR}.get(mode, os.O_WRONLY))


def _wrap_hdf5() -> None:
    """The HDF5 library opens files in C, where Python's audit events do not reach."""
    if "h5py" not in _wrapped and hasattr(sys.modules.get("h5py._hl.files"), "File"):
        _wrapped.add("h5py")
        _wrap(sys.modules["h5py._hl.files"].File, "__init__", _on_hdf5)


def take_notes(spool: str) -> None:
    """From now on, here and in the Pythons that this process starts."""
    global _spool, _project
    _project = os.path.join(os.getcwd(), "")
    _spool = os.environ[SPOOL_VARIABLE] = spool
    _noted.clear()
    if _HERE not in (folders := os.environ.get("PYTHONPATH", "").split(os.pathsep)):
        os.environ["PYTHONPATH"] = os.pathsep.join([_HERE, *filter(None, folders)])
    if "audit" not in _wrapped:
        _wrapped.add("audit")
        sys.addaudithook(_audit)
        _wrap_hdf5()
        for owner, names in (
            (os.path, ("exists", "isfile")),
            (pathlib.Path, ("exists", "is_file")),
        ):
            for name in names:
                _wrap(owner, name, _on_existence_test)


_spool = _project = ""
if __name__ == "sitecustomize":
    sys.path[:] = [folder for folder in sys.path if folder != _HERE]
    _ours = sys.modules.pop(__name__)
    with suppress(ImportError):
        import sitecustomize  # noqa: F401 (the one that this file has hidden)
    sys.modules.setdefault(__name__, _ours)
    if os.path.exists(os.environ.get(SPOOL_VARIABLE, "")):
        take_notes(os.environ[SPOOL_VARIABLE])
        note(READ, sys.argv[0] if getattr(sys, "argv", ["-"])[0].endswith(".py") else None)
