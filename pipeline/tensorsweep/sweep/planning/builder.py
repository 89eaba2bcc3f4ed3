"""Validate one data point or one solver setting, and give it its identity."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from tensorsweep.errors import InfeasibleError
from tensorsweep.problems.api import Arrays, Context, split_options
from tensorsweep.problems.plugin_files import activate
from tensorsweep.problems.registry import is_built_in, plugin_file
from tensorsweep.sweep.config.mistakes import explain
from tensorsweep.sweep.config.plugins import Named, users_code
from tensorsweep.sweep.config.values import canonical, described, digest, text
from tensorsweep.sweep.execution.fitting import scoring
from tensorsweep.sweep.identity.file_hashes import content_hash, plain
from tensorsweep.sweep.identity.fingerprint import Module, fingerprint, identify, sees_of_its_path
from tensorsweep.sweep.ledger.records import Part
from tensorsweep.sweep.planning.plan import Point, Scorer, Setting


class _ReadOnce(Context):
    """Remembers the latest arrays, since neighbouring grid points check the same files."""

    latest: tuple[object, Arrays] = (None, {})
    loaded_nbytes = 0

    def load(self, read: Callable[..., Arrays], *args: Any) -> Arrays:
        if self.latest[0] != (read, args):
            self.latest = (None, {})
            self.latest = ((read, args), read(*args))
        self.loaded_nbytes = sum(np.asarray(array).nbytes for array in self.latest[1].values())
        return self.latest[1]


class Builder:
    """Makes the data points, settings and scorers of one config."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.seed = folder, seed
        self.codes: dict[str, dict[str, Module]] = {}
        self._context = _ReadOnce(seed)
        self._hashes: dict[Path, str] = {}
        self._sees: dict[str, str] = {}

    def code(self, things: Iterable[Any]) -> str:
        modules = fingerprint(things)
        code = identify(modules)
        self.codes[code] = modules
        return code

    def point(
        self, named: Named, code: str, values: dict[str, Any], protocol: Named
    ) -> tuple[Point, tuple[str, ...]]:
        """A data point and its notes."""
        if file := plugin_file(named.reference):
            activate(file)
        try:
            source = named.thing.model_validate(values, context={"folder": self.folder})
        except ValidationError as error:
            cause = error.errors()[0].get("ctx", {}).get("error")
            if not isinstance(cause, InfeasibleError):
                raise explain(error, named.parameters) from None
            name = digest(named.name, values)
            part = Part(name, name, named.name, {"seed": self.seed, "data": values}, code, {}, {})
            return Point(part, named.reference, values, {}, infeasible=str(cause)), ()
        files: dict[Path, str] = {}

        def hashed(path: Path) -> str:
            if path not in self._hashes:
                self._hashes[path] = content_hash(path)
            return files.setdefault(path, self._hashes[path])

        asked = source.model_dump(exclude_defaults=True)
        shown = canonical(plain(asked, self._relative))
        resolved = canonical(plain(source, hashed))
        part = Part(
            id=digest(
                self._name(named, code), resolved, self.seed, self._name(protocol, code), code
            ),
            spec=digest(named.name, shown, self.seed, protocol.name),
            name=named.name,
            parameters={"seed": self.seed, "data": shown},
            code=code,
            files={self._relative(path): value for path, value in files.items()},
            defaults={},
        )
        hashes = {str(path): value for path, value in files.items()}
        point = Point(part, named.reference, plain(values, str), hashes)
        point.mentions = self._mentions(named, values)
        try:
            self._context.loaded_nbytes = 0
            with users_code("cannot check the data"):
                layout = source.layout(self._context)
        except InfeasibleError as error:
            point.infeasible = str(error)
            return point, ()
        point.shape, point.nbytes = tuple(map(int, layout.shape)), int(layout.nbytes)
        point.shared_nbytes = min(self._context.loaded_nbytes, point.nbytes)
        point.sampling = layout.sampling or ("draws" if is_built_in(named.reference) else None)
        point.test_ratio = float(layout.test_ratio)
        if not point.sampling:
            read = [file for path in files for file in (path, *path.rglob("*")) if file.is_file()]
            point.read_bytes = max(self._context.loaded_nbytes, sum(map(os.path.getsize, read)))
        return point, layout.notes

    def setting(
        self,
        named: Named,
        code: str,
        values: Mapping[str, Any],
        tune: Mapping[str, list[Any]],
        folds: int,
        inputs: Sequence[Path] = (),
    ) -> Setting:
        parameters = {name: named.as_meant(name, value) for name, value in values.items()}
        candidates = {name: [named.as_meant(name, v) for v in tune[name]] for name in tune}
        defaults = {
            name: described(parameter.default)
            for name, parameter in named.parameters.items()
            if parameter.default is not parameter.empty
        }
        # Writing a default out asks for nothing new. That of a parent class may be overridden.
        asked = {
            name: value
            for name, value in parameters.items()
            if name not in named.own_parameters or text(value) != text(defaults.get(name, ...))
        }
        asked |= {name: {"tune": candidates[name], "folds": folds} for name in candidates}
        own = {name: defaults.pop(name) for name in named.own_parameters.keys() & defaults.keys()}
        seeded = "random_state" in named.parameters and parameters.get("random_state") is None
        declared = sorted(map(self._relative, inputs))
        others = [*declared, *sorted(named.packages.items())]
        name = digest(self._name(named, code), own | asked, defaults, code, seeded, *others)
        mentions = self._mentions(named, [parameters, candidates, own])
        files = dict.fromkeys(declared, "followed") | dict(named.packages)
        part = Part(name, digest(named.name, asked), named.name, asked, code, files, own | defaults)
        paths = list(map(str, inputs))
        return Setting(
            part,
            named.reference,
            parameters,
            candidates,
            seeded,
            "",
            mentions,
            paths,
            named.adapter,
        )

    def scorer(self, name: str, named: Named) -> Scorer:
        code = self.code([*named.code, scoring.measure])
        return Scorer(digest(self._name(named, code), code), name, named.reference, code)

    def _name(self, named: Named, code: str) -> str:
        if code not in self._sees:
            self._sees[code] = sees_of_its_path(self.codes[code])
        return named.identity(self._sees[code])

    def _mentions(self, named: Named, values: Any) -> list[str]:
        """Where a plug-in may look for the files that its text parameters name."""
        if is_built_in(named.reference):
            return []
        file = Path(named.reference.rpartition(":")[0])
        folders = {Path(), self.folder, *[file.parent] * file.is_absolute()}
        return sorted(str(folder / text) for text in set(_texts(values)) for folder in folders)

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self.folder)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and value and "\0" not in value:
        yield os.path.expanduser(value)
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts(entry)


def why_impossible(
    solver: type, setting: Setting, shape: tuple[int, ...], options: Sequence[str]
) -> str:
    """The solver's reason to decline data of this shape, or "". One possible candidate will do."""
    reasons = []
    for values in product(*setting.tune.values()):
        try:
            with users_code("cannot check the parameters"):
                candidate = dict(zip(setting.tune, values, strict=True))
                own, _ = split_options(solver, {**setting.parameters, **candidate}, options)
                solver(**own).check_shape(shape)
            reasons.append("")
        except InfeasibleError as error:
            reasons.append(str(error) or "declared infeasible")
    return min(reasons, key=len)
