"""Any true frames beside each solver's, whose phases were aligned when they were scored."""

from collections.abc import Mapping

import numpy as np

from tensorsweep.problems.api import Arrays
from tensorsweep.problems.spec import Picture


def pictures(estimates: Mapping[str, Arrays]) -> list[Picture]:
    if not estimates:
        return []
    first = next(iter(estimates.values()))
    truth = first.get("truth", first["signal"])
    stacks = [("Truth", truth)] if "truth" in first else []
    stacks += [(label, kept["signal"]) for label, kept in estimates.items()]
    frames = [f"Frame {number}" for number in range(1, len(truth) + 1)]
    if np.iscomplexobj(truth):
        moduli = [(caption, np.abs(stack)) for caption, stack in stacks]
        angles = [(caption, np.angle(stack)) for caption, stack in stacks]
        return [
            Picture("Frames: modulus", moduli, "grey", frames),
            Picture("Frames: phase", angles, "signed", frames),
        ]
    panels = [(caption, stack.real) for caption, stack in stacks]
    return [Picture("Frames", panels, "signed" if truth.min() < 0 else "grey", frames)]
