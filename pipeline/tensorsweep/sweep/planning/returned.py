"""The metrics of a `run`, which are known only from what its function returns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tensorsweep.errors import InputError
from tensorsweep.results.meta import COVERED, ERROR, WIDTH, Metric
from tensorsweep.sweep.config.schema import Experiment, ExtraMetric

RENAMED = "returned_{}"
"""For a key whose name the dataset has already, for an axis or for a variable of its own."""


@dataclass(frozen=True)
class Returned:
    taken: Collection[str]
    described: Mapping[str, ExtraMetric]
    """What the config says of some keys."""
    named: Sequence[str]
    """Every name that the config takes for a metric."""
    truths: Mapping[tuple[str, str], Any]
    """(estimate, setting's id) → the value of the parameter that is its truth."""

    def values(self, returned: Mapping[str, Any], setting: str) -> dict[str, Any]:
        """Under the dataset's names, with each estimate's error and whether its interval covers."""
        values = {self._name(key, value): value for key, value in returned.items()}
        for name, about in self.described.items():
            truth = self.truths.get((name, setting), about.truth)
            truth = values.get(truth) if isinstance(truth, str) else truth
            if truth is None or name not in values:
                continue
            values[ERROR.format(name)] = float(values[name]) - float(truth)
            ends = [float(values.get(end, "nan")) for end in about.interval or ()]
            if ends and not any(end != end for end in ends):
                values[COVERED.format(name)] = ends[0] <= float(truth) <= ends[1]
                values[WIDTH.format(name)] = ends[1] - ends[0]
        return values

    def _name(self, key: str, value: Any) -> str:
        is_taken = key in self.taken or key.startswith(("chosen_", "threshold_", "previous_"))
        return (
            RENAMED.format(key)
            if is_taken or (key == "success" and type(value) is not bool)
            else key
        )

    def metrics(self, rows: Iterable[Mapping[str, Any]]) -> dict[str, Metric]:
        """In the order in which the function gives them. Booleans are rates."""
        is_rate: dict[str, bool] = {}
        for row in rows:
            for name, value in row.items():
                is_rate[name] = is_rate.get(name, True) and type(value) is bool
        minor = {RENAMED.format(name) for name in self.taken} - set(self.named)
        for name, about in self.described.items():
            minor |= {
                *(about.interval or ()),
                str(about.truth),
                ERROR.format(name),
                WIDTH.format(name),
            }
        metrics = {}
        for name in sorted(is_rate, key=minor.__contains__):
            about = self.described.get(name) or ExtraMetric()
            metrics[name] = Metric(
                label=about.label or name,
                better=about.better if "better" in about.model_fields_set else None,
                log=about.log,
                rate=is_rate[name],
                bounds=(0, 1) if is_rate[name] else (None, None),
                featured=name not in minor,
            )
        return metrics

    def never_returned(self, names: Collection[str]) -> dict[str, str]:
        """What the config names and no run has, which is usually misspelt → what to say."""
        reason = f"the function never returned this key; its metrics are {', '.join(names)}"
        return {name: reason for name in self.named if name not in names}


def find_returned(
    written: Experiment, taken: Collection[str], parameters: Mapping[str, Mapping[str, Any]]
) -> Returned:
    """`parameters` are each setting's, by its id."""
    described = {name: about for name, about in written.metrics.items() if not about.use}
    truths = {}
    for name, about in described.items():
        for setting, values in parameters.items():
            if about.truth in values:
                truths[name, setting] = truth = values[str(about.truth)]
                if not isinstance(truth, int | float):
                    raise InputError(f"metrics.{name}.truth: it should be a number, not {truth!r}")
    keys = [about.truth for name, about in described.items() if isinstance(about.truth, str)]
    keys = [key for key in keys if not any(key in values for values in parameters.values())]
    keys += [end for about in described.values() for end in about.interval or ()]
    own = {"seconds", "cpu_seconds", "iterations", *["success"] * bool(written.success)}
    named = [name for name in [*described, *keys, *named_metrics(written)] if name not in own]
    for name in set(named) & set(taken):
        raise InputError(
            f"the dataset has a {name} already, so the key {name} is called {RENAMED.format(name)}"
        )
    return Returned({*taken, *own}, described, list(dict.fromkeys(named)), truths)


def named_metrics(written: Experiment) -> list[str]:
    """Every name that the config's criteria, figures and references take for a metric."""
    names: list[str | None] = [reference.metric for reference in written.references]
    for figure in written.figures or []:
        names += [figure.x] * (figure.kind == "scatter") + [figure.y] * (figure.kind != "heatmap")
        names.append(figure.color)
    names += [one.metric for one in (written.success, written.precision) if one]
    return list(filter(None, [written.headline, *names]))
