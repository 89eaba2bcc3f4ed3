"""The decorator of the package's numba kernels.

numba renews a cached kernel only when the kernel's own file changes. So a kernel may use no
function, constant or compiler option from another of our modules, this one included.

A floating-point helper of a `fastmath` kernel needs `inline="always"`. Without it, a process that
compiles the kernel and one that loads it from the cache round differently.
"""

import os
from collections.abc import Callable
from typing import Any

from numba import config, njit

_CACHE = os.environ.get("TENSORSWEEP_KERNELS", os.environ.get("NUMBA_CACHE_DIR", ""))


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(**options)`, cached on disk unless there is no folder to write to."""

    def decorate(function: Callable[..., Any]) -> Any:
        # A sweep points numba at a passing folder for users' kernels. Ours keep their lasting one.
        passing, config.CACHE_DIR = config.CACHE_DIR, _CACHE  # type: ignore[attr-defined]
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the install nor the user's cache folder is writable.
            return njit(**options)(function)
        finally:
            config.CACHE_DIR = passing  # type: ignore[attr-defined]

    return decorate
