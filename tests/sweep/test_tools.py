"""Tuning, replay, pruning, and two configs in one folder."""

import numpy as np
from tests.support import toy

from tensorsweep.sweep.execution.replay import find_run


def test_validation_chooses_on_training_data_and_the_run_replays(project):
    (project.folder / "extra.py").write_text("def level(fitted, instance): return fitted.level_")
    solvers = {"mean": {"shrink": {"tune": [1, 0, 0.5]}, "rank": {"tune": [1, 2]}}}
    data = {"true_level": 50}
    project.write(
        toy(data=data, solvers=solvers, replicates=3, metrics={"level": "extra.py:level"})
    )
    assert "trial runs" in project.cli("plan", "--measure")
    assert not project.ledger().runs
    project.sweep()
    results = project.results()
    assert (results.data.chosen_shrink == 0).all()
    np.testing.assert_allclose(abs(results.data.level - 50), results.data.error)
    assert results.estimate(replicate=0)["level"] == results.data.level[0, 0].item()
    assert results.estimate(replicate=1) is None
    _, arrays, *_ = find_run(project.folder / "sweep.yaml", "e", {"replicate": 2}).compute()
    assert arrays()["level"] == results.data.level[0, 2].item()
    command = results.replay_command(solver="mean", replicate=1).split()
    command = command[command.index("replay") :]
    assert project.cli(*command).count("(as recorded)") == 2


def test_prune_spares_the_previous_version_and_other_configs(project):
    mine = toy(grid={"noise": [1, 2]}, replicates=2)
    project.write(mine)
    project.write(experiments={"theirs": toy(grid={"noise": [2]})}, file="other.yaml")
    project.sweep()
    assert "Nothing to compute" in project.sweep(file="other.yaml")
    for old, new in [("(1 - self", "(2 - self"), ("(2 - self", "(3 - self")]:
        project.edit("toy.py", old, new)
        assert "4 stale: toy.py changed" in project.sweep()
    before = project.results()
    assert (before.details.previous_error < before.data.error).all()

    shown = project.cli("prune")
    assert "2 runs of e, Mean: toy.py changed" in shown
    assert len(project.ledger().runs) == 12
    project.cli("prune", "--yes")
    assert len(project.ledger().runs) == 10
    after = project.results()
    assert after.data.identical(before.data)
    assert after.details.identical(before.details)
    assert after.estimate(noise=1)

    project.write(mine | {"grid": {"noise": [3]}})
    assert "Nothing to remove" in project.cli("prune", "--yes")
    assert "Removed 4 runs" in project.cli("prune", "--unused", "--yes")

    project.write(toy(replicates=9), file="other.yaml")
    assert "sweep.yaml has an experiment of that name" in project.cli("run", "other.yaml", status=2)


def test_experiments_share_runs_and_a_typo_is_not_the_previous_version(project):
    slow = toy(solvers={"mean": {"sleep": 0.5}})
    project.write(experiments={"e": slow, "hurried": slow | {"timeout": 0.1}})
    assert "Computed 1 run " in project.sweep()
    good = project.results().data.error.item()
    project.edit("toy.py", "values.mean()", "values.maen()")
    project.sweep(status=1)
    project.edit("toy.py", "values.maen()", "values.max()")
    assert project.results().data.error.item() == good
    project.sweep()
    assert project.results().details.previous_error.item() == good
