"""A live bar on a terminal, and plain lines anywhere else."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bar
from rich.table import Column

PLAIN_SECONDS = 10.0


class Progress:
    """Tells the user how a sweep goes, and keeps the same lines in a log."""

    def __init__(self, log: Path) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self._log = log
        self._console = Console(file=sys.stderr, markup=False, highlight=False, emoji=False)
        self._bar: Bar | None = None
        self._next_line = time.monotonic() + PLAIN_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            with suppress(OSError):  # the terminal may have gone
                self._bar.stop()

    def say(self, line: str, show: bool = True) -> None:
        with (
            suppress(OSError),
            self._log.open("a") as file,
        ):  # a full disk is the ledger's to report
            print(time.strftime("%Y-%m-%d %H:%M:%S"), line, file=file)
        if show:
            with suppress(OSError):
                self._console.print(line, soft_wrap=True)

    def update(self, done: int, total: int, detail: str) -> None:
        line, live = f"{done:,}/{total:,} runs, {detail}", self._console.is_terminal
        if live and self._bar is None:
            words = TextColumn("{task.description}", markup=False, table_column=Column())
            self._bar = Bar(BarColumn(20), words, console=self._console, transient=True)
            self._bar.add_task(line)
            self._bar.start()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total, description=line)
        if time.monotonic() > self._next_line:
            self._next_line = time.monotonic() + PLAIN_SECONDS
            self.say(line, show=not live)
