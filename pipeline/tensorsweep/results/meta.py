"""The description that travels with an experiment's dataset, as JSON in its attributes."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Label = bool | int | float | str
Statistic = Literal["median", "mean"]
ERROR, COVERED, WIDTH = "{}_error", "{}_covered", "{}_width"
"""The metrics that follow from an estimate with a known truth."""


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Metric(Model):
    """How to show a metric."""

    label: str
    """In matplotlib's mathtext."""
    better: Literal["lower", "higher"] | None = "lower"
    """None for a quantity that ranks nothing, such as a floor or a parameter count."""
    log: bool = False
    baseline: str | None = None
    """Another metric to draw beside this one: its floor, or its chance level."""
    trials: str | None = None
    """For a proportion: the metric that holds its denominator, for a binomial interval."""
    rate: bool = False
    """Whether every value is 0 or 1. Its summary is then a mean, whatever the `statistic`."""
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and greatest possible values, which an interval does not pass."""
    featured: bool = False
    """Whether it gets figures and intervals even though it ranks nothing."""


class Figure(Model):
    """A figure that a config or a problem asks for."""

    kind: Literal["curve", "heatmap", "scatter"] = "curve"
    x: str
    """An axis; for a scatter, a metric or `seconds`."""
    y: str
    """A metric; for a heat map, a second axis."""
    color: str | None = None
    """A heat map's metric; by default the headline."""
    solvers: list[str] | None = None
    at: dict[str, Label] = {}
    """Axes to hold fixed. The others become selectors."""
    title: str | None = None
    log_x: bool | None = None
    log_y: bool | None = None


class Reference(Model):
    """A published figure to set ours beside."""

    source: str
    solver: str
    metric: str
    value: float
    at: dict[str, Label] = {}
    statistic: Statistic = "median"
    tolerance: float = 0.05
    """The relative difference that still counts as reproduced."""
    not_comparable: str | None = None
    """Why no verdict can be given."""
    note: str | None = None


class Success(Model):
    """When a run counts as a success. A failed run never does."""

    metric: str
    below: float | None = None
    above: float | None = None
    axis: str | None = None
    """The axis along which thresholds are estimated. Resolved by the time it is stored."""

    @model_validator(mode="after")
    def _one_bound(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("give exactly one of below and above")
        return self


class Precision(Model):
    """Add replicates at each grid point until every solver's 95% interval is this narrow."""

    metric: str | None = Field(default=None, description="By default the headline.")
    within: float = Field(gt=0, allow_inf_nan=False, description="Half the interval's width.")


class Origin(Model):
    """Where a built-in solver comes from."""

    citation: str
    departure: str = ""
    """How it differs from that source, if it is our variant."""


class SolverInfo(Model):
    use: str
    axes: list[str]
    """The dimensions that its runs differ along. It is broadcast along the others."""
    parameters: dict[str, Any] = {}
    """As the config wrote them."""
    oracle: list[str] = []
    """Parameters that were set from the truth."""
    tuned: list[str] = []
    """Parameters that were chosen by validation on the training data."""
    code: dict[str, str] = {}
    """Module → fingerprint."""
    changed: str | None = None
    """What differs from its previous version in the ledger, if it has one."""


class Meta(Model):
    name: str
    problem: str
    """A built-in's name or a plug-in's reference, for `problems.registry.find_problem`."""
    config_file: str
    """Relative to the working directory."""
    program: list[str] = ["tensorsweep"]
    """The words that start tensorsweep in a shell in the working directory."""
    config: dict[str, Any]
    """The experiment as resolved."""
    seed: int = 0
    quick: bool = False
    description: str = ""
    skipped: str | None = None
    """Why nothing ran, with instructions. The dataset is then empty."""
    metrics: dict[str, Metric] = {}
    """Those that the dataset holds."""
    truths: dict[str, str] = {}
    """A metric that is an estimate → its truth, as the config gives it."""
    headline: str | None = None
    """By default the first metric that can rank solvers."""
    statistic: Statistic | None = None
    """By default the median, but the mean for a rate and over an averaged axis."""
    average_over: list[str] = []
    precision: Precision | None = None
    solvers: dict[str, SolverInfo] = {}
    data: dict[str, Any] = {}
    """The data source's fixed parameters."""
    axes: dict[str, dict[str, list[Any]]] = {}
    """Dimension → parameter → its value at each position, lists as lists."""
    solver_axes: list[str] = []
    """The dimensions that set only solver parameters."""
    ties: dict[str, tuple[str, float]] = {}
    """Data parameter → (the parameter that it follows, the factor)."""
    notes: list[str] = []
    code: dict[str, str] = {}
    """Fingerprints of the generator and the metrics."""
    environments: list[dict[str, str]] = []
    """Library versions, BLAS, hardware and git commit: one entry for each that computed runs."""
    verified: str = "never run"
    """The outcome of the last `tensorsweep verify`."""
    compute_seconds: float = 0.0
    stale: dict[str, int] = {}
    """Why runs are out of date → how many. The variable `stale` marks their cells."""
    metric_failures: dict[str, dict[str, int]] = {}
    """Metric → why it has no value for a healthy run → how many runs."""
    success: Success | None = None
    searched: bool = False
    """If true, `success.axis` is not a dimension but a variable: where each run was placed."""
    references: list[Reference] = []
    figures: list[Figure] | None = None
    """The config's choice. None stands for those that the grid implies, and `problem_figures`."""
    problem_figures: list[Figure] = []
    labels: dict[str, str] = {}
    """Parameter → its axis label, in mathtext."""
    style_slots: dict[str, int] = {}
    """A built-in solver's name → the number of its colour and marker."""
    origins: dict[str, Origin] = {}
    """By label, for the solvers that are built in."""
    figure_errors: dict[str, str] = {}
    """What could not be computed for the report → the exception."""

    def solver_name(self, label: str, is_oracle: bool = False) -> str:
        """The label as legends, tables and findings show it."""
        marks = ["our variant"] * bool(label in self.origins and self.origins[label].departure)
        marks += ["oracle"] * (is_oracle or bool(self.solvers[label].oracle))
        return f"{label} ({', '.join(marks)})" if marks else label

    @property
    def in_rounds(self) -> bool:
        """Whether later runs depend on the outcomes of earlier ones."""
        return self.searched or self.precision is not None
