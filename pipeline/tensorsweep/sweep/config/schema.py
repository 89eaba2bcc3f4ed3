"""The config file: its schema, and reading it."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from tensorsweep.errors import InputError
from tensorsweep.results.meta import Figure, Model, Precision, Reference, Statistic, Success
from tensorsweep.sweep.config.cluster import Cluster
from tensorsweep.sweep.config.mistakes import at, explain

SAFE_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"
Block = dict[str, Any]


class Range(Model):
    """Values from `from` to `to`, both included: by `step`, or `num` of them."""

    start: float = Field(alias="from", allow_inf_nan=False)
    to: float = Field(allow_inf_nan=False)
    step: PositiveFloat | None = None
    num: PositiveInt | None = None
    log: bool = False


class Search(Model):
    """Place runs adaptively along one axis, to find where the success criterion is met."""

    axis: str
    start: float = Field(alias="from", allow_inf_nan=False)
    to: float = Field(allow_inf_nan=False)
    log: bool | None = Field(default=None, description="By default, true if the range is positive.")


class ExtraMetric(Model):
    """A function of the fitted solver and the instance, or a key that the `run` returns."""

    use: str | None = None
    label: str | None = None
    better: Literal["lower", "higher"] | None = "lower"
    log: bool = False
    truth: float | str | None = Field(
        default=None, description="Of a returned estimate: a number, a parameter or another key."
    )
    interval: tuple[str, str] | None = Field(
        default=None, description="The keys of that estimate's lower and upper limits."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_reference(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _estimate_has_truth(self) -> Self:
        if self.interval and self.truth is None:
            raise ValueError("an interval needs the `truth` that it should cover")
        if self.use and self.truth is not None:
            raise ValueError("`truth` is for a key that the `run` returns, which has no `use`")
        return self


class Storage(Model):
    """What each experiment keeps on disk besides its numbers."""

    estimates: Literal["first", "all", "none"] = Field(
        default="first", description="Which replicates."
    )
    estimates_budget: ByteSize = ByteSize(256_000_000)
    fits_budget: ByteSize = Field(
        default=ByteSize(1_000_000_000),
        description="For the fits that new metrics are computed from.",
    )
    draws_budget: ByteSize = ByteSize(64_000_000)


class Experiment(Model):
    """One problem, swept over one grid."""

    problem: str | None = Field(default=None, description="A built-in problem, or file.py:NAME.")
    run: str | Block | None = Field(
        default=None,
        description="In place of a problem: file.py:function, file.R:function or {command: [...]}.",
    )
    data: Block = Field(default={}, description="The source and its fixed parameters.")
    grid: Block = Field(default={}, description="Axes: lists, ranges, or {zip: ...}.")
    solvers: dict[str, Block | None] = Field(default={}, description="Label: parameters.")
    where: str | None = Field(default=None, description="Keep only the grid points where it holds.")
    replicates: Annotated[int, Field(gt=0)] | None = Field(
        default=None,
        description="By default 1; for a search, 100 runs for each threshold. With `precision` "
        "it is the most, and by default 1,000.",
    )
    precision: Precision | None = None
    statistic: Statistic | None = Field(
        default=None, description="By default the median; the mean for rates and averaged axes."
    )
    headline: str | None = Field(default=None, description="The metric that findings are about.")
    average_over: list[str] | None = Field(
        default=None, description="Axes of images or datasets. By default, a folder's images."
    )
    permutations: PositiveInt | None = Field(
        default=None, description="Repeat all runs with y shuffled this often, for a p-value."
    )
    timeout: PositiveFloat | None = Field(default=None, description="Seconds for each fit.")
    validation_folds: int = Field(
        default=5, ge=2, description="For parameters given as {tune: ...}."
    )
    metrics: dict[str, ExtraMetric] = {}
    success: Success | None = None
    search: Search | None = None
    description: str = ""
    optional: bool = Field(default=False, description="Skip the experiment if its data is absent.")
    references: list[Reference] = []
    figures: list[Figure] | None = None
    quick: Block = Field(default={}, description="Keys that are replaced in the quick variant.")

    @field_validator("data", "grid", "metrics", "quick", mode="before")
    @classmethod
    def _empty(cls, value: Any) -> Any:
        """A block whose lines are all commented out reads as null."""
        return {} if value is None else value

    @field_validator("average_over", mode="before")
    @classmethod
    def _one_axis(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @model_validator(mode="after")
    def _has_something_to_run(self) -> Self:
        if self.problem is None and self.run is None:
            raise ValueError("'problem' is missing; add it, or a function to `run`")
        if self.problem is not None and self.run is not None:
            raise ValueError("give a problem or a function to `run`, not both")
        if not (self.solvers or self.run):
            raise ValueError("'solvers' is missing or empty; add at least one")
        return self


class Config(Model):
    """A tensorsweep config."""

    seed: int = Field(default=0, ge=0, lt=2**63)
    cluster: Cluster | None = None
    storage: Storage = Storage()
    experiments: dict[str, Experiment] = Field(min_length=1)


class _Constructor(SafeConstructor):
    """Keeps names as they were typed: a label `1.10` or a folder `2024-01-31` is text."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        for key, value in node.value:
            if key.value in ("experiments", "solvers") and value.id == "mapping":
                for name, _ in value.value:
                    if not name.tag.endswith(":merge"):
                        name.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_config(path: Path, quick: bool = False) -> Config:
    """Read and validate a config. With `quick`, experiments take their `quick` keys."""
    config = validate(Config, _read_yaml(path))
    seen: dict[str, str] = {}
    for name in config.experiments:
        with at(f"experiments.{name}"):
            if not re.fullmatch(SAFE_NAME, name) or name.lower().endswith((".", ".html")):
                raise InputError(
                    "an experiment's name becomes a file name; use up to 100 letters, digits, "
                    "'-', '_' or '.', starting with a letter or digit"
                )
            if name.lower() == "index":
                raise InputError("the name 'index' is reserved for the list of reports; rename it")
            if seen.setdefault(name.lower(), name) != name:
                raise InputError(f"differs from {seen[name.lower()]!r} only in case; rename one")
    if not quick:
        return config
    variants = {}
    for name, experiment in config.experiments.items():
        with at(f"experiments.{name}.quick"):
            written = experiment.model_dump(by_alias=True, exclude_unset=True)
            variants[f"{name}-quick"] = validate(Experiment, written | experiment.quick)
    return config.model_copy(update={"experiments": variants})


def validate(model: type[Any], value: Any) -> Any:
    """`value` as one of the config's models."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        path = error.errors()[0]["loc"]
        nested = (Experiment, Storage, Search, ExtraMetric, Success, Precision, Reference, Figure)
        models = nested if len(path) > 1 else (model,)
        keys = [field.alias or key for one in models for key, field in one.model_fields.items()]
        raise explain(error, keys) from None


def _read_yaml(path: Path) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        return yaml.load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the config: {error.strerror}") from None
    except DuplicateKeyError as error:
        key = error.problem.split(" with value")[0].removeprefix("found ")
        raise InputError(f"line {error.problem_mark.line + 1}: {key}; keep one") from None
    except MarkedYAMLError as error:
        hint = "; indent with spaces, not tabs" if "'\\t'" in error.problem else ""
        if "\xa0".encode() in path.read_bytes():
            hint = "; the file has non-breaking spaces, so retype them as plain ones"
        raise InputError(f"line {error.problem_mark.line + 1}: {error.problem}{hint}") from None
    except YAMLError as error:
        raise InputError(f"{str(error).splitlines()[0]}; save the file as UTF-8") from None
