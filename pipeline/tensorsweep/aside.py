"""Work that only judges a fit, and so is no part of the time of its method."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

block: AbstractContextManager[Any] = nullcontext()
"""Do such work `with aside.block`. Whoever times fits puts here what stops their clock."""
