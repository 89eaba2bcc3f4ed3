"""What a problem computes with: data sources, instances and the fitting protocol."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import signature
from pathlib import Path
from typing import Any, Literal, get_args
from zlib import crc32

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from pydantic import BaseModel, ConfigDict

from tensorsweep.errors import InputError

Stream = Literal["truth", "design", "noise", "split", "solver", "test", "validation"]
_STREAMS = get_args(Stream)
Arrays = Mapping[str, np.ndarray]


class Context:
    """The random streams of one replicate, and the way to arrays that the dataset store keeps.

    This base class computes everything afresh; a sweep's subclass reads the store first. Only
    calls of a module-level function, with plain values or `DataFile`s as arguments, are stored,
    and the function must depend on nothing else. What comes back may be shared and read-only.
    """

    def __init__(self, seed: int = 0, replicate: int = 0) -> None:
        self.seed, self.replicate = seed, replicate

    def rng(self, stream: Stream) -> np.random.Generator:
        """A fresh generator at the start of `stream`: the same at every grid point."""
        key = (self.replicate, _STREAMS.index(stream))
        return Generator(PCG64(SeedSequence(self.seed, spawn_key=key)))

    def draw(
        self, stream: Stream, make: Callable[..., np.ndarray], *args: Any, nbytes: int = 0
    ) -> np.ndarray:
        """`make(rng, *args)`. Give `nbytes` for a large draw, and make those draws last."""
        return make(self.rng(stream), *args)

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        """`read(*args)`: real arrays (numeric or of `str`), the same for every replicate."""
        return read(*args)


@dataclass(frozen=True)
class Layout:
    """What planning needs to know of an instance without drawing it."""

    shape: tuple[int, ...]
    """What a solver's `check_shape` is given: one sample's shape, or the whole signal's."""
    nbytes: int = 0
    """Peak memory to build the instance and fit a built-in solver to it."""
    notes: tuple[str, ...] = ()
    """What the user should hear about the data: masked entries, subjects left out, credit."""
    sampling: Literal["draws", "splits", "folds", "fixed"] | None = None
    """What a replicate is: new data, a split of one dataset, its k folds, or the same again.
    If a user's source does not say, its replicates' samples are compared to find out."""
    test_ratio: float = 0.0
    """Test samples for each of the others. Intervals allow for the overlap that it implies."""


class Uncopied:
    """Training data that each fit copies for itself, so that it is not held during scoring."""

    def copied(self) -> Any:
        raise NotImplementedError


@dataclass(frozen=True)
class Instance:
    """One draw of a problem. Solvers are only ever fitted to `train`."""

    train: Any
    truth: Any = None
    """Whatever scoring alone may see: the true signal, the test set."""
    pooled: bool = False
    """If true, `train` is a re-iterable of training sets, and `score` gets the list of fits."""

    def training_sets(self) -> Iterator[Any]:
        if self.pooled:
            yield from self.train
        else:
            yield self.train.copied() if isinstance(self.train, Uncopied) else self.train

    def folds(self) -> Iterator["Instance"]:
        """An instance for each training set. A truth with `fold(k)` has a part for each."""
        for k, train in enumerate(self.train if self.pooled else [self.train]):
            divided = self.pooled and hasattr(self.truth, "fold")
            yield Instance(train, self.truth.fold(k) if divided else self.truth)


@dataclass(frozen=True)
class Score:
    """What a run is judged by. A metric that does not apply is left out, or None.

    If the first metric is not finite, the run has diverged. A NaN in another costs only that one.
    """

    metrics: Mapping[str, float | None]
    estimate: Callable[[], Arrays] = field(default=dict)
    """The estimate and whatever its pictures need. Called only for the runs that are kept."""
    predictions: Sequence[Arrays] = ()
    """Each fit's outputs on its test samples, by `prediction_key`. They are kept with the fit."""
    parts: Mapping[str, list[float]] = field(default_factory=dict)
    """For `folds` and `fixed` sampling: how each fold or block of test samples moves a metric."""
    first_decides: bool = True
    """If false, the first metric is no sign of divergence either."""
    only_metrics: bool = False
    """If true, neither the estimate nor the convergence curve is kept."""


def split_options(
    solver: Any, parameters: Mapping[str, Any], names: Iterable[str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """A solver's own parameters, and those among the protocol's `names` that it does not take."""
    own, options = dict(parameters), {}
    for name in own.keys() & names:
        try:
            signature(solver).bind_partial(**{name: None})
        except TypeError:
            options[name] = own.pop(name)
    return own, options


def prediction_key(method: str, X: np.ndarray) -> str:
    """Names the call of a fit's `method` on the samples `X`."""
    return f"{method} {X.dtype} {X.shape} {crc32(np.ascontiguousarray(X).data)}"


class Source(BaseModel):
    """A source of data. Its fields are the parameters that a config can set or sweep."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def expand(cls, parameters: dict[str, Any], folder: Path) -> Mapping[str, list[Any]]:
        """Further axes that follow from the `data` block, such as the files of a folder."""
        return {}

    def layout(self, context: Context) -> Layout:
        """Check the parameters and any files, before anything is computed.

        Raise `InputError` for a mistake, and `InfeasibleError` for an impossible grid point.
        """
        return Layout(shape=tuple(getattr(self, "shape", ())))

    def instance(self, context: Context) -> Instance:
        """The instance of `context.replicate`."""
        raise NotImplementedError


class Protocol:
    """How a problem's solvers are fitted, validated and scored.

    From the object that `fit` returns, a sweep also records these attributes if they exist:
    `n_iter_`, `converged_`, `trace_` (the loss after each iteration) and `chosen_` (a dict of
    the parameters that the solver chose for itself).
    """

    methods: tuple[str, ...] = ("fit",)
    """The methods that a solver must have. `a|b` asks for either."""
    may_be_infinite: tuple[str, ...] = ()
    """Metrics whose infinity is a perfect score, and no sign of divergence."""
    solver_options: tuple[str, ...] = ()
    """Settings of the procedure that a solver's block may hold, and `configure` then gets."""

    def configure(self, train: Any, options: Mapping[str, Any]) -> Any:
        """The training data, as they are for a solver with some of the `solver_options`."""
        raise NotImplementedError

    def fit(self, solver: Any, train: Any) -> Any:
        """Fit a fresh solver to the training data, which is a tuple of arguments by default."""
        solver.fit(*train)
        return solver

    def score(self, fitted: Any, instance: Instance) -> Score:
        """Judge a fit against the truth or the test set, unless the problem has a `scorer`."""
        raise NotImplementedError

    def folds(self, train: Any, count: int, rng: np.random.Generator) -> Iterable[tuple[Any, Any]]:
        """Up to `count` splits of the training data into (what `fit` takes, what `loss` takes)."""
        raise InputError("this problem defines no validation folds, so nothing can be tuned")

    def loss(self, fitted: Any, held_out: Any) -> float:
        """The validation loss of a fit; lower is better."""
        raise NotImplementedError
