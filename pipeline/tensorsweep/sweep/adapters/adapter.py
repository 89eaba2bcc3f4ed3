"""How to call a plug-in that is no ordinary solver class. The plan carries this to workers."""

from typing import NamedTuple

from msgspec import Struct

PYTHON, R, OCTAVE, MATLAB, COMMAND = "Python", "R", "Octave", "MATLAB", "command"
SEEDS = ("rng", "seed", "random_state")
"""A function gets its replicate's generator or seed through any of these parameters."""
OPEN_SETTINGS = ("n_atoms", "max_residual")
"""What a problem may fill in on a dictionary learner that has left it at None."""


class Convention(NamedTuple):
    """What a problem hands a function, and what it needs back."""

    data: tuple[str, ...]
    result: str
    """The key that a bare array stands for."""
    has_samples: bool = False
    """Whether the first argument holds samples along its first mode."""


CONVENTIONS = {
    "function": Convention((), "value"),
    "regression": Convention(("X", "y"), "coef", True),
    "classification": Convention(("X", "y"), "coef", True),
    "phase_retrieval": Convention(("A", "y"), "signal"),
    "dictionary": Convention(("X",), "components", True),
    "denoising": Convention(("noisy", "sigma"), "image", True),
}


class Adapter(Struct, frozen=True):
    problem: str
    """A key of `CONVENTIONS`, or "" for a user's own."""
    form: str
    """One of the forms in `servers.python_objects`."""
    language: str = ""
    """Empty for Python in the fitting process itself."""
    program: tuple[str, ...] = ()
    """The interpreter, or the whole command."""
    folder: str = ""
    """The config's."""
    script_hash: str = ""
    n_data: int = 0
    """How many arguments come before its parameters."""
    takes: tuple[str, ...] = ()
    """Those of `SEEDS` and `OPEN_SETTINGS` that it has."""
    denoises: bool = False
    classifies: bool = False
    """Whether it takes class codes, rather than targets of ±1."""

    @property
    def order(self) -> str:
        """In which its language flattens an array."""
        return "C" if self.language in ("", PYTHON) else "F"


class ForeignError(Exception):
    """An error outside this process. Its text is complete, with the traceback that it had there."""


class ForeignCrashError(ForeignError):
    """An interpreter or a program has ended without an answer."""
