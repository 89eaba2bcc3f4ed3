"""Remove white noise from pictures, volumes or cubes, and fill in missing values."""

import argparse
import sys
import warnings
from itertools import cycle
from pathlib import Path
from typing import Any

from tensorsweep.errors import InfeasibleError, InputError

LISTED_CHANNELS = 8  # The levels of more are given as a range.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "input",
        type=Path,
        metavar="IN",
        help="a picture; a volume or cube as TIFF, NIfTI or an array; a video; or a folder",
    )
    add("output", type=Path, metavar="OUT", help="the result, which keeps the input's bit depth")
    add(
        "--sigma",
        type=levels,
        help="the noise's standard deviation on the file's own scale, or one for each "
        "channel, as in 20,100 (default: estimated)",
    )
    add(
        "--noise-model",
        choices=("gaussian", "poisson", "rician"),
        default="gaussian",
        help="poisson has the variance sigma² times the signal; rician is that of MRI magnitudes",
    )
    add("--solver", help="a denoising solver or file.py:Class (default: tefdil)")
    add(
        "--rank",
        type=lambda text: int(text) if text.isdecimal() else text,
        help="the separation rank or auto, for tefdil and bcd (default: 1)",
    )
    add("--patch", type=int, help="the patches' side (default: 8, or 4 in a volume)")
    add(
        "--colour",
        action=argparse.BooleanOptionalAction,
        help="whether the last axis holds colours or bands, or slices (default: from the file)",
    )
    add("--no-refine", action="store_true", help="skip the Wiener filters after the coding")
    add("--save-dictionary", type=Path, metavar="FILE.npy", help="keep the learned atoms")
    add("--dictionary", type=Path, metavar="FILE.npy", help="apply saved atoms, and learn none")


def levels(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.data.arrays import is_array, read_array
    from tensorsweep.data.files import DataFile
    from tensorsweep.data.images import image_files

    source, target, saved = arguments.input, arguments.output, arguments.save_dictionary
    if arguments.dictionary is None:
        learner = _learner(arguments.solver or "tefdil", arguments.rank)
    elif arguments.solver or arguments.rank:
        raise InputError("--dictionary learns nothing; leave out --solver and --rank")
    else:
        learner = read_array(DataFile(path=arguments.dictionary))
    if saved and (saved.suffix != ".npy" or not saved.parent.is_dir()):
        raise InputError(f"--save-dictionary needs a .npy file in an existing folder, not {saved}")
    if saved and saved.resolve() in (source.resolve(), target.resolve()):
        raise InputError(f"{saved} is the image too; give the dictionary another name")
    if not source.is_dir() or is_array(source):
        _denoise_file(source, target, learner, arguments)
        return 0
    if saved:
        raise InputError("each file of a folder has its own dictionary; save that of one file")
    paths = image_files(source, volumes=True)
    if not target.is_dir() and (target.exists() or target.suffix or not target.parent.is_dir()):
        raise InputError(f"{source} is a folder, so {target} must be one, or a name for a new one")
    target.mkdir(exist_ok=True)
    for path in paths:
        _denoise_file(path, target / path.name, learner, arguments)
    return 0


def _denoise_file(source: Path, target: Path, learner: Any, arguments: argparse.Namespace) -> None:
    import numpy as np

    from tensorsweep.data.images import read_cube
    from tensorsweep.data.linked import linked_files
    from tensorsweep.data.writers import check_writable, write_image
    from tensorsweep.solvers.denoising.denoiser import Denoiser, colour_option

    image, has_bands = read_cube(source, arguments.colour)
    if target.exists() and any(map(target.samefile, [source, *linked_files(source)])):
        raise InputError(f"{target} is the input; give another name to keep the original")
    check_writable(target, image)
    # Channels are separate measurements, each with its own structure and noise.
    axis, given = image.channel_axis, arguments.sigma or [None]
    parts = [image.pixels] if axis is None else list(np.moveaxis(image.pixels, axis, 0))
    channels = image.pixels.shape[-1] if has_bands else len(parts)
    if len(given) not in (1, channels):
        raise InputError(
            f"--sigma has {len(given)} values, but {source} takes {channels}; "
            "write decimals with a point"
        )
    if arguments.save_dictionary and len(parts) > 1:
        raise InputError(f"each channel of {source} has its own dictionary; save that of one")
    colour = colour_option(parts[0].shape, has_bands, arguments.colour)
    options = {"patch": arguments.patch, "colour": colour, "noise_model": arguments.noise_model}
    fits = [
        _fitted(Denoiser(learner, not arguments.no_refine, **options), part, sigma)
        for part, sigma in zip(parts, cycle([given] if has_bands and given[1:] else given))
    ]
    results = [fit.image_ for fit in fits]
    write_image(target, results[0] if axis is None else np.stack(results, axis), image)
    sigmas = np.hstack([fit.sigma_ for fit in fits])
    used = ", ".join(f"{sigma:.3g}" for sigma in (sigmas if np.ptp(sigmas) else sigmas[:1]))
    if np.ptp(sigmas) and len(sigmas) > LISTED_CHANNELS:
        used = f"{sigmas.min():.3g} to {sigmas.max():.3g}"
    facts = [f"{'given' if arguments.sigma else 'estimated'} sigma {used}, white {image.peak:g}"]
    if image.alpha is not None:
        facts.append("alpha is copied as it is")
    if len(parts) > 1:
        facts.append(f"its {len(parts)} channels were denoised separately")
    if has_bands and not image.colour:
        facts.append(f"the last axis is taken as {channels} bands")
    elif (bands := fits[0].band_axis_) is not None:
        facts.append(f"axis {bands} is taken as {parts[0].shape[bands]} bands")
    elif parts[0].ndim == 3 and not has_bands:
        facts.append(f"taken as a grey volume of {parts[0].shape}")
    if missing := np.isnan(image.pixels).sum():
        facts.append(f"{missing:,} NaN values were filled in")
    print(f"Wrote {target} ({'; '.join(facts)})")
    if arguments.save_dictionary:
        np.save(arguments.save_dictionary, fits[0].atoms_)
        print(f"Wrote {arguments.save_dictionary} ({len(fits[0].atoms_)} atoms)")


def _fitted(denoiser: Any, pixels: Any, sigma: Any) -> Any:
    try:
        with warnings.catch_warnings(record=True, action="default", category=UserWarning) as caught:
            denoiser.fit(pixels, sigma)
    except InfeasibleError as error:
        raise InputError(str(error)) from error
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    return denoiser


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
