"""How a command ends on an error."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorsweep.errors import InfeasibleError, InputError, SweepError

INTERRUPTED = 130
"""The shell's exit status for Ctrl-C."""
STOPPED = "Stopped; finished runs are kept, and the same command resumes."


@contextmanager
def exit_on_error(copy: Path | None = None) -> Iterator[None]:
    """End with the message alone, for the errors that a user can put right. Keep a `copy`."""
    try:
        yield
    except (InputError, InfeasibleError, SweepError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f"Error: {error}", file=sys.stderr)
        if copy:
            with suppress(OSError):
                copy.write_text(f"Error: {error}")
        raise SystemExit(2 if isinstance(error, InputError) else 1) from None


def exit_cause(status: int) -> str:
    if status >= 0:
        return f"the process exited with status {status}"
    hint = ", probably for lack of memory" if -status == signal.SIGKILL else ""
    return f"the process was ended by {signal.Signals(-status).name}{hint}"
