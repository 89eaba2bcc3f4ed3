"""Pictures of a classifier's weights: one set, or beyond two classes one for each class."""

from collections.abc import Mapping
from dataclasses import replace

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.spec import Picture
from tensorsweep.problems.supervised import pictures as coefficient_pictures


def pictures(estimates: Mapping[str, Arrays]) -> list[Picture]:
    stacks = {label: e["class_coef"] for label, e in estimates.items() if "class_coef" in e}
    shown = coefficient_pictures.pictures(estimates)
    for code, coefs in enumerate(zip(*stacks.values(), strict=True)):
        one_class = {label: {"coef": coef} for label, coef in zip(stacks, coefs, strict=True)}
        first = coefficient_pictures.pictures(one_class)[0]
        shown.append(replace(first, title=f"{first.title}: class {code} against the rest"))
    return shown
