"""What failed, did not converge, is infeasible or is pending, and why."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, Severity
from tensorsweep.report.tables.table import Column, Table, text_column, text_columns
from tensorsweep.results.grid import MESSAGE, ResultGrid
from tensorsweep.results.statistics.intervals import MIN_REPLICATES
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.status import FAILED, Status
from tensorsweep.results.text import counted, listed, printable

MAX_REASONS = 60
"""For each status. With all statuses, they are within the rows that a page shows."""
UNCONVERGED = "The solver stopped without meeting its own criterion."
WORST = "They count as worse than any scored run."
WORDS: dict[Status, tuple[Severity, str, str]] = {
    Status.CRASHED: ("failure", "crashed", WORST),
    Status.ERROR: ("failure", "raised an error", WORST),
    Status.TIMEOUT: ("failure", "timed out", WORST),
    Status.DIVERGED: ("failure", "diverged", WORST),
    Status.PENDING: ("warning", "pending", "All numbers leave them out."),
    Status.NOT_CONVERGED: ("warning", "did not converge", "Their scores count."),
    Status.INFEASIBLE: ("note", "infeasible", ""),
}
"""What happened to such runs, and how the statistics treat them."""


def count_runs(experiment: ResultGrid, runs: np.ndarray) -> pd.Series:
    """The true entries of `runs` by solver, counting each run of a broadcast solver once."""
    once = (runs & experiment.distinct()[..., None]).reshape(len(runs), -1)
    return pd.Series(once.sum(1), experiment.solvers.names)


def name_solvers(experiment: ResultGrid, runs: np.ndarray, most: int = 6) -> str:
    """Such as "a (3) and b (10)"."""
    return listed((f"{k} ({n:,})" for k, n in count_runs(experiment, runs).items() if n), most)


def status_counts(experiment: ResultGrid) -> pd.DataFrame:
    return pd.DataFrame({s.value: count_runs(experiment, experiment.has_status(s)) for s in Status})


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    counts, reasons = status_counts(whole), _reasons(whole)
    total = int(counts.to_numpy().sum())
    for status, (severity, words, treatment) in WORDS.items():
        if not (runs := counts[status.value].sum()):
            continue
        text = f"In {name_solvers(whole, whole.has_status(status))}. {treatment}".strip()
        messages = reasons.loc[reasons["status"] == status.value, "message"].tolist()
        if messages and messages[0] not in ("", UNCONVERGED):
            label = "Most often" if len(set(messages)) > 1 else "Reason"
            text += f" {label}: {_cause(messages[0])}"
        heading = f"{runs:,} of {counted(total, 'run')} {words}"
        found.add_finding(severity, heading, text, "failures" if messages else "runs")
    if counts[Status.OK.value].sum() == total:
        every = f"{'All ' * (total > 1)}{counted(total, 'run')}"
        found.add_finding("note", f"{every} finished without a failure")
    else:
        data = counts.loc[:, counts.any()].reset_index(names="solver")
        columns = [*text_columns("solver"), *(Column(s, s) for s in data.columns[1:])]
        caption = "A solver that an axis does not apply to is counted once along it."
        found.tables.append(Table("runs", "Runs by status", caption, data, columns))
    if len(reasons):
        columns = [
            *text_columns("solver", "status"),
            Column("Runs", "runs"),
            text_column("Message", "message", "prose"),
            text_column("Replay the first", "replay", "command"),
        ]
        title = "Failures and their reasons"
        caption = "Messages that differ only in their numbers share a row."
        found.tables.append(Table("failures", title, caption, reasons, columns))
    _add_unmeasured(found, whole)
    if whole.replicates < MIN_REPLICATES and not whole.meta.searched:
        heading = f"{whole.replicates} replicates are too few for a 95% interval"
        text = "Brackets show the whole range over replicates."
        if whole.replicates == 1:
            heading, text = "One replicate gives no interval", "Differences may be chance."
        found.add_finding("note", heading, f"{text} Run at least {MIN_REPLICATES}.")


def _add_unmeasured(found: Analysis, experiment: ResultGrid) -> None:
    """The metrics that failed on a healthy run, or that apply to only some runs of a cell."""
    failures = experiment.meta.metric_failures
    treatment = "These runs keep their status, and this metric's statistics leave them out."
    for metric, counts in failures.items():
        heading = f"The metric {metric} failed in {counted(sum(counts.values()), 'run')}"
        text = f"{treatment} Most often: {_cause(Counter(counts).most_common()[0][0])}"
        found.add_finding("warning", heading, text, "metric-failures")
    for metric in experiment.ranked:
        if metric not in failures and "unmeasured" in summarise(experiment, metric):
            text = f"In {name_solvers(experiment, experiment.unmeasured(metric))}. {treatment}"
            found.add_finding("note", f"The metric {metric} does not apply to some runs", text)
    if rows := [(name, n, why) for name, counts in failures.items() for why, n in counts.items()]:
        data = pd.DataFrame(rows, columns=["metric", "runs", "message"])
        message = text_column("Message", "message", "prose")
        columns = [*text_columns("metric"), Column("Runs", "runs"), message]
        found.tables.append(Table("metric-failures", "Failed metrics", treatment, data, columns))


def _reasons(experiment: ResultGrid) -> pd.DataFrame:
    """The runs that went wrong, grouped by solver, status and message; commonest first."""
    wrong = experiment.has_status(*(set(WORDS) - {Status.PENDING}))
    wrong &= experiment.distinct()[..., None]
    cells = np.flatnonzero(wrong)
    codes, messages = pd.factorize(experiment.data[MESSAGE].values[wrong].astype(object))
    patterns = np.array([re.sub(r"\d[\d.e+-]*", "#", text) for text in messages], object)
    runs = pd.DataFrame({"run": range(len(cells)), "pattern": pd.factorize(patterns)[0][codes]})
    runs["solver"] = np.unravel_index(cells, wrong.shape)[0]
    runs["status"] = experiment.data["status"].values[wrong].astype(object)
    alike = runs.groupby(["solver", "status", "pattern"])["run"]
    groups = alike.agg(["size", "first"]).reset_index()
    groups["minor"] = ~groups["status"].isin([status.value for status in FAILED])
    groups = groups.sort_values(["minor", "size"], ascending=[True, False], kind="stable")
    rows = []
    for group in groups.groupby("status").head(MAX_REASONS).to_dict("records"):
        run = np.unravel_index(cells[group["first"]], wrong.shape)
        replay = experiment.replay_command(list(map(int, run)))
        message = str(messages[codes[group["first"]]])[-2000:]
        if group["status"] == Status.NOT_CONVERGED:
            message = message or UNCONVERGED
        solver = experiment.solvers.names[group["solver"]]
        rows.append((solver, group["status"], group["size"], message, replay))
    return pd.DataFrame(rows, columns=["solver", "status", "runs", "message", "replay"])


def _cause(message: str) -> str:
    """The line of a message that names the cause."""
    lines = message.strip().splitlines() or [""]
    return printable(lines[-1] if lines[0].startswith("Traceback") else lines[0], 240)
