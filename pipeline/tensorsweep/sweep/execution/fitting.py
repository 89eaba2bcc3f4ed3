"""Compute one run. This module is part of every run's fingerprint, so it holds nothing else."""

import math
import random
import warnings
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from tensorsweep.errors import DivergedError, InfeasibleError
from tensorsweep.problems.api import Context, Instance, Protocol
from tensorsweep.sweep.execution.sharing import read_only


@dataclass
class Trial:
    """One instance, to which any number of solvers are fitted."""

    protocol: Protocol
    instance: Instance
    context: Context
    folds: int
    private: bool = False
    """Whether each fit gets writable copies of the arrays, instead of read-only views."""
    seed: int = field(init=False)

    def __post_init__(self) -> None:
        self.instance = read_only(self.instance)
        self.seed = int(self.context.rng("solver").integers(2**31))

    def fit(
        self,
        solver: type,
        parameters: Mapping[str, Any],
        tune: Mapping[str, list[Any]],
        seeded: bool,
    ) -> tuple[list[Any], list[dict[str, Any]]]:
        """A fit and its chosen parameters for each training set."""
        _seed_globals(self.seed)
        fixed = {**parameters, "random_state": self.seed} if seeded else parameters
        fits, choices = [], []
        for train in self.instance.train if self.instance.pooled else [self.instance.train]:
            best = {}
            if tune:
                with warnings.catch_warnings(action="ignore"):  # of candidates that may be rejected
                    best = self._choose(solver, fixed, tune, train)
            fits.append(self._fit_one(solver, {**fixed, **best}, train))
            own = getattr(fits[-1], "chosen_", None)
            choices.append({**best, **own} if isinstance(own, Mapping) else best)
        return fits, choices

    def score(
        self, fits: list[Any], extra: Mapping[str, Callable[[Any, Instance], float]]
    ) -> tuple[dict[str, float], Callable[[], Mapping[str, np.ndarray]]]:
        """The metrics, and a function that gives the arrays worth keeping."""
        fitted = fits if self.instance.pooled else fits[0]
        instance = deepcopy(self.instance) if self.private else self.instance
        score = self.protocol.score(fitted, instance)
        metrics = {name: float(value) for name, value in score.metrics.items()}
        metrics |= {name: float(metric(fitted, instance)) for name, metric in extra.items()}
        for name, value in metrics.items():
            allowed = value == math.inf and name in self.protocol.may_be_infinite
            if not (math.isfinite(value) or allowed):
                raise DivergedError(f"{name} is {value}")
        return metrics, score.estimate

    def _lend(self, data: Any) -> Any:
        return deepcopy(data) if self.private else read_only(data)

    def _fit_one(self, solver: type, parameters: Mapping[str, Any], train: Any) -> Any:
        return self.protocol.fit(_build(solver, parameters), self._lend(train))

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
                    losses[index] += self.protocol.loss(fitted, self._lend(held_out))
                except (InfeasibleError, DivergedError) as error:
                    losses[index], failure = math.inf, error
        if not np.isfinite(losses).any():
            raise failure
        return candidates[int(np.argmin(np.where(np.isfinite(losses), losses, math.inf)))]


def _build(solver: type, parameters: Mapping[str, Any]) -> Any:
    """A new solver, with lists of its own: one run must not be able to change the next."""
    return solver(
        **{k: deepcopy(v) if isinstance(v, list | dict) else v for k, v in parameters.items()}
    )


def _seed_globals(seed: int) -> None:
    """Make a plug-in that uses the global generators repeatable too."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
