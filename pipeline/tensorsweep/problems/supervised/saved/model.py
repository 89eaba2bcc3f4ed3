"""A fitted linear model as plain data: `model.json` and `model.npz`, which need no solver."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel
from scipy.special import log_expit, softmax

from tensorsweep.data.files import reading
from tensorsweep.data.geometry import Geometry
from tensorsweep.errors import InputError
from tensorsweep.solvers.supervised.covariates import indicators
from tensorsweep.solvers.supervised.intervals import PredictionError

LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda scores: scores,
    "log": np.exp,
    "softmax": lambda scores: softmax(scores, axis=1),
    "one against the rest": lambda scores: softmax(log_expit(scores), axis=1),
}
"""From scores, (samples, outputs or classes), to means or to probabilities."""
ERROR, COORDINATES = "error_{}", "coordinates_{}"


class Description(BaseModel):
    """What `model.json` holds."""

    format: Literal[1] = 1
    link: Literal["identity", "log", "softmax", "one against the rest"] | None
    """None for a classifier without probabilities."""
    classes: list[str] = []
    covariates: dict[str, list[str] | None] = {}
    """Each one's levels, of which the first is the reference; or None for a number."""
    covariate_columns: list[str] = []
    shape: tuple[int, ...]
    axes: tuple[str, ...] = ()
    maps: list[str] = []
    """The files beside it."""
    reading: dict[str, Any] = {}
    """The options of the `file` source that also apply to new files."""
    origin: dict[str, Any] = {}
    """The experiment, the solver, what it chose, and the versions."""


@dataclass(frozen=True)
class SavedModel:
    """Scores are ⟨X, coef⟩ + covariate_coef · z + intercept, with a leading axis of outputs.

    `arrays` may also hold the `mask` of the entries that are used, the means that `fill` gaps,
    the `affine` and coordinates of a sample, and the parts of a `PredictionError`.
    """

    description: Description
    arrays: dict[str, np.ndarray]

    @property
    def geometry(self) -> Geometry:
        shape, keys = (
            self.description.shape,
            map(COORDINATES.format, range(self.arrays["coef"].ndim)),
        )
        places = {axis: self.arrays[key] for axis, key in enumerate(keys) if key in self.arrays}
        return Geometry(shape, self.arrays.get("affine"), self.description.axes, places)

    def save(self, folder: Path) -> None:
        np.savez(folder / "model.npz", allow_pickle=False, **self.arrays)
        text = self.description.model_dump_json(indent=2)
        (folder / "model.json").write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} has no model.json; give a folder that `fit` wrote")
        with reading(folder / "model.json", "a model of format 1"):
            description = Description.model_validate_json((folder / "model.json").read_bytes())
        with (
            reading(folder / "model.npz", "a model's arrays"),
            np.load(folder / "model.npz") as file,
        ):
            return cls(description, dict(file))

    def predict(
        self, X: np.ndarray, covariates: dict[str, np.ndarray], level: float
    ) -> dict[str, np.ndarray]:
        """The columns of a table: `predicted`, and intervals, or scores and probabilities."""
        about, arrays, flat = self.description, self.arrays, X.reshape(len(X), -1)
        coded = np.zeros((len(X), 0))
        for name, levels in about.covariates.items():
            if levels and (new := np.setdiff1d(covariates[name], levels)).size:
                raise InputError(
                    f"the covariate {name} has the level {str(new[0])!r}, whose effect the model "
                    f"does not know; it was fitted to {', '.join(levels)}"
                )
            coded = np.hstack([coded, indicators(covariates[name], levels)])
        scores = linear_scores(X, arrays["coef"]) + coded @ arrays["covariate_coef"].T
        scores += arrays["intercept"]
        if not about.classes:
            columns = {"predicted": LINKS[about.link or "identity"](scores)[:, 0]}
            if ERROR.format("scores") in arrays:
                parts: list[Any] = [arrays[ERROR.format(f.name)] for f in fields(PredictionError)]
                half = PredictionError(*parts).half_width(flat, coded, level)
                columns |= {"low": scores[:, 0] - half, "high": scores[:, 0] + half}
            return columns
        scores = class_columns(scores)
        columns = {"predicted": np.array(about.classes)[scores.argmax(axis=1)]}
        kind, values = (
            ("probability", LINKS[about.link](scores)) if about.link else ("score", scores)
        )
        shown = list(zip(about.classes, values.T, strict=True))[len(about.classes) == 2 :]
        return columns | {f"{kind} of {name}": column for name, column in shown}


def linear_scores(X: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """(samples, outputs), summed in double precision without a copy of X."""
    return np.einsum("ij,kj->ik", X.reshape(len(X), -1), coef.reshape(len(coef), -1))


def class_columns(scores: np.ndarray) -> np.ndarray:
    """A column for each class, where two classes have one score for the second."""
    return scores * [0, 1] if scores.shape[1] == 1 else scores
