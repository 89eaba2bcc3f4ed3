"""An experiment's page, and the files that go beside it."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tensorsweep.report.card import Card
from tensorsweep.report.contents import contents
from tensorsweep.report.experiment import Experiment
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.figures.payload import payload
from tensorsweep.report.figures.render import Rendered, file_name, render
from tensorsweep.report.figures.style import styles
from tensorsweep.report.tables.formats import to_csv, to_latex, to_markdown
from tensorsweep.report.tables.table import SAVED_ROWS
from tensorsweep.report.templating import fill
from tensorsweep.report.text import counted, duration, value_text
from tensorsweep.report.topics.runs import status_counts
from tensorsweep.results.status import FAILED, Status
from tensorsweep.results.store import Results

EXTRA_VIEWS = 3
"""Beyond each figure's first, unless the config chose the figures."""


@dataclass(frozen=True)
class Page:
    html: str
    files: Mapping[str, bytes]
    card: Card


def make_page(results: Results) -> Page:
    meta = results.meta
    common: dict[str, Any] = {"meta": meta, "config": _yaml(meta.config)}
    if meta.skipped:
        card = Card(
            problem=meta.problem,
            description=meta.description,
            config_file=meta.config_file,
            skipped=meta.skipped,
        )
        return Page(fill("skipped.html", **common), {}, card)
    experiment = Experiment.of(results)
    topic, solver_styles = contents(experiment), styles(experiment.solvers.keys)
    figures = render(topic.figures, solver_styles, EXTRA_VIEWS if meta.figures is None else 20)
    files = {
        f"figures/{name}": content for figure in figures for name, content in figure.files.items()
    }
    exports: dict[str, str] = {}
    for table in topic.tables:
        texts = {
            "tex": to_latex(table),
            "md": to_markdown(table),
            "csv": to_csv(table.data.head(len(table.rows))),
        }
        exports |= {f"{table.key}.{suffix}": text for suffix, text in texts.items()}
        if len(table.rows) < len(table.data):
            texts["csv"] = to_csv(table.data.head(SAVED_ROWS))
        files |= {f"tables/{table.key}.{suffix}": text.encode() for suffix, text in texts.items()}
    card = _card(
        experiment,
        [finding.lead for finding in topic.findings if finding.tone == "result"],
        figures,
    )
    drawn = {
        key
        for f in topic.figures
        if isinstance(f, Chart) and f.across == "solver"
        for key in f.axes["solver"].keys
    }
    html = fill(
        "report.html",
        scripted=True,
        **common,
        card=card,
        experiment=experiment,
        setting=_setting(experiment),
        findings=topic.findings,
        charts=[item for item in figures if isinstance(item.figure, Chart)],
        galleries=[item for item in figures if not isinstance(item.figure, Chart)],
        tables=topic.tables,
        saved_rows=SAVED_ROWS,
        toggles=[
            pair
            for pair in zip(experiment.solvers.keys, experiment.solvers.names, strict=True)
            if pair[0] in drawn
        ],
        replay=experiment.replay_command(dict.fromkeys(experiment.dims, 0), 0),
        payload=payload(figures, solver_styles, exports),
    )
    return Page(html, files, card)


def _card(experiment: Experiment, results: list[str], figures: list[Rendered]) -> Card:
    meta, counts = experiment.meta, status_counts(experiment).sum()
    first = figures[0].figure if figures else None
    return Card(
        problem=meta.problem,
        description=meta.description,
        config_file=meta.config_file,
        results=results[:2],
        size=[
            counted(len(experiment.solvers), "solver"),
            *[counted(experiment.points, "grid point")] * bool(experiment.grid),
            counted(experiment.replicates, "run") + " a threshold"
            if meta.searched
            else counted(experiment.replicates, "replicate"),
            counted(int(counts.sum()), "run"),
            f"{duration(meta.compute_seconds)} of fitting",
        ],
        failed=int(np.sum([counts[status.value] for status in FAILED])),
        pending=int(counts[Status.PENDING.value]),
        thumbnail=f"figures/{file_name(first, first.first_view)}.svg" if first else None,
    )


def _setting(experiment: Experiment) -> dict[str, str]:
    """The axes, and the data's parameters that the config gave."""
    given = experiment.meta.config.get("data") or {}
    setting = {
        name: value_text(v)
        for name, v in experiment.meta.data.items()
        if name in given and not isinstance(v, dict)
    }
    for axis in (experiment.fixed | experiment.grid).values():
        names = axis.names if len(axis) <= 6 else [*axis.names[:2], "…", axis.names[-1]]
        setting[axis.title] = ("; " if len(axis.columns) > 1 else ", ").join(names)
    return setting


def _yaml(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(value, text)
    return text.getvalue()
