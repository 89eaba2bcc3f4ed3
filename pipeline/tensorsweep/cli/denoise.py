"""Remove white noise from an image or a volume."""

import argparse
import sys
import warnings
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

from tensorsweep.errors import InfeasibleError, InputError

SIGMA_SLIP = 5  # An estimate is never this far out, and the scales of two depths are further apart.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="a picture, or a volume as TIFF, NIfTI or an array")
    add("output", type=Path, metavar="OUT", help="the result, which keeps the input's bit depth")
    add(
        "--sigma",
        type=levels,
        help="the noise's standard deviation on the file's own scale, or one for each of a "
        "microscope's channels, as in 20,100 (default: estimated)",
    )
    add("--solver", default="tefdil", help="a denoising solver or file.py:Class (default: tefdil)")
    add(
        "--rank",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="the separation rank or auto, for tefdil and bcd (default: 1)",
    )
    add("--patch", type=int, help="the patches' side (default: 8, or 4 in a volume)")
    add(
        "--colour",
        action=argparse.BooleanOptionalAction,
        help="whether an axis of length 3 or 4 holds colours or slices (default: as the file says)",
    )
    add("--no-refine", action="store_true", help="skip the Wiener filters after the coding")


def levels(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def main(arguments: argparse.Namespace) -> int:
    import numpy as np

    from tensorsweep.data.images import read_image
    from tensorsweep.data.linked import linked_files
    from tensorsweep.data.writers import check_writable, write_image
    from tensorsweep.solvers.denoising.denoiser import Denoiser

    learner = _learner(arguments.solver, arguments.rank)
    image, output = read_image(arguments.input, arguments.colour), arguments.output
    inputs = [arguments.input, *linked_files(arguments.input)]
    if output.exists() and any(map(output.samefile, inputs)):
        raise InputError(f"{output} is the input; give another name to keep the original")
    check_writable(output, image)
    denoiser = Denoiser(
        learner, not arguments.no_refine, patch=arguments.patch, colour=image.colour
    )
    # Channels are separate measurements, each with its own structure and noise.
    axis = image.channel_axis
    parts = [image.pixels] if axis is None else list(np.moveaxis(image.pixels, axis, 0))
    given = arguments.sigma or [None]
    if len(given) not in (1, len(parts)):
        raise InputError(
            f"--sigma has {len(given)} values, but {arguments.input} takes {len(parts)}; "
            "write decimals with a point"
        )
    pairs = zip(parts, cycle(given))
    results, sigmas = zip(*(_denoise(denoiser, *pair) for pair in pairs), strict=True)
    write_image(output, results[0] if axis is None else np.stack(results, axis), image)
    how = "estimated" if arguments.sigma is None else "given"
    used = ", ".join(f"{sigma:.3g}" for sigma in dict.fromkeys(sigmas))
    alpha = "" if image.alpha is None else "; alpha is copied as it is"
    print(f"Wrote {output} ({how} sigma {used}, white {image.peak:g}{alpha})")
    if len(parts) > 1 and arguments.sigma is None:
        print(
            f"Its {len(parts)} channels were denoised separately. Fine texture counts as noise in "
            "an estimate, and is then lost: give --sigma a value for each channel if you know them."
        )
    return 0


def _denoise(denoiser: Any, pixels: Any, sigma: float | None) -> tuple[Any, float]:
    """The denoised pixels, and the noise level that was used."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            denoiser.fit(pixels, sigma)
    except InfeasibleError as error:
        raise InputError(str(error)) from error
    messages = [str(warning.message) for warning in caught]
    with suppress(InputError):  # The image may be too small for an estimate.
        if sigma and SIGMA_SLIP * sigma < (estimate := denoiser.noise_level(pixels, None)):
            messages.append(
                f"sigma is {sigma:g} but the noise seems to be {estimate:.3g}, so next to none is "
                f"removed; give sigma on the image's own scale ({pixels.min():g} to "
                f"{pixels.max():g}), or leave it out"
            )
    for message in messages:
        print(f"Warning: {message}", file=sys.stderr)
    return denoiser.image_, denoiser.sigma_


def _learner(name: str, rank: int | str | None) -> object:
    from inspect import signature

    from tensorsweep.problems.denoising import PROBLEM
    from tensorsweep.problems.registry import resolve

    if name not in PROBLEM.solvers and ":" not in name:
        raise InputError(f"there is no solver {name!r}; choose from {', '.join(PROBLEM.solvers)}")
    try:
        kind = resolve(PROBLEM.solvers.get(name, name))
    except ModuleNotFoundError as error:
        raise InputError(f"{name} cannot be loaded: {error}") from error
    if rank is not None and "rank" not in signature(kind).parameters:
        raise InputError(f"{name} has no rank; leave out --rank")
    return kind() if rank is None else kind(rank=rank)
