"""Write an experiment's page, and the files that go beside it."""

import io
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tensorsweep.report.analyse import analyse_experiment
from tensorsweep.report.analyses.analysis import Analysis, units
from tensorsweep.report.analyses.runs import name_solvers, status_counts
from tensorsweep.report.figures.chart import FRAME, Chart, Gallery
from tensorsweep.report.figures.draw_chart import swatch
from tensorsweep.report.figures.files import Raster, pdf_shared, svg_file, svg_glyphs
from tensorsweep.report.figures.fonts import Glyph
from tensorsweep.report.figures.payload import payload
from tensorsweep.report.figures.render import Rendered, render
from tensorsweep.report.figures.saving import SAVED_VIEWS, file_name, saved_files
from tensorsweep.report.index import ENTRY_FILE, IndexEntry, read_entry
from tensorsweep.report.tables.formats import Export, csv_export, markdown_export, to_csv
from tensorsweep.report.tables.latex import latex_export
from tensorsweep.report.tables.table import SAVED_ROWS, Table
from tensorsweep.report.templating import fill_template
from tensorsweep.results.atomic import write_file
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.status import FAILED, UNASKED, Status
from tensorsweep.results.store import Results
from tensorsweep.results.styles import styles
from tensorsweep.results.text import value_text
from tensorsweep.wording import counted, duration

EXTRA_VIEWS = 3
"""Beyond each figure's first, unless the config chose the figures."""
INLINE_MARKS, INLINE_BYTES = 5000, 120_000
"""An opening view with more is left to the page's script, which has its data anyway."""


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
    figures = [render(figure, solver_styles) for figure in analysis.figures]
    glyphs = frozenset[Glyph]().union(*(used for item in figures for used in item.glyphs()))
    pdf_objects = pdf_shared(glyphs)
    saved = saved_files(figures, pdf_objects, EXTRA_VIEWS if meta.figures is None else SAVED_VIEWS)
    files = {f"figures/{name}": content for name, content in saved.items()}
    exports: dict[str, Export] = {}
    for table in analysis.tables:
        for suffix, export in _exports(table).items():
            exports[name := f"{table.key}.{suffix}"], text = export, export.text()
            if suffix == "csv" and table.left_out:
                text = to_csv(table.data.head(SAVED_ROWS), table.warning)
            files[f"tables/{name}"] = text.encode(errors="replace")
    _describe_runs(entry, experiment, analysis)
    charts = [figure for figure in analysis.figures if isinstance(figure, Chart)]
    drawn = {key for chart in charts for key in chart.axes["solver"].keys}
    toggles = [
        (key, name, swatch(0, 0, solver_styles[key]).svg)
        for key, name in experiment.solver_names.items()
        if key in drawn
    ]
    html = fill_template(
        "report.html",
        scripted=True,
        meta=meta,
        config=_yaml(meta.config),
        entry=entry,
        setting=_setting(experiment),
        findings=analysis.findings,
        tables=analysis.tables,
        charts=charts,
        galleries=[figure for figure in analysis.figures if isinstance(figure, Gallery)],
        opening_views={item.figure.key: _opening_view(item) for item in figures},
        glyphs=svg_glyphs(glyphs),
        file_name=file_name,
        frame_dim=FRAME,
        saved_rows=SAVED_ROWS,
        toggles=toggles,
        stale_solvers=name_solvers(experiment, experiment.stale, most=len(experiment.solvers)),
        replay=experiment.replay_command([0] * (len(experiment.dims) + 1)),
        payload=payload(meta.name, figures, pdf_objects, exports),
    )
    return html, files


def _exports(table: Table) -> dict[str, Export]:
    shown = csv_export(table.data.head(len(table.rows)), table.warning)
    return {"tex": latex_export(table), "md": markdown_export(table), "csv": shown}


def _opening_view(item: Rendered) -> str:
    """For a reader without scripts."""
    figure, view = item.figure, item.figure.first_view
    panels = figure.panels[view] if isinstance(figure, Gallery) else None
    images = panels.encoded if panels and sum(map(len, panels.encoded)) < INLINE_BYTES else []
    with_data = np.ptp(item.marks.offsets[view : view + 2]) < INLINE_MARKS
    return svg_file(*item.view(view, list(map(Raster, images)), with_data), with_glyphs=False)


def _describe_runs(entry: IndexEntry, experiment: ResultGrid, analysis: Analysis) -> None:
    meta, counts = experiment.meta, status_counts(experiment).sum()
    entry.results = [f.heading for f in analysis.findings if f.severity == "result"][:2]
    entry.size = [
        counted(len(experiment.solvers), "solver"),
        *[counted(experiment.points, "grid point")] * bool(experiment.grid),
        counted(experiment.replicates, "run") + " a threshold"
        if meta.searched
        else units(experiment),
        counted(int(counts.drop([status.value for status in UNASKED]).sum()), "run"),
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
