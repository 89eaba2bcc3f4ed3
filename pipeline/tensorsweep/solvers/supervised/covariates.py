"""Covariates: the z in g(E y) = ⟨X, B⟩ + zᵀγ + b, where γ is not penalised.

The model is that of Zhou, Li and Zhu (JASA, 2013).
"""

import warnings
from collections.abc import Mapping
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from scipy.linalg import qr

from tensorsweep.errors import InputError

COLLINEAR = 1e-6
"""A standardised column this near the others' span equals it up to single-precision rounding."""
LEAST_SPARE = 3
"""The samples that must remain beyond the covariates: a mean, a slope and a residual."""
BLOCK_ENTRIES = 1 << 20
"""The entries that are adjusted at a time, so that no temporary is as large as X."""


class Covariates:
    """How a table of covariates becomes numbers, as learned from the training samples.

    The table is an array, a data frame or a mapping of columns. A column of text, or of pandas'
    categories, gets an indicator for each level but the first. `names` names the coded columns.
    """

    def __init__(self, table: Any) -> None:
        columns = _columns(table)
        self.keys, self.named = list(columns), _is_named(table)
        self.levels: list[list[str] | None] = []
        self.names: list[str] = []
        for key, column in columns.items():
            levels = np.unique(column).tolist() if column.dtype.kind == "U" else None
            if levels and len(levels) > max(len(column) / 2, 2):
                raise InputError(
                    f"the covariate {key} is text with {len(levels)} levels in {len(column)} "
                    "samples; give it as numbers if it is a quantity, or leave it out"
                )
            self.levels.append(levels)
            self.names += [key] if levels is None else [f"{key}={name}" for name in levels[1:]]
        Z = self.encode(table)
        self.mean = Z.mean(axis=0)
        spread = np.where(np.ptp(Z, axis=0) > 0, Z.std(axis=0), np.inf) * np.sqrt(len(Z))
        _, values, vectors = np.linalg.svd((Z - self.mean) / spread, full_matrices=False)
        kept = values > COLLINEAR
        self.whitener = vectors[kept].T / values[kept] / spread[:, None]

    def encode(self, table: Any) -> np.ndarray:
        """(samples, names). A level that training did not have gets the mean of the indicators."""
        columns = _columns(table)
        by_name = self.named and _is_named(table)
        if not set(self.keys) <= set(columns) if by_name else len(columns) != len(self.keys):
            raise InputError(f"the covariates are {list(columns)}, but the fit was to {self.keys}")
        given = [columns[key] for key in self.keys] if by_name else list(columns.values())
        blocks, start = [], 0
        for key, column, levels in zip(self.keys, given, self.levels, strict=True):
            if (levels is None) == (column.dtype.kind == "U"):
                kind = "numbers" if levels is None else "categories"
                raise InputError(f"the covariate {key} must hold {kind}, as it did in the fit")
            block = indicators(column, levels)
            if levels and (unknown := ~np.isin(column, levels)).any():
                message = f"{key} has the new level {column[unknown][0]}; it gets the mean effect"
                warnings.warn(message, stacklevel=2)
                block[unknown] = self.mean[start : start + block.shape[1]]
            blocks.append(block)
            start += block.shape[1]
        return np.hstack(blocks)


def indicators(column: np.ndarray, levels: list[str] | None) -> np.ndarray:
    """A column for each level but the first; or the numbers themselves, where there are none."""
    return column[:, None] if levels is None else 1.0 * (column[:, None] == levels)[:, 1:]


def learn_covariates(table: Any, n: int) -> tuple[Covariates | None, np.ndarray]:
    """The coding of `n` training samples' covariates, and their basis: (n, 0) without any."""
    if table is None:
        return None, np.zeros((n, 0))
    covariates = Covariates(table)
    basis = new_basis(covariates, table, n)
    if basis.shape[1] and n - basis.shape[1] < LEAST_SPARE:
        raise InputError(f"{basis.shape[1]} covariate columns leave too few of {n} samples to fit")
    return covariates, basis


def coded(covariates: Covariates | None, table: Any, n: int) -> np.ndarray:
    """The coded columns of `n` samples, which must have covariates if and only if the fit had."""
    if covariates is None and table is not None:
        raise InputError("covariates were given, but the model was fitted without any")
    if covariates is None:
        return np.zeros((n, 0))
    if table is None:
        raise InputError("the model was fitted with covariates, so pass those of these samples")
    columns = covariates.encode(table)
    if len(columns) != n:
        raise InputError(f"the covariates have {len(columns)} rows, but there are {n} samples")
    return columns


def new_basis(covariates: Covariates | None, table: Any, n: int) -> np.ndarray:
    """The coded columns, recombined to be centred and orthonormal on the training samples."""
    columns = coded(covariates, table, n)
    return columns if covariates is None else (columns - covariates.mean) @ covariates.whitener


class Rotation:
    """n samples as n − q that are free of q covariates, with the same mean and least-squares fit.

    Projecting the covariates out of X and y leaves the same B (Frisch, Waugh and Lovell). But the
    n residuals are linearly dependent, so a held-out one is partly known from the others, and any
    validation would favour overfitting. Householder reflections instead turn the covariates into q
    of the rows, which are dropped. The others stay independent, and close to their own residuals.
    """

    def __init__(self, basis: np.ndarray, y: np.ndarray) -> None:
        n, q = basis.shape
        order = np.argsort(y, kind="stable")  # Ties must not depend on the order of the rows.
        dropped = order[qr(basis[order].T, mode="r", pivoting=True)[1][:q]] if q else order[:0]
        self.kept = np.setdiff1d(np.arange(n), dropped)
        sources, targets = np.column_stack([np.full(n, n**-0.5), basis]), np.zeros((n, q + 1))
        targets[self.kept, 0], targets[dropped, np.arange(1, q + 1)] = (n - q) ** -0.5, 1
        # The product of the reflections so far is I − left rightᵀ.
        left, right = np.zeros((2, n, q + 1))
        for k in range(q + 1 if q else 0):
            source = sources[:, k] - left @ (sources[:, k] @ right)
            normal = source + (1 if k and source @ targets[:, k] > 0 else -1) * targets[:, k]
            normal *= np.sqrt(2) / np.linalg.norm(normal)
            right[:, k] = normal - right @ (normal @ left)
            left[:, k] = normal
        self._left, self._right = left[self.kept], right - right.mean(axis=0)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """A new array of the rotated rows, of the same precision."""
        return subtract(values[self.kept], self._left, loadings(self._right, values))


def loadings(basis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """basisᵀ values for centred columns, with each sample flattened.

    Sums about the first sample do not cancel, and are exactly zero where all samples agree.
    """
    flat = values.reshape(len(values), -1)
    total = np.zeros((basis.shape[1], flat.shape[1]), flat.dtype)
    step = max(BLOCK_ENTRIES // flat.shape[1], 1)
    for start in range(0, len(flat) if basis.size else 0, step):
        rows = slice(start, start + step)
        total += basis[rows].T.astype(flat.dtype) @ (flat[rows] - flat[0])
    return total


def subtract(values: np.ndarray, basis: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """values −= basis weights, in place, for C-ordered values."""
    flat = values.reshape(len(values), -1)
    step = max(BLOCK_ENTRIES // flat.shape[1], 1)
    for start in range(0, len(flat), step):
        flat[start : start + step] -= basis[start : start + step].astype(flat.dtype) @ weights
    return values


def _is_named(table: Any) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def _columns(table: Any) -> dict[str, np.ndarray]:
    """Each column as floats or as text."""
    if _is_named(table):
        found = {str(key): table[key] for key in table}
    elif np.ndim(table) == 1:
        found = {"0": table}
    elif np.ndim(table) == 2:
        rows = table if isinstance(table, np.ndarray) else np.array(table, dtype=object)
        found = {str(key): column for key, column in enumerate(rows.T)}
    else:
        raise InputError(f"covariates must be (samples, columns), not of shape {np.shape(table)}")
    columns = {key: _column(key, values) for key, values in found.items()}
    if len({column.shape for column in columns.values()}) != 1:
        raise InputError("covariates must have one or more columns, all of one length")
    return columns


def _column(key: str, values: Any) -> np.ndarray:
    is_category = str(getattr(values, "dtype", "")) == "category"
    cells = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if cells.dtype.kind in "biuf":
        is_text, is_number = np.zeros(len(cells), bool), np.isfinite(cells)
    else:
        is_text = np.array([isinstance(cell, str) and bool(cell.strip()) for cell in cells])
        is_number = np.array([isinstance(c, Real | np.bool_) and isfinite(c) for c in cells])
    if not (known := is_text | is_number).all():
        row = int(known.argmin())
        raise InputError(f"the covariate {key} has no usable value in row {row}: {cells[row]}")
    if is_text.any() and is_number.any():
        raise InputError(f"the covariate {key} mixes numbers with the text {cells[is_text][0]!r}")
    return cells.astype(str if is_category or is_text.any() else np.float64)
