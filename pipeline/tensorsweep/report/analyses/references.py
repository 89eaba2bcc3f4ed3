"""Published figures beside ours."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import pandas as pd

from tensorsweep.report.analyses.analysis import Analysis, interval_sentence
from tensorsweep.report.tables.table import Column, Table, text_column, text_columns
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.averaging import averaged
from tensorsweep.results.statistics.verdicts import judge
from tensorsweep.results.text import score, value_text
from tensorsweep.wording import counted, listed


def analyse(found: Analysis, whole: ResultGrid, shown: ResultGrid) -> None:
    rows = []
    for reference in whole.meta.references:
        measured, verdict, reason = judge(whole, reference)
        rows.append(
            {
                "source": reference.source,
                "solver": whole.solver_names.get(reference.solver, reference.solver),
                "metric": f"{reference.statistic} {reference.metric}",
                "at": ", ".join(f"{name} = {value_text(v)}" for name, v in reference.at.items()),
                "published": reference.value,
                **asdict(measured),
                "verdict": verdict,
                "reason": ". ".join(filter(None, [reason.rstrip("."), reference.note])),
            }
        )
    if not rows:
        return
    data = pd.DataFrame(rows)
    columns = [
        *text_columns("source", "solver", "metric", "at"),
        Column("Published", "published", value_text),
        Column("Ours", "ours", score, ("low", "high")),
        text_column("Verdict", "verdict", "verdict"),
        text_column("Reason", "reason", "prose"),
    ]
    caption = (
        "“Reproduced” means within the reference's tolerance, or inside our interval or, where "
        f"there is none, the range of our runs. {interval_sentence(averaged(whole), data['low'])}"
    )
    tally = listed(f"{n} {verdict}" for verdict, n in Counter(data["verdict"]).most_common())
    heading = f"Of {counted(len(rows), 'published figure')}: {tally}"
    text = f"From {listed(dict.fromkeys(data['source']), 3)}."
    if worse := [row for row in rows if row["verdict"] == "worse"]:
        text += f" Worse: {listed(map(_shortfall, worse), 4)}."
    if unsure := int((data["verdict"].isin(["better", "worse"]) & data["low"].isna()).sum()):
        text += f" We have no interval for {unsure:,} of those called better or worse."
    found.add_finding("result", heading, text, "references")
    found.tables.append(
        Table("references", "Published against measured", caption, data, columns, keys=4)
    )


def _shortfall(row: dict[str, Any]) -> str:
    place = f" at {row['at']}" * bool(row["at"])
    return f"{row['solver']} ({score(row['ours'])} against {value_text(row['published'])}{place})"
