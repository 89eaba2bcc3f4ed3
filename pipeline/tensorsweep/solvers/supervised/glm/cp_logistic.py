"""Logistic regression with weights of low CP rank."""

from tensorsweep.solvers.supervised.glm.cp import CP
from tensorsweep.solvers.supervised.glm.low_rank import LowRankLogistic


class CPLogistic(LowRankLogistic):
    """Logistic regression with weights of low CP rank.

    Minimises mean log(1 + exp(−y_i (⟨W, X_i⟩ + b))) plus a penalty on the factors, over
    W = Σ_r a_r ∘ b_r ∘ … and b.
    X is (samples, *shape) and `coef_` is W. Source: Kwon's thesis, section 3.4.1.

    `rank` is the number of terms, or "auto".
    The other parameters are those of `LowRankClassifier`.
    """

    _structure = CP
