"""True and estimated coefficients side by side, for tensors of any order."""

from collections.abc import Mapping

import numpy as np

from tensorsweep.problems.spec import Picture

_MOST_SLICES = 8


def pictures(estimates: Mapping[str, Mapping[str, np.ndarray]]) -> list[Picture]:
    """From each solver's `coef`, and the `truth` where there is one.

    Beyond two modes there is a projection along each mode, which keeps every line's largest
    entry, and a slider through the strongest slices of the last mode.
    """
    tensors = [(label, np.squeeze(e["coef"])) for label, e in estimates.items() if "coef" in e]
    truths = [("truth", np.squeeze(e["truth"])) for e in estimates.values() if "truth" in e]
    tensors = truths[:1] + tensors
    if not tensors:
        return []
    if tensors[0][1].ndim <= 2:
        panels = [(label, np.atleast_2d(tensor)) for label, tensor in tensors]
        return [Picture("Coefficients", panels, "signed")]

    merged = tensors[0][1].ndim > 3
    last = "the later modes" if merged else "mode 3"
    volumes = [(label, tensor.reshape(*tensor.shape[:2], -1)) for label, tensor in tensors]
    projections = [
        Picture(
            f"Largest coefficient along {name}",
            [(label, _peaks(volume, mode)) for label, volume in volumes],
            "signed",
        )
        for mode, name in [(2, last), (1, "mode 2"), (0, "mode 1")][: 1 if merged else 3]
    ]
    guides = [volume for _, volume in volumes[: 1 if truths else None]]
    energy = sum(np.sum(v**2, axis=(0, 1)) / (np.sum(v**2) or 1) for v in guides)
    chosen = np.sort(np.argsort(-energy, kind="stable")[:_MOST_SLICES])
    places = zip(*np.unravel_index(chosen, tensors[0][1].shape[2:]), strict=True)
    slices = Picture(
        f"Strongest slices of {last}",
        [(label, np.moveaxis(volume[..., chosen], -1, 0)) for label, volume in volumes],
        "signed",
        frames=[f"slice {', '.join(map(str, place))}" for place in places],
    )
    return [*projections, slices]


def _peaks(volume: np.ndarray, mode: int) -> np.ndarray:
    """The entry of largest magnitude along `mode`, with its sign."""
    places = np.abs(volume).argmax(axis=mode, keepdims=True)
    return np.take_along_axis(volume, places, mode).squeeze(mode)
