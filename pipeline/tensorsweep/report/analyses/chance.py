"""Whether the tensors say anything: beyond the covariates, and against shuffled responses."""

import numpy as np

from tensorsweep.report.analyses.analysis import (
    Analysis,
    cell_frame,
    effect,
    interval_sentence,
    metric_name,
)
from tensorsweep.report.tables.table import (
    Column,
    Table,
    axis_columns,
    estimate_column,
    text_column,
)
from tensorsweep.results.grid import ResultGrid
from tensorsweep.results.statistics.standings import standings
from tensorsweep.results.store import P_VALUE, SHUFFLED
from tensorsweep.results.text import number, score
from tensorsweep.wording import counted, listed

BASELINES = ("tensorsweep:CovariatesRegressor", "tensorsweep:CovariatesClassifier")
LEVEL = 0.05


def _baseline(experiment: ResultGrid) -> np.ndarray:
    """For each solver, whether it ignores X."""
    return np.array(
        [experiment.meta.solvers[key].use in BASELINES for key in experiment.solvers.keys]
    )


def _by_solver(experiment: ResultGrid, values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *[1] * len(experiment.grid))


def beyond_covariates(found: Analysis, whole: ResultGrid) -> None:
    ignores, metric = _baseline(whole), whole.headline
    if not metric or ignores.all() or not ignores.any() or whole.meta.searched:
        return
    pairs = [
        standings(whole, metric).between(k, int(ignores.argmax())) for k in range(len(ignores))
    ]
    names = [f"paired_difference{end}" for end in ("", "_low", "_high")]
    shape = tuple(map(len, whole.axes.values()))
    arrays = {name: np.reshape([pair[name] for pair in pairs], shape) for name in [*names, "clear"]}
    gains = arrays[names[0]] * (1 if whole.metrics[metric].better == "higher" else -1)
    arrays["_gain"], clear = gains, arrays.pop("clear").astype(bool)
    arrays["verdict"] = np.where(clear, np.where(gains > 0, "better", "worse"), "not clear")
    data = cell_frame(whole, whole.grid, arrays, _by_solver(whole, ~ignores) & ~np.isnan(gains))
    if data.empty:
        return
    best, adding = data.loc[data["_gain"].idxmax()], data[data["verdict"] == "better"]
    heading = "No solver clearly adds anything to the covariates"
    if len(adding):
        heading = (
            f"The tensors add to the covariates with {listed(dict.fromkeys(adding['_solver']), 4)}"
        )
    text = (
        f"{'At best, the' if len(data) > 1 else 'The'} {metric_name(whole, metric)} of "
        f"{best['_solver']} is {effect(best, 'the covariates alone')}. Every solver's score "
        "includes what the covariates predict."
    )
    found.add_finding("result", heading, text, "covariates")
    columns = [
        *axis_columns(whole.axes),
        estimate_column("Difference", names[0]),
        text_column("Verdict", "verdict", "verdict"),
    ]
    caption = (
        f"Each solver's {metric_name(whole, metric)} less that of the covariates alone, on the "
        f"same samples. {interval_sentence(whole, data[names[1]])}"
    )
    title = "What the tensors add to the covariates"
    found.tables.append(Table("covariates", title, caption, data, columns, keys=len(whole.axes)))


def against_shuffles(found: Analysis, whole: ResultGrid) -> None:
    metric = whole.headline
    if not metric or P_VALUE.format(metric) not in whole.data:
        return
    null, p = (whole.data[name.format(metric)].values for name in (SHUFFLED, P_VALUE))
    scored = np.isfinite(null).sum(axis=-1)
    arrays = {
        "observed": whole.data[metric].values.mean(axis=-1),
        "shuffled": np.nansum(null, axis=-1) / np.where(scored, scored, np.nan),
        "scored": scored,
        "p": p,
    }
    data = cell_frame(whole, whole.grid, arrays, _by_solver(whole, ~_baseline(whole)))
    tested, shuffles = data.dropna(subset="p").sort_values("p"), null.shape[-1]
    if tested.empty:
        found.add_finding("note", "There are no p-values yet", "They need every shuffled run.")
        return
    below = int((tested["p"] <= LEVEL).sum())
    heading = (
        f"Against shuffled responses, p ≤ {LEVEL} in {below} of {counted(len(tested), 'test')}"
    )
    values = listed((f"{row['_solver']} p = {number(row['p'])}" for _, row in tested.iterrows()), 4)
    text = f"By {metric_name(whole, metric)}, in {counted(shuffles, 'permutation')}: {values}."
    if len(tested) > 1:
        text += f" Each stands alone; for the best of them, multiply it by {len(tested)}."
    if (tested["scored"] < shuffles).any():
        text += " Some shuffled runs have no score, and count against the solver."
    found.add_finding("result", heading, text, "permutations")
    columns = [
        *axis_columns(whole.axes),
        Column("Observed", "observed", score),
        Column("Mean when shuffled", "shuffled", score),
        Column("Shuffles scored", "scored"),
        Column("p-value", "p"),
    ]
    caption = (
        f"The mean {metric_name(whole, metric)} over the replicates. The shuffles keep groups and "
        "the covariates' effect, so p tests what the tensors add to them."
    )
    title = "Permutation tests"
    found.tables.append(Table("permutations", title, caption, data, columns, keys=len(whole.axes)))
