"""Fit a solver. This module is part of every fit's fingerprint, so it holds nothing else."""

import math
import random
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import Any

import numpy as np

from tensorsweep.data.mapped import in_mapping
from tensorsweep.errors import DivergedError, InfeasibleError
from tensorsweep.problems.api import Context, Instance, Protocol, split_options
from tensorsweep.sweep.execution.fitting.sharing import private, read_only
from tensorsweep.sweep.execution.fitting.stopwatch import untimed

_END = object()


@dataclass
class Trial:
    """One instance, to which any number of solvers are fitted."""

    protocol: Protocol
    instance: Instance
    context: Context
    folds: int
    private: bool = False
    """Whether each fit gets writable copies of the arrays, instead of read-only views."""
    is_large: bool = True
    sketch: Any = None
    """Of the instance, for the records of its runs."""
    seed: int = field(init=False)

    def __post_init__(self) -> None:
        if self.is_large or not self.private:
            self.instance = read_only(self.instance, in_mapping if self.private else np.asanyarray)
        self.seed = solver_seed(self.context.seed, self.context.replicate)

    def fit(
        self,
        solver: type,
        parameters: Mapping[str, Any],
        tune: Mapping[str, list[Any]],
        seeded: bool,
    ) -> tuple[list[Any], list[dict[str, Any]]]:
        """A fit and its chosen parameters for each training set."""
        seed_globals(self.seed)
        fixed = {**parameters, "random_state": self.seed} if seeded else parameters
        fits, choices = [], []
        sets = self.instance.training_sets()
        while (train := self._take(sets)) is not _END:
            best = {}
            if tune:
                with warnings.catch_warnings(action="ignore"):  # of candidates that may be rejected
                    best = self._choose(solver, fixed, tune, train)
            fits.append(self._fit_one(solver, {**fixed, **best}, train))
            own = getattr(fits[-1], "chosen_", None)
            choices.append({**best, **own} if isinstance(own, Mapping) else best)
            del train  # before the next is copied
        return fits, choices

    def _take(self, sets: Iterator[Any]) -> Any:
        """Copying samples is no part of a solver's time."""
        with untimed if self.is_large else nullcontext():
            return next(sets, _END)

    def lend(self, data: Any) -> Any:
        if not self.private:
            return read_only(data, np.asanyarray)
        if not self.is_large:  # stopping the clock would take longer
            return private(data)
        with untimed:
            return private(data)

    def _fit_one(self, solver: type, parameters: Mapping[str, Any], train: Any) -> Any:
        own, options = split_options(solver, parameters, self.protocol.solver_options)
        train = self.protocol.configure(train, options) if options else train
        return self.protocol.fit(_build(solver, own), self.lend(train))

    def _choose(
        self, solver: type, fixed: Mapping[str, Any], tune: Mapping[str, list[Any]], train: Any
    ) -> dict[str, Any]:
        """The candidate with the least validation loss. All of them see the same folds."""
        candidates = [dict(zip(tune, values, strict=True)) for values in product(*tune.values())]
        losses = np.zeros(len(candidates))
        failure: Exception = DivergedError("no candidate has a finite validation loss")
        for part, held_out in self.protocol.folds(
            train, self.folds, self.context.rng("validation")
        ):
            for index in np.flatnonzero(np.isfinite(losses)):
                try:
                    fitted = self._fit_one(solver, {**fixed, **candidates[index]}, part)
                    losses[index] += self.protocol.loss(fitted, self.lend(held_out))
                except (InfeasibleError, DivergedError) as error:
                    losses[index], failure = math.inf, error
        if not np.isfinite(losses).any():
            raise failure
        return candidates[int(np.argmin(np.where(np.isfinite(losses), losses, math.inf)))]


def solver_seed(seed: int, replicate: int) -> int:
    """A seed that fits a C integer. An odd stride gives every replicate a different one."""
    start, stride = _start_and_stride(seed)
    return (start + replicate * (stride | 1)) % 2**31


@cache
def _start_and_stride(seed: int) -> list[int]:
    return Context(seed).rng("solver").integers(2**31, size=2).tolist()


def _build(solver: type, parameters: Mapping[str, Any]) -> Any:
    """A new solver, with lists of its own: one run must not be able to change the next."""
    return solver(
        **{k: deepcopy(v) if isinstance(v, list | dict) else v for k, v in parameters.items()}
    )


def seed_globals(seed: int, *more: int) -> None:
    """Make a plug-in that uses the global generators repeatable too."""
    words = [*divmod(seed, 2**32), *more]
    random.seed(str(words) if more else seed)
    np.random.seed(words if more else seed)  # noqa: NPY002
