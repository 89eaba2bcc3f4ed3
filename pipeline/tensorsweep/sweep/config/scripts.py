"""Find a script's interpreter, and ask it what the script takes and needs."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tensorsweep.errors import InputError
from tensorsweep.sweep.adapters import m_files
from tensorsweep.sweep.adapters.adapter import CONVENTIONS, MATLAB, OCTAVE, Adapter, ForeignError, R
from tensorsweep.sweep.adapters.interpreter import Interpreter, load_options
from tensorsweep.sweep.config.values import canonical

_PROGRAMS = {R: ("Rscript",), OCTAVE: ("octave-cli", "octave", "matlab")}
UNKNOWN_DEFAULT = "(the script's)"


def find_program(written: Any, language: str, folder: Path) -> str:
    """A bare name stays one, for each machine to look up. A link stays one: it makes a venv."""
    for name in map(str, [written] if written else _PROGRAMS[language]):
        path = os.path.abspath(folder / os.path.expanduser(name)) if os.sep in name else name
        if shutil.which(path):
            return path
    if written:
        hint = (
            "paths are relative to the config file" if os.sep in name else "it is not on the PATH"
        )
        raise InputError(f"{path} is no program that can be run; {hint}")
    raise InputError(
        f"{language} is needed, but {_PROGRAMS[language][0]} is not on the PATH; "
        "install it, or give its path as `interpreter`"
    )


def describe(reference: str, adapter: Adapter, configured: tuple[str, ...]) -> dict[str, Any]:
    """Its `parameters` with their `defaults` and `types`, if it is `open`, and its `packages`."""
    about = _load(reference, adapter, configured)
    if adapter.language in (OCTAVE, MATLAB):
        script = Path(reference.rpartition(":")[0])
        return about | _describe_m_file(script, adapter.problem, int(about["n_inputs"]))
    defaults, types = about["defaults"] or {}, about["types"] or {}
    # To R, 10 is a double too.
    return about | {
        "defaults": canonical(defaults) if adapter.language == R else defaults,
        "types": types,
    }


def _load(reference: str, adapter: Adapter, configured: tuple[str, ...]) -> dict[str, Any]:
    shown = os.path.basename(reference)
    with tempfile.TemporaryFile() as output:
        interpreter = None
        try:
            interpreter = Interpreter(reference, adapter, output)
            about = interpreter.load(**load_options(adapter, configured))
            for place in about["places"]:  # a launch plans again once a file looked at here changes
                os.path.exists(place)
            return about
        except ForeignError as error:
            output.seek(0)
            printed = output.read().decode(errors="replace").strip().splitlines()
            cause, _, rest = str(error).partition("; the log has")
            said = f": {printed[-1]}" if rest and printed else ""
            lines = [
                line for line in cause.splitlines() if not line.startswith("  in ") or "(" in line
            ]
            raise InputError(
                f"cannot load {shown}: {' '.join(map(str.strip, lines))}{said}"
            ) from None
        finally:
            if interpreter:
                interpreter.close()


def _describe_m_file(script: Path, problem: str, n_inputs: int) -> dict[str, Any]:
    """Its last argument is a struct of the parameters, unless the data fill them all."""
    n_data = max(n_inputs - 1, 0)
    if problem:
        wanted = len(CONVENTIONS[problem].data)
        n_data = 2 if problem == "dictionary" and n_inputs == 3 else wanted
        if n_inputs >= 0 and n_inputs not in (n_data, n_data + 1):
            expected = ", ".join([*CONVENTIONS[problem].data, "parameters"])
            raise InputError(f"{script.name} must take ({expected}), not {n_inputs} arguments")
    names, is_open = m_files.parameters(script, n_data)
    if is_open and problem == "dictionary":
        names = list(dict.fromkeys([*names, "n_atoms"]))
    names = [name for name in names if name != "rng"]
    return {
        "parameters": [*("X", "y", *(f"data{k}" for k in range(n_data)))[:n_data], *names],
        "defaults": dict.fromkeys(names, UNKNOWN_DEFAULT),
        "types": {},
        "open": is_open,
    }
