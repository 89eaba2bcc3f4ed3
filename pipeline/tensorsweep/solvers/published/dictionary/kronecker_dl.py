"""The Kronecker dictionary learner of Caiafa and Cichocki.

From "Multidimensional compressed sensing and their applications", 2013.
"""

from dataclasses import dataclass

from tensorsweep.solvers.coding.atoms import Dictionary
from tensorsweep.solvers.coding.coder import Coding
from tensorsweep.solvers.published.dictionary.base import PublishedLearner
from tensorsweep.solvers.published.dictionary.bcd import update_blocks


@dataclass(repr=False, eq=False, kw_only=True)
class KroneckerDL(PublishedLearner):
    """Code by Kronecker OMP; set each D_k to Y_(k) Z⁺ in turn, and normalise.

    Z is the codes multiplied by the other factors. This is our reading, which we could not confirm
    against the paper or its code, and it makes the method `BCDPublished` at rank 1. The authors'
    coder for block-sparse cores is not offered. See `PublishedLearner` for the parameters.
    """

    def _update(self, coding: Coding) -> Dictionary:
        return update_blocks(coding, self.grid_, self.shape_)
