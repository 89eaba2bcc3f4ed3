"""Users' metrics, each in a fork of the fitting process, where it can change no later fit."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, NamedTuple

import msgspec
import psutil
from msgspec import Struct

from tensorsweep.exits import exit_cause
from tensorsweep.problems.registry import resolve
from tensorsweep.sweep.execution.fitting import runner
from tensorsweep.sweep.execution.fitting.edits import EditCheck
from tensorsweep.sweep.execution.fitting.kept_fit import NotKept
from tensorsweep.sweep.execution.fitting.trial import Trial
from tensorsweep.sweep.execution.tasks import NeedsFit, Outcome, Setup
from tensorsweep.sweep.identity.observed.observer import Observed, Observer, unobserved
from tensorsweep.sweep.ledger.records import MetricScore, Run
from tensorsweep.sweep.planning.plan import RunOptions, Scorer


class Measurable(NamedTuple):
    place: int
    """Among the batch's results."""
    run: Run
    trial: Trial
    fits: Callable[[], list[Any]]


class _Answer(Struct, array_like=True):
    score: MetricScore | None = None
    missing: str = ""
    """What a kept fit lacked."""
    edited: str = ""
    observed: Observed | None = None


class Measurer:
    def __init__(self, setup: Setup, scratch: str, edits: EditCheck) -> None:
        self._setup, self._scratch, self._edits = setup, scratch, edits

    def measure(self, options: RunOptions, runs: list[Measurable], outcome: Outcome) -> bool:
        """Give the runs the scores that they lack. Return whether this process is spent."""
        # A process with threads cannot be forked. It runs the metrics itself, and is then replaced.
        with unobserved():
            can_fork = psutil.Process().num_threads() == 1
        for metric in options.metrics:
            waiting = [one for one in runs if metric.id not in (one.run.scores or {})]
            while waiting:
                answer_all = self._in_fork if can_fork else self._answers
                for answer in answer_all(
                    metric, waiting.copy(), options.timeout if can_fork else 0
                ):
                    one = waiting.pop(0)
                    outcome.observed += [answer.observed] if answer.observed else []
                    outcome.changed_metrics += [answer.edited] if answer.edited else []
                    if answer.missing:
                        outcome.results[one.place] = NeedsFit(answer.missing)
                    elif answer.score:
                        one.run.scores = (one.run.scores or {}) | {metric.id: answer.score}
        return not can_fork

    def _in_fork(
        self, metric: Scorer, runs: list[Measurable], timeout: float | None
    ) -> Iterator[_Answer]:
        """The answers, up to one that brings the fork down."""
        ours, theirs = Pipe(duplex=False)
        if (pid := os.fork()) == 0:
            try:
                for answer in self._answers(metric, runs, timeout):
                    theirs.send_bytes(msgspec.msgpack.encode(answer))
                os._exit(0)
            finally:
                os._exit(1)
        theirs.close()
        with ours:
            for _ in runs:
                try:
                    yield msgspec.msgpack.decode(ours.recv_bytes(), type=_Answer)
                except EOFError:
                    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
                    why = "it passed the timeout" if -status == signal.SIGALRM else None
                    yield _Answer(MetricScore(metric.name, None, why or exit_cause(status)))
                    return
        os.waitpid(pid, 0)

    def _answers(
        self, metric: Scorer, runs: list[Measurable], timeout: float | None
    ) -> Iterator[_Answer]:
        with unobserved():
            edited = self._edits.edited_file(metric.code)
        observer = Observer(self._scratch, self._setup.outputs)
        observer.follow(self._setup.codes[metric.code])
        with suppress(Exception, SystemExit):  # `runner.measure` reports it
            edited or resolve(metric.reference)
        for one in runs:
            if edited := edited or self._edits.saved_meanwhile():
                yield _Answer(edited=edited)
                continue
            signal.setitimer(signal.ITIMER_REAL, timeout or 0)
            try:
                score = runner.measure(metric, one.trial, one.fits)
            except NotKept as missing:
                yield _Answer(missing=str(missing))
                continue
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
            observed = observer.collect()
            score.inputs = observer.id
            yield _Answer(score, observed=observed if observed != Observed() else None)
        observer.close()
