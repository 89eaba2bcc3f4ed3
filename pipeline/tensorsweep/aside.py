"""Work that only judges a fit, and so is no part of the time of its method."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any


class Aside:
    """Do such work `with Aside.block`. Whoever times fits puts there what stops their clock."""

    block: AbstractContextManager[Any] = nullcontext()
