"""Real samples whose labels are classes: which to keep, their order, and the positive one."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from tensorsweep.data.cells import label, number, told_apart
from tensorsweep.data.names import natural_sort_key, suggestion
from tensorsweep.errors import InputError
from tensorsweep.problems.supervised.sources.base import LabelledSource, Targets, Texts
from tensorsweep.wording import listed


class ClassSource(LabelledSource):
    """Real samples with class labels, which solvers see as codes from 0. Splits are stratified."""

    classes: Texts | None = Field(
        None, description="The labels to keep, in the order of their codes. By default all, sorted."
    )
    positive: Texts | None = Field(
        None, description="Labels to merge into the positive class, against all the others kept."
    )

    def present(self, labels: list[str]) -> list[str]:
        """The labels in their default order."""
        values = {name: value for name in labels if (value := number(name)) is not None}
        if len(values) == len(labels):
            return sorted(labels, key=values.__getitem__)
        return sorted(labels, key=natural_sort_key)

    def targets(self, y: np.ndarray) -> Targets:
        found, inverse = np.unique(y, return_inverse=True)
        labels = self.present(found.tolist())
        kept = labels if self.classes is None else self._known("classes", self.classes, labels)
        if self.positive is None:
            members = [[name] for name in kept]
        else:
            positive = self._known("positive", self.positive, kept)
            members = [[name for name in kept if name not in positive], positive]
        names = tuple("+".join(group) for group in members if group)
        if len(names) < 2:
            raise InputError(f"there is only one class ({listed(names)}); at least two are needed")
        code = {name: k for k, group in enumerate(members) for name in group}
        codes = np.array([code.get(name, -1) for name in found])[inverse]
        counts = np.bincount(codes[codes >= 0])
        if np.median(counts) < 2:
            raise InputError(
                f"y has {len(names)} different values in {counts.sum()} samples, so they are not "
                "classes; for a continuous response use problem: regression"
            )
        if counts.min() < 2:
            raise InputError(
                f"the class {names[counts.argmin()]!r} has only one sample; correct its label if "
                "that is misspelt, or list the other labels under `classes`"
            )
        note = f"Classes: {listed([f'{a} ({n})' for a, n in zip(names, counts, strict=True)], 20)}."
        if len(names) == 2:
            note += f" The positive class is {names[1]}."
        if counts.sum() < len(y):
            note += f" {len(y) - counts.sum()} samples of other classes are left out."
        return Targets(codes, codes, names, (note,))

    def exact_labels(self) -> list[str]:
        """The spellings that the user lists as different labels, and that are otherwise one."""
        return told_apart(self.classes or ()) + told_apart(self.positive or ())

    def _known(self, parameter: str, given: Sequence[str], labels: list[str]) -> list[str]:
        exact = set(map(label, self.exact_labels()))
        names = [name.strip() if label(name) in exact else label(name) for name in given]
        for name, written in zip(names, given, strict=True):
            if name not in labels:
                hint = suggestion(written, labels)
                raise InputError(f"{parameter}: y has no label {written!r}; {hint}")
        return list(dict.fromkeys(names))
