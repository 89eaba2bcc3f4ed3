"""A support vector machine with weights of low CP rank."""

from tensorsweep.solvers.supervised.glm.cp import CP
from tensorsweep.solvers.supervised.glm.low_rank import LowRankSVM


class CPSVM(LowRankSVM):
    """A support vector machine with weights of low CP rank.

    Minimises mean max(0, 1 − y_i (⟨W, X_i⟩ + b)) plus a penalty on the factors, over
    W = Σ_r a_r ∘ b_r ∘ … and b.
    X is (samples, *shape) and `coef_` is W. Source: Kwon's thesis, section 3.4.2.

    `rank` is the number of terms, or "auto".
    `smoothing` is the width over which the corner of the hinge is rounded.
    The other parameters are those of `LowRankClassifier`.
    """

    _structure = CP
