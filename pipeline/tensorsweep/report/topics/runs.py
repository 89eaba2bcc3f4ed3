"""What failed, did not converge, is infeasible or is pending, and why."""

import re

import numpy as np
import pandas as pd

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.intervals import ENOUGH
from tensorsweep.report.tables.table import Column, Table, text_column
from tensorsweep.report.text import counted, listed, printable
from tensorsweep.report.topics.topic import Finding, Tone, Topic
from tensorsweep.results.status import FAILED, Status

MOST_REASONS = 60
UNCONVERGED = "The solver stopped without meeting its own criterion."
WORDS: dict[Status, tuple[Tone, str]] = {
    Status.CRASHED: ("failure", "crashed"),
    Status.ERROR: ("failure", "raised an error"),
    Status.TIMEOUT: ("failure", "timed out"),
    Status.DIVERGED: ("failure", "diverged"),
    Status.PENDING: ("warning", "pending"),
    Status.NOT_CONVERGED: ("warning", "did not converge"),
    Status.INFEASIBLE: ("note", "infeasible"),
}


def status_counts(experiment: Experiment) -> pd.DataFrame:
    """Solver × status, counting each run of a broadcast solver once."""
    distinct, size = experiment.distinct()[..., None], len(experiment.solvers)
    masks = {status.value: experiment.has_status(status) & distinct for status in Status}
    counts = {status: mask.reshape(size, -1).sum(1) for status, mask in masks.items()}
    return pd.DataFrame(counts, index=experiment.solvers.names)


def topic(whole: Experiment, shown: Experiment) -> Topic:
    found, counts, reasons = Topic(), status_counts(whole), _reasons(whole)
    total = int(counts.to_numpy().sum())
    for status, (tone, words) in WORDS.items():
        if not (tally := counts[status.value]).any():
            continue
        by_solver = listed(f"{name} ({count:,})" for name, count in tally[tally > 0].items())
        messages = reasons.loc[reasons["status"] == status.value, "message"].tolist()
        reason = ""
        if messages and messages[0] not in ("", UNCONVERGED):
            reason = (
                f" {'Most often' if len(set(messages)) > 1 else 'Reason'}: {_gist(messages[0])}"
            )
        fate = {
            Status.NOT_CONVERGED: "Their scores count.",
            Status.PENDING: "All numbers leave them out.",
        }
        fate |= dict.fromkeys(FAILED, "They count as worse than any scored run.")
        text = " ".join(filter(None, [f"In {by_solver}.", fate.get(status)])) + reason
        lead = f"{tally.sum():,} of {counted(total, 'run')} {words}"
        found.findings.append(Finding(tone, lead, text, "failures" if messages else "runs"))
    if not found.findings:
        found.findings.append(
            Finding(
                "note", f"{'All ' * (total > 1)}{counted(total, 'run')} finished without a failure"
            )
        )
    else:
        data = counts.loc[:, counts.any()]
        columns = [text_column("Solver", "solver"), *(Column(str(s), str(s)) for s in data)]
        caption = "A solver that an axis does not apply to is counted once along it."
        found.tables.append(
            Table("runs", "Runs by status", caption, data.reset_index(names="solver"), columns)
        )
    if len(reasons):
        columns = [
            *(text_column(name.capitalize(), name) for name in ("solver", "status")),
            Column("Runs", "runs"),
            text_column("Message", "message", "prose"),
            text_column("Replay the first", "replay", "command"),
        ]
        caption = "Messages that differ only in their numbers share a row."
        found.tables.append(
            Table("failures", "Failures and their reasons", caption, reasons, columns)
        )
    if whole.replicates < ENOUGH and not whole.meta.searched:
        lead = f"{whole.replicates} replicates are too few for a 95% interval"
        text = "Brackets show the whole range over replicates."
        if whole.replicates == 1:
            lead, text = "One replicate gives no interval", "Differences may be chance."
        found.findings.append(Finding("note", lead, f"{text} Run at least {ENOUGH}."))
    return found


def _reasons(experiment: Experiment) -> pd.DataFrame:
    """The runs that went wrong, grouped by solver, status and message; commonest first."""
    wrong = (
        experiment.has_status(*(set(WORDS) - {Status.PENDING})) & experiment.distinct()[..., None]
    )
    cells = np.flatnonzero(wrong)
    codes, messages = pd.factorize(experiment.data["message"].values[wrong].astype(object))
    patterns = pd.factorize(
        np.array([re.sub(r"\d[\d.e+-]*", "#", text) for text in messages], object)
    )[0]
    runs = pd.DataFrame(
        {
            "solver": np.unravel_index(cells, wrong.shape)[0],
            "status": experiment.data["status"].values[wrong].astype(object),
            "pattern": patterns[codes],
            "run": np.arange(len(cells)),
        }
    )
    groups = (
        runs.groupby(["solver", "status", "pattern"])["run"].agg(["size", "first"]).reset_index()
    )
    groups["minor"] = ~groups["status"].isin([status.value for status in FAILED])
    groups = groups.sort_values(["minor", "size"], ascending=[True, False], kind="stable")
    rows = []
    for group in groups.groupby("status").head(MOST_REASONS).to_dict("records"):
        *position, replicate = map(int, np.unravel_index(cells[group["first"]], wrong.shape))
        replay = experiment.replay_command(
            dict(zip(experiment.dims, position, strict=True)), replicate
        )
        message = str(messages[codes[group["first"]]])[-2000:]
        if group["status"] == Status.NOT_CONVERGED:
            message = message or UNCONVERGED
        solver = experiment.solvers.names[group["solver"]]
        rows.append((solver, group["status"], group["size"], message, replay))
    return pd.DataFrame(rows, columns=["solver", "status", "runs", "message", "replay"])


def _gist(message: str) -> str:
    """The line of a message that names the cause."""
    lines = message.strip().splitlines() or [""]
    return printable(lines[-1] if lines[0].startswith("Traceback") else lines[0], 240)
