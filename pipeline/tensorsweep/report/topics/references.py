"""Published figures beside ours."""

from collections import Counter
from dataclasses import asdict

import pandas as pd

from tensorsweep.report.experiment import Experiment
from tensorsweep.report.statistics.verdicts import judge
from tensorsweep.report.tables.table import Column, Table, text_column
from tensorsweep.report.text import counted, listed, score, value_text
from tensorsweep.report.topics.topic import Finding, Topic, interval_sentence


def topic(whole: Experiment, shown: Experiment) -> Topic:
    names = dict(zip(whole.solvers.keys, whole.solvers.names, strict=True))
    rows = []
    for reference in whole.meta.references:
        measured, verdict, reason = judge(whole, reference)
        rows.append(
            {
                "source": reference.source,
                "solver": names.get(reference.solver, reference.solver),
                "metric": f"{reference.statistic} {reference.metric}",
                "at": ", ".join(f"{name} = {value_text(v)}" for name, v in reference.at.items()),
                "published": reference.value,
                **asdict(measured),
                "verdict": verdict,
                "reason": ". ".join(filter(None, [reason.rstrip("."), reference.note])),
            }
        )
    if not rows:
        return Topic()
    data = pd.DataFrame(rows)
    columns = [
        *(text_column(name.capitalize(), name) for name in ("source", "solver", "metric", "at")),
        Column("Published", "published", value_text),
        Column("Ours", "ours", score, ("low", "high")),
        text_column("Verdict", "verdict", "verdict"),
        text_column("Reason", "reason", "prose"),
    ]
    caption = (
        "“Reproduced” means within the reference's tolerance, or inside our interval. "
        + interval_sentence(whole)
    )
    tally = Counter(data["verdict"])
    lead = f"Of {counted(len(rows), 'published figure')}: " + listed(
        f"{count} {verdict}" for verdict, count in tally.most_common()
    )
    worse = [
        f"{row['solver']} ({row['at'] or row['metric']})"
        for row in rows
        if row["verdict"] == "worse"
    ]
    text = (
        f"From {listed(dict.fromkeys(data['source']), 3)}."
        + f" Worse: {listed(worse, 4)}." * bool(worse)
    )
    return Topic(
        [Finding("result", lead, text, "references")],
        tables=[Table("references", "Published against measured", caption, data, columns)],
    )
