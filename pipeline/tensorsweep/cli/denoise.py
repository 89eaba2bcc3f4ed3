"""Remove white noise from an image or a volume."""

import argparse
import sys
import warnings
from pathlib import Path

from tensorsweep.errors import InfeasibleError, InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("input", type=Path, metavar="IN", help="a picture, or a volume as TIFF, NIfTI or an array")
    add("output", type=Path, metavar="OUT", help="the result, which keeps the input's bit depth")
    add(
        "--sigma",
        type=float,
        help="the noise's standard deviation on the file's own scale (default: estimated)",
    )
    add("--solver", default="tefdil", help="a denoising solver or file.py:Class (default: tefdil)")
    add(
        "--rank",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="the separation rank or auto, for tefdil and bcd (default: 1)",
    )
    add("--patch", type=int, help="the patches' side (default: 8, or 4 in a volume)")
    add("--no-refine", action="store_true", help="skip the Wiener filters after the coding")


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.data.images import read_image
    from tensorsweep.data.writers import check_writable, write_image
    from tensorsweep.solvers.denoising.denoiser import Denoiser

    learner = _learner(arguments.solver, arguments.rank)
    image = read_image(arguments.input)
    if arguments.output.exists() and arguments.output.samefile(arguments.input):
        raise InputError(f"{arguments.output} is the input; give another name to keep the original")
    check_writable(arguments.output, image)
    denoiser = Denoiser(
        learner, not arguments.no_refine, patch=arguments.patch, colour=image.colour
    )
    try:
        with warnings.catch_warnings(record=True) as caught:
            denoiser.fit(image.pixels, arguments.sigma)
    except InfeasibleError as error:
        raise InputError(str(error)) from error
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    write_image(arguments.output, denoiser.image_, image)
    how = "estimated" if arguments.sigma is None else "given"
    print(f"Wrote {arguments.output} ({how} sigma {denoiser.sigma_:.3g}, white {image.peak:g})")
    return 0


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
