"""Waiting runs move to idle slots, and estimates of time are measured or absent."""

from tests.support import toy

CLUMPED = """
import itertools, os, time
class Solver:
    def __init__(self, k): self.k = k
    def fit(self, values):
        self.level_ = 0
        if 1500 <= self.k < 1504:  # each of these ends only once all four have begun
            open(f"begun-{self.k}", "w").close()
            while not all(os.access(f"begun-{k}", os.F_OK) for k in range(1500, 1504)):
                time.sleep(0.05)
"""


def test_four_long_runs_in_a_row_among_short_ones_get_a_slot_each(project):
    (project.folder / "clumped.py").write_text(CLUMPED)
    solvers = {"s": {"use": "clumped.py:Solver", "grid": {"k": {"from": 0, "to": 2999, "step": 1}}}}
    project.write(toy(solvers=solvers, timeout=60), cluster={"workers": 4})
    assert "computed 3,000 ok" in project.sweep(cores=4)
    assert sum(len(batch.runs) for batch in project.ledger().batches) == 3000


def test_plan_gives_no_time_that_it_has_not_measured(project):
    project.write(toy())
    project.sweep()
    project.write(toy(solvers={"mean": {"sleep": 0.2}}, replicates=3000))
    assert "time unknown for mean" in project.cli("plan")
    measured = project.cli("plan", "--measure").partition("time: ")[2].split()
    assert measured[1] == "min"
    assert float(measured[0]) >= 10
