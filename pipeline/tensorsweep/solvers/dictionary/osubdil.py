"""OSubDil: online learning of a Kronecker dictionary."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tensorsweep.algebra.separable import unit
from tensorsweep.algebra.tensor import multi_mode_dot, unfold
from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding, choose_sparsity
from tensorsweep.solvers.dictionary.learner import DictionaryLearner
from tensorsweep.solvers.parameters import count, positive


@dataclass(repr=False, eq=False, kw_only=True)
class OSubDil(DictionaryLearner):
    """Online subdictionary learning.

    Minimises ‖Y − XD‖² over sparse codes X (n, p) and D = D₁ ⊗ … ⊗ D_K, one mini-batch at a time.
    For each mode it accumulates ZZᵀ and ZY_(k)ᵀ, where Z is the batch's codes multiplied by the
    other factors, and then updates D_k atom by atom. A round of `fit` is a
    pass over the samples; `partial_fit` takes a stream.

    Parameters
    ----------
    batch_size : samples in a mini-batch.
    forgetting : batch t counts in proportion to t to this power.

    See `DictionaryLearner` for the other parameters.

    Ghassemi, Shakeri, Sarwate and Bajwa, IEEE Transactions on Signal Processing, 2020.
    """

    batch_size: int = 512
    forgetting: float = 1.0

    def check_shape(self, shape: Sequence[int]) -> None:
        super().check_shape(shape)
        count("batch_size", self.batch_size)
        positive("forgetting", self.forgetting, zero=True)

    def partial_fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Go on learning from one pass over the samples `X`, which need not be kept."""
        if hasattr(self, "components_"):
            signals = self._as_rows(X)
            dictionary = self._dictionary(signals.dtype)
        else:
            signals = self._prepare_fit(X)
            dictionary = self._start(signals)
        if self.chosen_:
            self._set_sparsity(choose_sparsity(signals, dictionary))
        return self._store(self._pass(signals, dictionary))

    def _start(self, signals: np.ndarray) -> Dictionary:
        self._forget()
        return super()._start(signals)

    def _escape(self, coding: Coding, failures: int) -> Dictionary:
        self._forget()
        return super()._escape(coding, failures)

    def _update(self, coding: Coding) -> Dictionary:
        return self._pass(self._rng.permutation(coding.signals), coding.dictionary)

    def _forget(self) -> None:
        self._batches = 0
        self._sums = [np.zeros((p, p + m)) for p, m in zip(self.grid_, self.shape_, strict=True)]

    def _pass(self, signals: np.ndarray, dictionary: Dictionary) -> Dictionary:
        for batch in np.array_split(signals, -(-len(signals) // self.batch_size)):
            codes = self.coder_(batch, dictionary).codes.toarray()
            factors = [factor[0].copy() for factor in dictionary.factors or ()]
            self._batches += 1
            for mode, (factor, sums) in enumerate(zip(factors, self._sums, strict=True)):
                partial, samples = _mode_pair(codes, batch, factors, mode)
                sums *= (1 - 1 / self._batches) ** self.forgetting
                sums += np.hstack([partial @ partial.T, partial @ samples.T])
                gram, cross = np.hsplit(sums, [len(factor)])
                for i in np.flatnonzero(gram.diagonal()):
                    factor[i] = unit(factor[i] + (cross[i] - gram[i] @ factor) / gram[i, i])
            dictionary = Dictionary.from_factors([f[None] for f in factors], signals.dtype)
        return dictionary


def _mode_pair(
    codes: np.ndarray, signals: np.ndarray, factors: Sequence[np.ndarray], mode: int
) -> tuple[np.ndarray, np.ndarray]:
    """(Z, Y_(k)), such that signals = codes @ ⊗factors reads Y_(k) = factors[k]ᵀ Z.

    Z is the dense codes multiplied by the other factors (p_k, m_k), unfolded along `mode`.
    """
    sides = [None if k == mode else f.T.astype(codes.dtype) for k, f in enumerate(factors)]
    partial = multi_mode_dot(codes.reshape(-1, *(len(f) for f in factors)), sides)
    samples = signals.reshape(-1, *(f.shape[1] for f in factors))
    return unfold(partial, mode + 1), unfold(samples, mode + 1)
