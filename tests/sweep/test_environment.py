"""Runs on one machine record the same libraries."""

import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info

from tensorsweep.sweep.execution import environment


def test_the_recorded_blas_does_not_depend_on_the_order_of_loading(monkeypatch):
    expected, pools = environment.machine(), threadpool_info()
    monkeypatch.setattr(environment, "threadpool_info", lambda: pools[::-1])
    assert environment.machine() == expected
