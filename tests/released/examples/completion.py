"""A whole new problem in one file: recover a low-rank tensor from some of its entries."""

import numpy as np
import tensorly as tl
from pydantic import Field
from tensorly.decomposition import parafac

from tensorsweep.problems.api import Context, Instance, Protocol, Score, Source
from tensorsweep.problems.spec import Picture, Problem
from tensorsweep.results.meta import Metric


def low_rank(rng: np.random.Generator, shape: tuple[int, ...], rank: int) -> np.ndarray:
    return tl.cp_to_tensor((None, [rng.standard_normal((size, rank)) for size in shape]))


def uniform(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.random(shape)


class Synthetic(Source):
    """A random CP tensor, of which a share of the entries is seen."""

    shape: tuple[int, ...] = (12, 12, 12)
    true_rank: int = Field(2, ge=1)
    observed: float = Field(0.3, gt=0, le=1)

    def instance(self, context: Context) -> Instance:
        truth = context.draw("truth", low_rank, self.shape, self.true_rank)
        mask = context.draw("design", uniform, self.shape) < self.observed
        return Instance(train=(truth * mask, mask), truth=truth)


class MaskedCP:
    """Alternating least squares that fills the unseen entries in as it goes."""

    def __init__(self, rank: int = 2, random_state: int | None = None) -> None:
        self.rank, self.random_state = rank, random_state

    def fit(self, seen: np.ndarray, mask: np.ndarray) -> None:
        model = parafac(seen, self.rank, mask=mask, n_iter_max=300, random_state=self.random_state)
        self.tensor_ = tl.cp_to_tensor(model)


class Completion(Protocol):
    def score(self, fitted: MaskedCP, instance: Instance) -> Score:
        error = np.linalg.norm(fitted.tensor_ - instance.truth) / np.linalg.norm(instance.truth)
        return Score({"rel_error": error}, lambda: {"fit": fitted.tensor_, "truth": instance.truth})


def pictures(estimates: dict[str, dict[str, np.ndarray]]) -> list[Picture]:
    truth = next(iter(estimates.values()))["truth"]
    panels = [("truth", truth[0]), *((name, kept["fit"][0]) for name, kept in estimates.items())]
    return [Picture("First slice", panels, scale="signed")]


PROBLEM = Problem(
    protocol=Completion,
    sources={"synthetic": Synthetic},
    solvers={"masked_cp": MaskedCP},
    metrics={"rel_error": Metric(label="Relative error", log=True)},
    pictures=pictures,
)
