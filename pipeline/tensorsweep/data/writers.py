"""Write a picture or a volume with the depth, axes and geometry of its original."""

from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.files import suffix
from tensorsweep.data.readers.image import Image
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES
from tensorsweep.data.readers.tiff import TIFF_SUFFIXES
from tensorsweep.errors import InputError

_JPEG_QUALITY = 95  # the highest that Pillow recommends


def check_writable(path: Path, like: Image) -> None:
    """Refuse a format that would lose the image's depth, alpha or third dimension."""
    formats = [*TIFF_SUFFIXES]
    if (like.pixels.ndim == 2 or like.colour) and like.packed_bits is None:
        if like.dtype in (np.uint8, np.uint16):
            formats.append(".png")
        if like.dtype == np.uint8 and like.alpha is None:
            formats += [".jpg", ".jpeg", ".bmp", ".ppm" if like.colour else ".pgm"]
        if like.dtype == np.uint8 and like.colour:
            formats.append(".webp")
    if like.colour:
        formats.append(".npy")
    elif like.alpha is None:
        formats += [".npy", *NIFTI_SUFFIXES]
    if suffix(path) not in formats:
        raise InputError(
            f"{path}: this format cannot hold {like.dtype} of shape {like.pixels.shape}"
            f"{'' if like.alpha is None else ' with alpha'}; use {', '.join(formats)}"
        )
    if not path.parent.is_dir():
        raise InputError(f"the folder {path.parent} does not exist")


def write_image(path: Path, pixels: np.ndarray, like: Image) -> None:
    """Save `pixels`, which are on the scale of `like`, with its type, alpha and geometry."""
    check_writable(path, like)
    values = _quantised(pixels, like)
    if like.alpha is not None:
        values = np.concatenate([values.reshape(*like.alpha.shape, -1), like.alpha[..., None]], -1)
    kind = suffix(path)
    try:
        if kind == ".npy":
            with path.open("wb") as file:
                np.save(file, _as_stored(values, like))
        elif kind in NIFTI_SUFFIXES:
            _write_nifti(path, values, like)
        elif kind in TIFF_SUFFIXES:
            _write_tiff(path, values, like)
        else:
            _write_picture(path, values, like)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from error


def _quantised(pixels: np.ndarray, like: Image) -> np.ndarray:
    if like.dtype.kind == "f":
        return pixels.astype(like.dtype)
    limits = np.iinfo(like.dtype)
    top = like.peak if like.has_fixed_peak else limits.max
    rounded = np.rint(pixels, dtype=np.float32 if like.dtype.itemsize <= 2 else np.float64)
    return np.clip(rounded, limits.min, top, out=rounded).astype(like.dtype)


def _as_stored(values: np.ndarray, like: Image) -> np.ndarray:
    """With the axes that the file had."""
    values = np.moveaxis(values, -1, like.colour_axis)
    return values.reshape(like.stored_shape or values.shape)


def _write_nifti(path: Path, values: np.ndarray, like: Image) -> None:
    import nibabel

    header, values = like.nifti_header, _as_stored(values, like)
    if header is None:
        image = nibabel.Nifti1Image(values, np.eye(4), dtype=values.dtype)
    else:
        kind = (
            nibabel.Nifti2Image if isinstance(header, nibabel.Nifti2Header) else nibabel.Nifti1Image
        )
        image = kind(values, like.affine, header)
    nibabel.save(image, path)


def _write_tiff(path: Path, values: np.ndarray, like: Image) -> None:
    import tifffile

    options: dict[str, Any] = {
        "photometric": "rgb" if like.colour else "minisblack",
        "extrasamples": None if like.alpha is None else ["unassalpha"],
        "planarconfig": "separate" if like.colour_axis == 0 else None,
        "resolution": like.dpi,
        **(like.tiff_options or {}),
    }
    if options["photometric"] == tifffile.PHOTOMETRIC.MINISWHITE:
        grey = values if like.alpha is None else values[..., 0]
        grey[...] = like.peak - grey
    if like.tiff_options is not None or like.colour_axis == 0:
        values = _as_stored(values, like)
    tifffile.imwrite(
        path, values, bitspersample=like.packed_bits, iccprofile=like.icc_profile, **options
    )


def _write_picture(path: Path, values: np.ndarray, like: Image) -> None:
    if values.dtype == np.uint16 and values.ndim == 3:  # which Pillow cannot write
        from imagecodecs import png_encode

        path.write_bytes(png_encode(values))
        return
    from PIL import Image as Pillow

    # Each format ignores the options of the others.
    options: dict[str, Any] = {"quality": _JPEG_QUALITY, "subsampling": 0, "lossless": True}
    resolution: dict[str, Any] = {"dpi": like.dpi} if like.dpi else {}
    Pillow.fromarray(values).save(path, icc_profile=like.icc_profile, **options, **resolution)
