"""Write a picture or a volume in the depth of the one that it was made from."""

from pathlib import Path

import numpy as np

from tensorsweep.data.files import suffix
from tensorsweep.data.readers.nifti import NIFTI_SUFFIXES
from tensorsweep.data.readers.pictures import TIFF_SUFFIXES, Image
from tensorsweep.errors import InputError

_JPEG_QUALITY = 95  # the highest that Pillow recommends


def check_writable(path: Path, like: Image) -> None:
    """Refuse a format that would lose the image's depth, alpha or third dimension."""
    formats = [*TIFF_SUFFIXES]
    if (like.pixels.ndim == 2 or like.colour) and _packed_bits(like) is None:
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
        values = np.dstack([values, like.alpha])
    kind = suffix(path)
    try:
        if kind == ".npy":
            with path.open("wb") as file:
                np.save(file, values)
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


def _packed_bits(like: Image) -> int | None:
    """The depth of an image that does not fill its type, such as 12 bits in 16."""
    packed = like.has_fixed_peak and like.peak < np.iinfo(like.dtype).max
    return int(like.peak).bit_length() if packed else None


def _write_nifti(path: Path, values: np.ndarray, like: Image) -> None:
    import nibabel

    header = like.nifti_header
    if header is None:
        image = nibabel.Nifti1Image(values, np.eye(4), dtype=values.dtype)
    else:
        image = nibabel.Nifti1Image(values, header.get_best_affine(), header)
    nibabel.save(image, path)


def _write_tiff(path: Path, values: np.ndarray, like: Image) -> None:
    import tifffile

    tifffile.imwrite(
        path,
        values,
        photometric="rgb" if like.colour else "minisblack",
        extrasamples=None if like.alpha is None else ["unassalpha"],
        bitspersample=_packed_bits(like),
        iccprofile=like.icc_profile,
    )


def _write_picture(path: Path, values: np.ndarray, like: Image) -> None:
    if values.dtype == np.uint16:
        from imagecodecs import png_encode

        path.write_bytes(png_encode(values))
        return
    from PIL import Image as Pillow

    # Each format ignores the options of the others.
    Pillow.fromarray(values).save(
        path, quality=_JPEG_QUALITY, subsampling=0, lossless=True, icc_profile=like.icc_profile
    )
