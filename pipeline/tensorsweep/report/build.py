"""Write an experiment's page, and the files that go beside it."""

import io
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from tensorsweep.report.analyse import analyse_experiment
from tensorsweep.report.analyses.analysis import Analysis
from tensorsweep.report.analyses.runs import name_solvers, status_counts
from tensorsweep.report.figures.chart import Chart
from tensorsweep.report.figures.payload import payload
from tensorsweep.report.figures.render import SAVED_VIEWS, file_name, render
from tensorsweep.report.figures.style import styles
from tensorsweep.report.index import ENTRY_FILE, IndexEntry, read_entry
from tensorsweep.report.tables.formats import to_csv, to_latex, to_markdown
from tensorsweep.report.tables.table import SAVED_ROWS
from tensorsweep.report.templating import fill_template
from tensorsweep.results.atomic import write_file
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.status import FAILED, Status
from tensorsweep.results.store import Results
from tensorsweep.results.text import counted, duration, value_text

EXTRA_VIEWS = 3
"""Beyond each figure's first, unless the config chose the figures."""


def build_report(results: Results, folder: Path) -> Path:
    """Write `folder/NAME.html`, and its figures and tables under `folder/NAME/`.

    Of the files already there, only those that the last build wrote are removed.
    """
    meta, assets = results.meta, folder / results.meta.name
    entry = IndexEntry(problem=meta.problem, description=meta.description, skipped=meta.skipped)
    entry.config_file, entry.stale = meta.config_file, sum(meta.stale.values())
    files: dict[str, bytes] = {}
    if meta.skipped:
        html = fill_template("skipped.html", meta=meta, config=_yaml(meta.config))
    else:
        html, files = _page(ResultGrid.of(results), entry)
    obsolete = {assets / name for name in set(read_entry(assets).files) - files.keys()}
    for path in obsolete.intersection(assets.glob("*/*")):
        path.unlink()
    entry.files, entry.built = list(files), datetime.now(UTC)
    for name, content in ({ENTRY_FILE: entry.model_dump_json().encode()} | files).items():
        write_file(assets / name, content)
    return write_file(folder / f"{meta.name}.html", html)


def _page(experiment: ResultGrid, entry: IndexEntry) -> tuple[str, dict[str, bytes]]:
    """The HTML, and the contents of the files beside it. It also completes `entry`."""
    meta = experiment.meta
    analysis, solver_styles = analyse_experiment(experiment), styles(meta.solvers, meta.style_slots)
    extra_views = EXTRA_VIEWS if meta.figures is None else SAVED_VIEWS
    figures = render(analysis.figures, solver_styles, extra_views)
    files = {f"figures/{name}": data for item in figures for name, data in item.files.items()}
    exports: dict[str, str] = {}
    for table in analysis.tables:
        texts = {
            "tex": to_latex(table),
            "md": to_markdown(table),
            "csv": to_csv(table.data.head(len(table.rows)), table.warning),
        }
        exports |= {f"{table.key}.{suffix}": text for suffix, text in texts.items()}
        if len(table.rows) < len(table.data):
            texts["csv"] = to_csv(table.data.head(SAVED_ROWS), table.warning)
        files |= {f"tables/{table.key}.{suffix}": text.encode() for suffix, text in texts.items()}
    _describe_runs(entry, experiment, analysis)
    curves = [f for f in analysis.figures if isinstance(f, Chart) and f.across == "solver"]
    drawn = {key for chart in curves for key in chart.axes["solver"].keys}
    html = fill_template(
        "report.html",
        scripted=True,
        meta=meta,
        config=_yaml(meta.config),
        entry=entry,
        setting=_setting(experiment),
        findings=analysis.findings,
        tables=analysis.tables,
        charts=[item for item in figures if isinstance(item.figure, Chart)],
        galleries=[item for item in figures if not isinstance(item.figure, Chart)],
        saved_rows=SAVED_ROWS,
        toggles={key: name for key, name in experiment.solver_names.items() if key in drawn},
        stale_solvers=name_solvers(experiment, experiment.stale, most=len(experiment.solvers)),
        replay=experiment.replay_command([0] * (len(experiment.dims) + 1)),
        payload=payload(figures, solver_styles, exports),
    )
    return html, files


def _describe_runs(entry: IndexEntry, experiment: ResultGrid, analysis: Analysis) -> None:
    meta, counts = experiment.meta, status_counts(experiment).sum()
    entry.results = [f.heading for f in analysis.findings if f.severity == "result"][:2]
    entry.size = [
        counted(len(experiment.solvers), "solver"),
        *[counted(experiment.points, "grid point")] * bool(experiment.grid),
        counted(experiment.replicates, "run") + " a threshold"
        if meta.searched
        else counted(experiment.replicates, "replicate"),
        counted(int(counts.sum()), "run"),
        f"{duration(meta.compute_seconds)} of fitting",
    ]
    entry.failed = int(sum(counts[status.value] for status in FAILED))
    entry.pending = int(counts[Status.PENDING.value])
    for first in analysis.figures[:1]:
        entry.thumbnail = f"figures/{file_name(first, first.first_view)}.svg"


def _setting(experiment: ResultGrid) -> dict[str, str]:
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
