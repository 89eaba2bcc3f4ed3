"""From a solver that was fitted to all of a study's samples to the folder that `fit` writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.geometry import Geometry
from tensorsweep.data.maps import write_map
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Context
from tensorsweep.problems.splits import Samples
from tensorsweep.problems.supervised.fits import affine_fit, coefficients
from tensorsweep.problems.supervised.predictions import class_scores, predict_values, probabilities
from tensorsweep.problems.supervised.saved.model import (
    COORDINATES,
    ERROR,
    LINKS,
    Description,
    SavedModel,
    class_columns,
    linear_scores,
)
from tensorsweep.problems.supervised.sources.base import LabelledSource
from tensorsweep.problems.supervised.sources.covariates import covariate_table
from tensorsweep.problems.supervised.sources.filling import FilledSets
from tensorsweep.solvers.supervised.covariates import Covariates
from tensorsweep.solvers.supervised.intervals import PredictionError

TOLERANCE = 1e-3
"""A linear rule is within this share of the outputs' range, even in single precision."""
READING = ("subject", "pattern", "sample_axis", "missing", "decimal")


@dataclass(frozen=True)
class Study:
    """Every sample of a source that has a response, whichever side of a split it would be on."""

    source: LabelledSource
    data: Arrays
    geometry: Geometry
    samples: Samples
    classes: tuple[str, ...]
    coding: Covariates | None


def whole_study(source: Any, context: Context) -> Study:
    if not isinstance(source, LabelledSource):
        raise InputError("fit needs a regression or classification experiment on real data")
    data, geometry = source.read_whole(context)
    targets = source.targets(data["y"])
    rows = np.flatnonzero(targets.strata >= 0)
    table = {name: column[rows] for name, column in covariate_table(data).items()}
    coding, samples = Covariates(table) if table else None, source.samples(data, targets)
    if "gaps" in data:
        (samples,) = FilledSets(samples, [rows], trains=[rows])
    else:
        samples = samples.take(rows)
    samples = replace(samples, covariates=None if coding is None else coding.encode(table))
    return Study(source, data, geometry, samples, targets.classes, coding)


def saved_model(fit: Any, study: Study, origin: dict[str, Any]) -> SavedModel:
    """The rule is read from the fit's own predictions, so it is that of any linear solver."""
    samples, geometry, coding = study.samples, study.geometry, study.coding
    outputs = len(study.classes) if len(study.classes) > 2 else 1
    coef = coefficients(fit, geometry.shape, outputs)
    rule = None if coef is None else _rule(fit, coef.reshape(outputs, *geometry.shape), study)
    if coef is None or rule is None:
        raise InputError(
            f"{origin['solver']} does not predict by ⟨X, coef_⟩ plus its covariates, so it cannot "
            "be saved as plain data; choose a linear solver, such as auto"
        )
    link, offsets = rule
    arrays = {
        "coef": coef.reshape(outputs, *geometry.shape),
        "intercept": offsets[0],
        "covariate_coef": offsets[1:].T,
        **{key: study.data[key] for key in ("mask", "affine") if key in study.data},
        **{COORDINATES.format(axis): places for axis, places in geometry.coordinates.items()},
    }
    if getattr(study.source, "missing_x", None) == "mean":
        arrays["fill"] = samples.X.mean(axis=0, dtype=np.float64)
    if isinstance(error := getattr(fit, "prediction_error_", None), PredictionError):
        arrays |= {ERROR.format(name): np.asarray(value) for name, value in vars(error).items()}
    description = Description(
        link=link,
        classes=list(study.classes),
        covariates=dict(zip(coding.keys, coding.levels, strict=True)) if coding else {},
        covariate_columns=coding.names if coding else [],
        shape=geometry.shape,
        axes=geometry.axes,
        reading={name: getattr(study.source, name, None) for name in READING},
        origin=origin | {"samples": len(samples)},
    )
    return SavedModel(description, arrays)


def _rule(fit: Any, coef: np.ndarray, study: Study) -> tuple[Any, np.ndarray] | None:
    """The link, and each output's intercept and covariates' weights; None if the fit has none."""
    samples, linear = study.samples, linear_scores(study.samples.X, coef)
    for link, scores in _candidates(fit, study):
        offsets, departure = affine_fit(scores - linear, samples.covariates)
        rounding = np.finfo(np.float32).resolution * (np.abs(linear).max() + np.abs(scores).max())
        if departure <= TOLERANCE * np.ptp(scores) + rounding:
            return link, offsets
    return None


def _candidates(fit: Any, study: Study) -> Iterator[tuple[str | None, np.ndarray]]:
    """Links that the fit may have, each with the scores that it implies."""
    samples = study.samples
    if not study.classes:
        means = predict_values(fit, samples.X, samples.covariates)[:, None]
        yield "identity", means
        if (means > 0).all():
            yield "log", np.log(means)
    elif (scores := class_scores(fit, samples.X, samples.covariates)) is not None:
        scores, shares = (
            scores[:, 1:] if scores.shape[1] == 2 else scores,
            probabilities(fit, samples),
        )
        links = [] if shares is None else ["softmax", "one against the rest"]
        errors = {link: np.abs(LINKS[link](class_columns(scores)) - shares).max() for link in links}
        yield next((link for link in links if errors[link] < TOLERANCE), None), scores


def write_maps(folder: Path, fit: Any, model: SavedModel, study: Study, level: float) -> None:
    """`coef`, and `low` and `high` if the fit has intervals; beyond two classes, for each."""
    coef = model.arrays["coef"]
    maps, used = {"coef": coef}, model.arrays.get("mask", True)
    if hasattr(fit, "coef_interval"):
        maps["low"], maps["high"] = np.reshape(fit.coef_interval(level), (2, *coef.shape))
    words = (re.sub(r"\W+", "_", name)[:40] for name in study.classes)
    ends = [f"-{k}-{word}" for k, word in enumerate(words)] if len(coef) > 1 else [""]
    like = getattr(getattr(study.source, "x", None), "path", None)
    # A smooth prior spreads into entries that no sample has, where it has no effect.
    for name, stack in maps.items():
        for end, values in zip(ends, stack, strict=True):
            write_map(folder / f"{name}{end}", np.where(used, values, 0), study.geometry, like)
