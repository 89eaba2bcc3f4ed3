"""How a run ended."""

from enum import StrEnum


class Status(StrEnum):
    OK = "ok"
    NOT_CONVERGED = "not_converged"
    DIVERGED = "diverged"
    INFEASIBLE = "infeasible"
    TIMEOUT = "timeout"
    ERROR = "error"
    CRASHED = "crashed"
    PENDING = "pending"
    NOT_NEEDED = "not_needed"
    """A replicate beyond those that its grid point needed to reach the `precision`."""
    EXCLUDED = "excluded"
    """A cell at which the experiment's `where` is false."""


UNASKED = (Status.NOT_NEEDED, Status.EXCLUDED)
"""Cells that are no runs."""
SCORED = (Status.OK, Status.NOT_CONVERGED)
"""Runs that have metrics."""
FAILED = (Status.DIVERGED, Status.TIMEOUT, Status.ERROR, Status.CRASHED)
"""Runs that were tried and have none. Summaries count them as worse than any scored run."""
RETRIED = (Status.ERROR, Status.CRASHED)
"""Runs that make the command exit non-zero, and that the next sweep tries again."""
