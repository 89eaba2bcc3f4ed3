"""Run the workflow's steps again on every save, with the libraries kept loaded."""

import select
import signal
import sys
import time
from pathlib import Path

from tensorsweep.sweep.places import LOGS, REPORTS, RESULTS
from tensorsweep.warm.parent import package_stamps
from tensorsweep.workflow import touched
from tensorsweep.workflow.launch import Launch, hold_lock, prepare, start_parent, state_folder
from tensorsweep.workflow.steps import fork_step

POLL_SECONDS = 0.05
POLL_SHARE = 0.1
"""With very many files, looking at them takes no more than this share of the time."""


class Watcher:
    def __init__(self, config: Path, quick: bool, cores: int) -> None:
        self._config, self._quick, self._cores = config, quick, cores
        self._state = state_folder(config, quick)
        self._package, self._parent = package_stamps(), start_parent(config, quick)
        self._watched: touched.States = {}

    def run(self) -> None:
        """Until Ctrl-C."""
        hold_lock()
        self._state.mkdir(exist_ok=True)
        (LOGS / "datasets").mkdir(parents=True, exist_ok=True)
        while True:
            began = time.monotonic()
            outcome = self._build()
            if not self._saved_code():
                print(f"{outcome} ({time.monotonic() - began:.1f} s). Watching.", file=sys.stderr)
                self._wait_for_a_change()

    def _build(self) -> str:
        if (
            package := package_stamps()
        ) != self._package or self._parent.process.poll() is not None:
            self._parent.close()
            self._package, self._parent = package, start_parent(self._config, self._quick)
        if not self._plan():
            return "Not run"
        launch = Launch.read(self._state)
        for notice in launch.notices:
            print(notice, file=sys.stderr)
        steps = [("dataset", marker) for marker in launch.datasets]
        steps += [("sweep", launch.swept), ("aggregate", launch.aggregated)]
        is_due = False
        for step, marker in [*steps, ("report", launch.reported)]:
            is_due = (is_due and step != "dataset") or not Path(marker).exists()
            if is_due and not self._step(step, marker):
                return "Stopped"
        if failures := Path(launch.swept).read_text():
            print(failures, file=sys.stderr)
        return f"Reports: {REPORTS / 'index.html'}"

    def _plan(self, quiet: bool = False) -> bool:
        is_planned = not prepare(self._config, self._quick, quiet=quiet, live=True)
        ours = tuple(f"{folder.absolute()}/" for folder in (RESULTS, REPORTS, LOGS))
        every = touched.load(self._state)[0].items()
        states = {k: v for k, v in every if not f"{k.partition(' ')[2]}/".startswith(ours)}
        # A plan that fails has not looked at everything.
        earlier = {} if is_planned else {name: touched.state_of(name) for name in self._watched}
        self._watched = earlier | states
        return is_planned

    def _step(self, step: str, marker: str) -> bool:
        """A save stops a sweep, whose finished runs are kept."""
        name = "datasets/watch" if step == "dataset" else step
        words = [step, marker, "--cores", str(self._cores), "--log", f"{LOGS / name}.log", "--live"]
        fork = fork_step(self._parent.address, words)
        is_over = False
        try:
            while not is_over and not (step == "sweep" and self._saved_code()):
                is_over = bool(select.select([fork.connection], [], [], 5 * POLL_SECONDS)[0])
        finally:
            if not is_over:
                fork.signal(signal.SIGTERM)
            status = fork.wait()
        return status == 0

    def _code(self) -> touched.States:
        return {k: v for k, v in self._watched.items() if k.endswith((".py", self._config.name))}

    def _saved_code(self) -> bool:
        return bool(touched.changed(self._code()))

    def _wait_for_a_change(self) -> None:
        # The runs have shown what else they read, and may have written some of it.
        code = self._code()
        self._plan(quiet=True)
        self._watched |= code
        while True:
            began = time.monotonic()
            if touched.changed(self._watched):
                time.sleep(POLL_SECONDS)  # an editor may save in several steps
                return
            time.sleep(max(POLL_SECONDS, (time.monotonic() - began) / POLL_SHARE))
