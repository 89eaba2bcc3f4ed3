"""Running SLURM's commands, and telling from a failure whether to try again."""

import os
import re
import subprocess
import time
from collections.abc import Sequence

from tensorsweep.errors import SweepError

COMMAND_SECONDS = 180.0
"""sbatch itself retries a full queue for two minutes."""
FIRST_RETRY_SECONDS = 2.0
LAST_RETRY_SECONDS = 120.0
_UNAVAILABLE = re.compile(
    r"timed out|unable to contact|temporarily|queue full|zero bytes|connection|transport endpoint"
    r"|standby|try again|talking to database|send failure|receive failure",
    re.IGNORECASE,
)
_NOT_INHERITED = (
    # Inside a job, these would pass its allocation on to the jobs that it submits.
    "SLURM_MEM",
    "SLURM_CPU",
    # A user's default filters would hide our jobs from us.
    "SQUEUE_",
    "SCANCEL_",
    "SINFO_",
)


class CommandError(Exception):
    """A command failed. The message is SLURM's."""

    @property
    def unanswered(self) -> bool:
        """The controller was busy or away. It may have done what was asked even so."""
        return bool(_UNAVAILABLE.search(str(self)))

    @property
    def capped(self) -> bool:
        """The site allows no more jobs for now. A limit on each job's size has the same text."""
        return bool(re.search(r"submit\w* ?limit", str(self), re.I)) and "PerJob" not in str(self)


def environment() -> dict[str, str]:
    return {key: value for key, value in os.environ.items() if not key.startswith(_NOT_INHERITED)}


def call(*command: str, script: str = "", pass_fds: Sequence[int] = ()) -> str:
    """The command's output. Ctrl-C does not reach it, so a submission is never cut in half."""
    try:
        done = subprocess.run(
            command,
            input=script,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=COMMAND_SECONDS,
            env=environment(),
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise CommandError(f"{command[0]} timed out") from None
    except OSError as error:
        raise CommandError(f"{command[0]}: {error.strerror}") from None
    if done.returncode:
        raise CommandError(" ".join(done.stderr.replace(f"{command[0]}: error:", "").split()))
    return done.stdout


class Refusals:
    """The refusals of sbatch since it last took a job: when to try again, and when to give up."""

    def __init__(self, advice: str) -> None:
        self._advice = advice
        self.clear()

    def clear(self) -> None:
        self.last: CommandError | None = None
        self._retry_at = 0.0
        self._delay = FIRST_RETRY_SECONDS
        self._capped_alone = False

    @property
    def may_retry(self) -> bool:
        return time.monotonic() >= self._retry_at

    @property
    def status(self) -> str:
        if self.last is None:
            return ""
        if self.last.capped:
            return "at the site's limit on submitted jobs"
        return f"SLURM takes no job ({self.last})"

    def add(self, error: CommandError, has_jobs: bool) -> None:
        """Raise if waiting cannot help. While some of our jobs are alive, the work goes on."""
        self.last, self._retry_at = error, time.monotonic() + self._delay
        self._delay = min(2 * self._delay, LAST_RETRY_SECONDS)
        if has_jobs or error.unanswered:
            self._capped_alone = False
        elif not error.capped:
            raise SweepError(f"SLURM refused a job ({error}); {self._advice}")
        elif "GrpSubmit" not in str(error):  # which colleagues' jobs count towards
            # Look twice, since the job that was in the way may have ended just now.
            was_alone, self._capped_alone = self._capped_alone, not _user_has_other_jobs()
            if was_alone and self._capped_alone:
                hint = "without the profile, and with cluster.kind: slurm, the driver needs no job"
                raise SweepError(
                    f"SLURM refused a job ({error}), and you have no other that could make room; "
                    f"{hint if 'SLURM_JOB_ID' in os.environ else self._advice}"
                )


def _user_has_other_jobs() -> bool:
    try:
        jobs = call("squeue", "--noheader", "--all", f"--user={os.getuid()}", "--format=%i")
    except CommandError:
        return True
    return bool(set(jobs.split()) - {os.environ.get("SLURM_JOB_ID")})
