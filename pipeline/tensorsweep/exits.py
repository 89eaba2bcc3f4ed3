"""How a command ends on an error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tensorsweep.errors import InfeasibleError, InputError, SweepError


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End with the message alone, for the errors that a user can put right."""
    try:
        yield
    except (InputError, InfeasibleError, SweepError, OSError) as error:
        if not isinstance(error, BrokenPipeError):
            print(f"Error: {error}", file=sys.stderr)
        raise SystemExit(2 if isinstance(error, InputError) else 1) from None
