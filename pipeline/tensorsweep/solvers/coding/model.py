"""A dictionary as a scikit-learn transformer, whether it is learned or fixed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tensorsweep.algebra.separable import Factors, overcomplete_dct
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.blocks import squared_norms
from tensorsweep.solvers.coding.checks import MAX_CHANNELS, as_samples, mode_counts, refuse_mask
from tensorsweep.solvers.coding.coder import Coder
from tensorsweep.solvers.parameters import count, one_of, positive

# The coders hold the Gram matrix, and the updates factor one of its size.
MAX_ATOMS = 8192


@dataclass(repr=False, eq=False, kw_only=True)
class SparseModel(TransformerMixin, BaseEstimator):
    """Samples (n, *shape) as sparse combinations of atoms.

    Parameters
    ----------
    n_atoms : atoms along each mode, whose product is p. By default twice each size, except for a
        last mode of up to four channels.
    sparsity : the most atoms that OMP gives a sample.
    max_residual : the squared residual norm at which OMP stops. With neither this nor `sparsity`,
        the sparsity is chosen from the training samples, and is in `chosen_`.
    coder : "omp" or "fista".
    alpha : FISTA's ℓ1 weight, as a multiple of the training samples' root-mean-square entry or,
        given `max_residual`, of twice that of a residual at this bound.

    Attributes
    ----------
    components_ : (p, m) unit atoms, each flattened in C order.
    factors_ : one array (rank, p_k, m_k) for each mode, or None for an unstructured dictionary.
    n_parameters_ : how many learned numbers describe the dictionary.
    """

    n_atoms: int | Sequence[int] | None = None
    sparsity: int | None = None
    max_residual: float | None = None
    coder: str = "omp"
    alpha: float = 1.0

    def check_shape(self, shape: Sequence[int]) -> None:
        """Check the parameters against one sample's shape."""
        if self.sparsity is not None:
            count("sparsity", self.sparsity)
        if self.n_atoms is not None:  # Otherwise a problem may still fill it in.
            self._grid(shape)
        if self.max_residual is not None:
            positive("max_residual", self.max_residual, zero=True)
        positive("alpha", self.alpha)
        one_of("coder", self.coder, ("omp", "fista"))

    def transform(self, X: np.ndarray) -> csr_array:
        """The sparse codes (n, p) of the samples `X`."""
        signals = self._as_rows(X)
        return self.coder_(signals, self._dictionary(signals.dtype)).codes

    def inverse_transform(self, X: np.ndarray | csr_array) -> np.ndarray:
        """The samples (n, *shape) that the codes `X` stand for."""
        check_is_fitted(self, "components_")
        if np.shape(X)[1:] != (len(self.components_),):
            raise InputError(f"codes must be (n, {len(self.components_)}), not {np.shape(X)}")
        return np.asarray(X @ self.components_).reshape(-1, *self.shape_)

    def _grid(self, shape: Sequence[int]) -> tuple[int, ...]:
        if self.n_atoms is None:
            last = shape[-1] if shape[-1] <= MAX_CHANNELS else 2 * shape[-1]
            grid = (*(2 * size for size in shape[:-1]), last)
        else:
            grid = mode_counts("n_atoms", self.n_atoms, len(shape))
        if prod(grid) > MAX_ATOMS:
            raise InfeasibleError(
                f"{grid} makes {prod(grid)} atoms, and a dictionary may have {MAX_ATOMS}; lower "
                "n_atoms, which counts the atoms along each mode"
            )
        if (self.sparsity or 0) > prod(grid):
            raise InfeasibleError(f"sparsity {self.sparsity} is above the {prod(grid)} atoms")
        return grid

    def _dictionary(self, dtype: np.dtype) -> Dictionary:
        """The fitted atoms, for coding."""
        return Dictionary(self.components_, dtype, self.factors_)

    def _cosines(self) -> Factors:
        return [overcomplete_dct(p, m)[None] for p, m in zip(self.grid_, self.shape_, strict=True)]

    def _prepare_fit(self, X: np.ndarray) -> np.ndarray:
        """Check everything and set up a fit. Returns the samples as rows."""
        samples = self._samples(X, reset=True)
        self.check_shape(samples.shape[1:])
        self.shape_, self.grid_ = samples.shape[1:], self._grid(samples.shape[1:])
        signals = samples.reshape(len(samples), -1)
        energy = 4 * self.max_residual if self.max_residual else squared_norms(signals).mean()
        level = float(np.sqrt(energy / signals.shape[1]))
        self.coder_ = Coder(self.coder, self.sparsity, self.max_residual, self.alpha * level)
        self.chosen_: dict[str, int] = {}
        if self.coder == "omp" and self.sparsity is None and not self.max_residual:
            # Learning starts best from very sparse codes; `choose_sparsity` revises this.
            self._set_sparsity(min(2, signals.shape[1] // 8) or 1)
        return signals

    def _set_sparsity(self, sparsity: int) -> None:
        self.chosen_, self.coder_ = {"sparsity": sparsity}, replace(self.coder_, sparsity=sparsity)

    def _as_rows(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self, "components_")
        samples = self._samples(X, reset=False)
        return samples.reshape(len(samples), -1)

    def _samples(self, X: np.ndarray, reset: bool) -> np.ndarray:
        """`X` as checked samples. Unless `reset`, they must have the fitted shape."""
        refuse_mask("the samples", X)
        try:
            samples = check_array(X, allow_nd=True, ensure_all_finite=False, estimator=self)
            shape = samples.shape[1:]
            # Between two tables, scikit-learn names a mismatch of the columns.
            if not reset and shape != self.shape_ and max(len(shape), len(self.shape_)) > 1:
                raise ValueError(f"the samples have shape {shape}, not {self.shape_}")
            flat = X if len(shape) == 1 else samples.reshape(len(samples), prod(shape))
            validate_data(self, flat, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from None
        return as_samples("the samples", samples)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _store(self, dictionary: Dictionary) -> Self:
        self.components_, self.factors_ = dictionary.atoms, dictionary.factors
        self.n_parameters_ = sum(part.size for part in self.factors_ or [self.components_])
        return self
