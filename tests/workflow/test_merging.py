"""Ledgers copied in from another machine, and `verify`."""

import shutil

from tests.support import Project, toy

FROM_ENVIRONMENT = (
    "import os\nclass Solver:\n def fit(self, _): self.level_ = float(os.environ['LEVEL'])"
)
COUNTING = (
    "class Solver:\n seen = []\n"
    " def fit(self, _):\n  self.seen.append(0)\n  self.level_ = len(self.seen)"
)


def test_a_copied_ledger_reaches_the_dataset_and_its_faults_are_named(project, tmp_path):
    other, solvers = Project(tmp_path / "cluster"), {"s": {"use": "mine.py:Solver"}}
    for level, (one, replicates) in enumerate([(project, 1), (other, 3)], start=1):
        (one.folder / "mine.py").write_text(FROM_ENVIRONMENT)
        one.env["LEVEL"] = str(level)
        one.write(toy(data={"true_level": 0}, solvers=solvers, replicates=replicates))
    project.cli("run")
    other.sweep()
    assert project.open().error.item() == 1
    (segment,) = (other.folder / "results/ledger").glob("*.jsonl")
    copy = shutil.copy(segment, project.folder / "results/ledger/00000000-first.jsonl")
    project.cli("run")
    assert project.open().error.item() == 2  # the later, whatever the files are called
    with open(copy, "a") as file:
        file.write("00000000 {}\n")
    for command in ("status", "plan"):
        output = project.cli(command)
        assert "1 run with two different results" in output
        assert "00000000-first.jsonl, line" in output
    assert "Computed elsewhere: 2 runs" in project.cli("prune", "--unused", "--yes")
    assert len(project.ledger().runs) == 3
    assert "Removed 2 runs" in project.cli("prune", "--unused", "--merged", "--yes")


def test_verify_finds_state_kept_on_a_class_and_the_report_says_so(project):
    (project.folder / "mine.py").write_text(COUNTING)
    project.write(toy(solvers={"mean": {}, "counting": {"use": "mine.py:Solver"}}, replicates=6))
    project.sweep()
    output = project.cli("verify", "--discard", status=1)
    assert "e, mean: of 5 runs fitted again, all agree" in output
    assert "solver=counting replicate=" in output
    assert "failed on" in (project.folder / "reports/e.html").read_text()
    assert len(project.ledger().runs) == 6
    project.write(toy(replicates=6))
    project.cli("verify")
    assert "5 refitted runs agreed" in (project.folder / "reports/e.html").read_text()


def test_an_absurd_number_of_candidates_is_refused(project):
    many = {"tune": {"from": 0, "to": 1, "num": 100_000}}
    project.write(toy(solvers={"mean": {"shrink": many, "sleep": many}}))
    assert "10,000,000,000 candidates" in project.cli("plan", status=2)
