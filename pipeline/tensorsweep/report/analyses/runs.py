"""What failed, did not converge, is infeasible or is pending, and why."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, Severity, metric_name
from tensorsweep.report.analyses.regions import how_many, which
from tensorsweep.report.tables.table import (
    SAVED_ROWS,
    SHOWN_ROWS,
    Column,
    Table,
    text_column,
    text_columns,
)
from tensorsweep.results.grid import MESSAGE, ResultGrid
from tensorsweep.results.statistics.evidence import Sampling
from tensorsweep.results.statistics.summary import summarise
from tensorsweep.results.status import FAILED, UNASKED, Status
from tensorsweep.results.text import printable, span
from tensorsweep.wording import counted, duration, listed

NO_REASON = "The solver gave no reason."
BUSY_RATIO, BUSY_SECONDS = 1.5, 10.0
"""Clock time beyond this factor of the CPU time, and this much more, is worth pointing out."""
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
_MESSAGE_COLUMNS = [
    text_column("Message", "message", "prose"),
    text_column("Replay", "replay", "command"),
]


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
    counts, listing = status_counts(whole).drop(columns=[s.value for s in UNASKED]), _listing(whole)
    total = int(counts.to_numpy().sum())
    for status, (severity, words, treatment) in WORDS.items():
        if not (runs := counts[status.value].sum()):
            continue
        if treatment == WORST and whole.headline and not whole.metrics[whole.headline].better:
            treatment = "A metric without a better direction leaves them out."
        text = f"In {name_solvers(whole, whole.has_status(status))}. {treatment}".strip()
        reasons = _reasons(whole, whole.has_status(status))
        if status is not Status.PENDING and (reason := reasons[0])[0]:
            label = f"The reason in {reason[1]:,} of them" if len(reasons) > 1 else "Reason"
            text += f" {label}: {_cause(reason[0])}"
        heading = f"{runs:,} of {counted(total, 'run')} {words}"
        found.add_finding(
            severity, heading, text, "runs" if status is Status.PENDING else "failures"
        )
    if counts[Status.OK.value].sum() == total:
        every = f"{'All ' * (total > 1)}{counted(total, 'run')}"
        found.add_finding("note", f"{every} finished without a failure")
    else:
        data = counts.loc[:, counts.any()].reset_index(names="solver")
        columns = [*text_columns("solver"), *(Column(s, s) for s in data.columns[1:])]
        caption = "A solver that an axis does not apply to is counted once along it."
        found.tables.append(Table("runs", "Runs by status", caption, data, columns))
    if len(listing):
        columns = [*text_columns("solver", "status"), *_MESSAGE_COLUMNS]
        caption = (
            "Paste a command in the folder where the sweep ran. One run of each kind comes first."
        )
        title = "Failed and unconverged runs"
        found.tables.append(Table("failures", title, caption, listing, columns, 12))
    _add_excluded(found, whole)
    _add_warnings(found, whole)
    _add_unmeasured(found, whole)
    _add_precision(found, whole)
    _add_waiting(found, whole)


def _add_excluded(found: Analysis, experiment: ResultGrid) -> None:
    if points := int(experiment.has_status(Status.EXCLUDED).any((0, -1)).sum()):
        heading = (
            f"The config excludes runs at {points:,} of {counted(experiment.points, 'grid point')}"
        )
        found.add_finding(
            "note", heading, f"It keeps those where {experiment.meta.config['where']}."
        )


def _add_warnings(found: Analysis, experiment: ResultGrid) -> None:
    """What plug-ins warned of in runs that are otherwise healthy."""
    warned = experiment.has_status(Status.OK) & (experiment.data[MESSAGE].values != "")
    if not (warned := warned & experiment.distinct()[..., None]).any():
        return
    heading = f"{counted(int(warned.sum()), 'run')} gave warnings"
    text = f"In {name_solvers(experiment, warned)}. Their scores count."
    text += f" Most often: {_cause(_reasons(experiment, warned)[0][0])}"
    found.add_finding("warning", heading, text, "warnings")
    cells, messages = np.argwhere(warned), experiment.data[MESSAGE].values[warned]
    kinds = _kinds(messages) * len(experiment.solvers) + cells[:, 0]
    _, first, counts = np.unique(kinds, return_index=True, return_counts=True)
    rows = [
        (
            experiment.solvers.names[cells[k, 0]],
            n,
            str(messages[k]),
            experiment.replay_command(cells[k].tolist()),
        )
        for n, k in sorted(zip(counts, first, strict=True), reverse=True)[:SHOWN_ROWS]
    ]
    data = pd.DataFrame(rows, columns=["solver", "runs", "message", "replay"])
    columns = [*text_columns("solver"), Column("Runs", "runs"), *_MESSAGE_COLUMNS]
    caption = "One run of each kind. Paste a command in the folder where the sweep ran."
    found.tables.append(Table("warnings", "Warnings", caption, data, columns, 12))


def _add_precision(found: Analysis, experiment: ResultGrid) -> None:
    precision = experiment.meta.precision
    if not precision or not experiment.has_values(metric := str(precision.metric)):
        return
    summary = summarise(experiment, metric)
    with np.errstate(invalid="ignore"):
        half = (summary["high"].values - summary["low"].values) / 2
    is_constant = summary["least"].values == summary["greatest"].values
    narrow = (half <= precision.within * (1 + 1e-9)) | (np.isnan(half) & is_constant)
    short = np.asarray((~narrow & ~np.isnan(summary["centre"].values)).any(0))
    used = (~experiment.has_status(*UNASKED, Status.PENDING)).sum(-1).max(0)
    goal = f"{metric_name(experiment, metric)} to within ±{precision.within:g}"
    if not short.any():
        found.add_finding(
            "note",
            f"Every interval gives the {goal}",
            f"That took {span(used[used > 0])} replicates.",
        )
        return
    advice = "Raise `replicates`, unless runs failed or are pending."
    if experiment.samplings != [Sampling.DRAWS]:
        advice = "Replicates of one dataset narrow an interval only so far."
    heading = f"The intervals do not give the {goal}{how_many(experiment, short)}"
    text = f"{which(experiment, short)} {advice}".strip()
    found.add_finding("warning", heading, text, "summary")


def _add_waiting(found: Analysis, experiment: ResultGrid) -> None:
    if experiment.time != "cpu_seconds":
        return
    once = experiment.distinct()[..., None] & ~np.isnan(experiment.data["cpu_seconds"].values)
    clock, cpu = (experiment.data[name].values[once].sum() for name in ("seconds", "cpu_seconds"))
    if clock > max(BUSY_RATIO * cpu, cpu + BUSY_SECONDS):
        heading = f"The fits took {duration(clock)} by the clock, for {duration(cpu)} of CPU time"
        found.add_finding("note", heading, "Solvers are compared by CPU time, without any waiting.")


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


def _kinds(messages: np.ndarray) -> np.ndarray:
    """A code for each message, shared by those that differ only in their numbers."""
    codes, distinct = pd.factorize(messages.astype(object))
    patterns = np.array([re.sub(r"\d[\d.e+-]*", "#", text) for text in distinct], object)
    return pd.factorize(patterns)[0][codes]


def _reasons(experiment: ResultGrid, runs: np.ndarray) -> list[tuple[str, int]]:
    """The first message of each kind and its number of runs: the commonest first, none last."""
    messages = experiment.data[MESSAGE].values[runs & experiment.distinct()[..., None]]
    _, first, counts = np.unique(_kinds(messages), return_index=True, return_counts=True)
    found = [(str(messages[index]), int(n)) for index, n in zip(first, counts, strict=True)]
    return sorted(found, key=lambda reason: (not reason[0], -reason[1]))


def _listing(experiment: ResultGrid) -> pd.DataFrame:
    """Every run that went wrong; of the infeasible ones, which never ran, one of each kind."""
    wrong = experiment.has_status(*(set(WORDS) - {Status.PENDING}))
    wrong &= experiment.distinct()[..., None]
    cells, messages = np.argwhere(wrong), experiment.data[MESSAGE].values[wrong].astype(object)
    runs = pd.DataFrame({"status": experiment.data["status"].values[wrong].astype(object)})
    runs["is_repeat"] = runs.assign(solver=cells[:, 0], kind=_kinds(messages)).duplicated()
    runs["is_minor"] = ~runs["status"].isin([status.value for status in FAILED])
    runs = runs[~(runs["is_repeat"] & (runs["status"] == Status.INFEASIBLE.value))]
    runs = runs.sort_values(["is_repeat", "is_minor"], kind="stable").head(SAVED_ROWS + 1)
    rows = [
        (
            experiment.solvers.names[cells[index, 0]],
            status,
            str(messages[index])[-2000:] or NO_REASON,
            experiment.replay_command(cells[index].tolist()),
        )
        for index, status in zip(runs.index, runs["status"], strict=True)
    ]
    return pd.DataFrame(rows, columns=["solver", "status", "message", "replay"])


def _cause(message: str) -> str:
    """The line of a message that names the cause, as a sentence."""
    lines = message.strip().splitlines() or [""]
    line = printable(lines[-1] if lines[0].startswith("Traceback") else lines[0], 240)
    return line if line.endswith((".", "?", "!")) else f"{line}."
