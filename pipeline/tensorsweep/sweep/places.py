"""Where a sweep keeps things, from the working directory."""

from pathlib import Path

RESULTS = Path("results")
LEDGER = RESULTS / "ledger"
FITS = RESULTS / "fits.sqlite"
STATE = RESULTS / ".state"
"""What the workflow keeps between steps. All of it can be made again."""
LAUNCH_LOCK = STATE / "lock"
REPORTS = Path("reports")
LOGS = Path("logs")
