"""Logistic regression with weights of low Tucker rank."""

from tensorsweep.solvers.supervised.glm.low_rank import LowRankLogistic
from tensorsweep.solvers.supervised.glm.tucker import Tucker


class TuckerLogistic(LowRankLogistic):
    """Logistic regression with weights of low Tucker rank.

    Minimises mean log(1 + exp(−y_i (⟨W, X_i⟩ + b))) plus a penalty on the factors, over
    W = G ×₁ U₁ … ×_K U_K and b. The core G is penalised like a factor.
    X is (samples, *shape) and `coef_` is W. Proposed in Kwon's thesis, section 3.6.

    `rank` is one number, one for each mode, or "auto".
    The other parameters are those of `LowRankClassifier`.
    """

    _structure = Tucker
