"""TIFF pictures and stacks, with the axes and the calibration that ImageJ or OME gave them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tensorsweep.data.axes import channel_axis
from tensorsweep.data.readers.image import Image, grey_if_possible
from tensorsweep.data.variable import Variable
from tensorsweep.errors import MissingDataError

TIFF_SUFFIXES = (".tif", ".tiff")
_KINDS = range(4)  # the photometric codes of inverted grey, grey, RGB and palette
_MAX_SAMPLE_VALUE = 281  # the tag's number
_IMAGEJ_COUNTS = ("ImageJ", "images", "channels", "slices", "frames")  # which tifffile writes
_RAMP_STEP = 1 / 16  # of the range; between unrelated colours, the mean step is a third


@dataclass(frozen=True)
class Series:
    """Pictures of one shape and type."""

    variable: Variable
    """The values without singleton axes, and with any colours and alpha last."""
    colour: bool
    has_alpha: bool
    inverted: bool
    bits: int | None
    """The depth that the file says its camera has."""
    stored: dict[str, Any]
    """The fields of `Image` that say how it was stored."""

    def image(self, values: np.ndarray) -> Image:
        """All of the values, or one picture's."""
        image = replace(Image.from_values(values, self.colour, self.has_alpha), **self.stored)
        if image.packed_bits:
            image = replace(image, peak=2.0**image.packed_bits - 1)
        if self.inverted:
            return replace(image, pixels=image.peak - image.pixels)
        return image.with_depth(self.bits)


def read_tiff(path: Path, colour: bool | None = None) -> Iterator[Series]:
    """Each series, or none if the colours are of a kind, such as CMYK, that Pillow converts.

    `colour` says whether three or four samples of a pixel are colours or slices.
    """
    from tifffile import TiffFile

    with TiffFile(path) as file:
        found = [series for series in file.series if not series.keyframe.is_reduced]
        if all(series.keyframe.photometric in _KINDS for series in found):
            for series in found:
                if file.is_ome and None in series.pages:
                    raise MissingDataError(
                        f"{path} lacks some of its planes; put the rest of its files beside it"
                    )
                yield _series(file, series, colour)


def tiff_files(path: Path) -> list[Path]:
    """The files that hold the planes of an OME-TIFF."""
    from tifffile import TiffFile

    with TiffFile(path) as file:
        pages = [page for series in file.series for page in series.pages] if file.is_ome else []
        return [Path(page.parent.filehandle.path) for page in pages if page is not None]


def _series(file: Any, series: Any, colour: bool | None) -> Series:
    page, values = series.keyframe, series.asarray()
    kind, axes, options = page.photometric.name, series.axes, _calibration(file, series)
    stored: dict[str, Any] = {"stored_shape": values.shape, "tiff_options": options}
    kept = [k for k, axis in enumerate(axes) if values.shape[k] > 1 or axis in "YX"]
    values, axes = values.reshape([values.shape[k] for k in kept]), "".join(axes[k] for k in kept)
    has_alpha = "S" in axes and any(page.extrasamples)  # One of type 0 is another band of data.
    is_rgb = kind == "RGB" and "S" in axes and values.shape[axes.index("S")] == 3 + has_alpha
    if is_rgb and not (_holds_colours(file, values, axes) if colour is None else colour):
        axes, is_rgb, has_alpha = axes.replace("S", "Q"), False, False
    if is_rgb or has_alpha:
        stored["colour_axis"] = axes.index("S")
        values, axes = np.moveaxis(values, axes.index("S"), -1), axes.replace("S", "") + "S"
    if kind == "PALETTE" and not _shows_measurements(file, page, values):
        palette = (page.colormap >> 8 if page.colormap.max() > 255 else page.colormap).T
        values = grey_if_possible(palette.astype(np.uint8)[values.astype(np.uint8, copy=False)])
        is_rgb = values.ndim > len(axes)
        axes, stored = axes + "S" * is_rgb, {"tiff_options": _resolution(page)}
    elif values.dtype.kind == "u" and page.bitspersample < 8 * values.itemsize:
        stored["packed_bits"] = page.bitspersample
    variable = Variable(values, tuple(axis.replace("Q", "") for axis in axes))
    if not (is_rgb or has_alpha):
        stored["channel_axis"] = channel_axis(variable)
    bits = _stated_depth(file, page, options) if values.itemsize > 1 else None
    return Series(variable, is_rgb, has_alpha, kind == "MINISWHITE", bits, stored)


def _holds_colours(file: Any, values: np.ndarray, axes: str) -> bool:
    """Unless told otherwise, tifffile saves any three or four slices or bands as colours.

    Planes in such a file are a stack, unless they have a photograph's 8 bits and plain alpha.
    Interleaved samples are colours, unless they are deeper and a fourth one varies.
    """
    if len(axes) > 3 or not file.is_shaped or "axes" in file.shaped_metadata[0]:
        return True
    samples = np.moveaxis(values, axes.index("S"), 0)
    evidence = values.dtype == np.uint8, len(samples) == 3 or np.ptp(samples[3]) == 0
    return all(evidence) if axes == "SYX" else any(evidence)


def _shows_measurements(file: Any, page: Any, values: np.ndarray) -> bool:
    """Whether a colour table only displays the values, as a microscope's does."""
    if values.itemsize > 1:
        return True
    table = page.colormap.astype(float)
    is_ramp = np.abs(np.diff(table)).mean() <= _RAMP_STEP * table.max()
    return is_ramp and (file.is_imagej or file.is_ome or values.ndim > 2)


def _stated_depth(file: Any, page: Any, options: dict[str, Any]) -> int | None:
    if file.is_micromanager and (tag := page.tags.valueof("MicroManagerMetadata")):
        return int(tag.get("BitDepth", 0))
    top = int(np.max(page.tags.valueof(_MAX_SAMPLE_VALUE, 0)))
    # Some programs put the picture's largest value there.
    if top and top & (top + 1) == 0:
        return top.bit_length()
    return int((options["metadata"] or {}).get("SignificantBits", 0))


def _resolution(page: Any) -> dict[str, Any]:
    values = tuple(map(page.tags.valueof, ("XResolution", "YResolution")))
    if not all(value and value[1] for value in values):
        return {"metadata": {}}
    return {"metadata": {}, "resolution": values, "resolutionunit": page.resolutionunit}


def _calibration(file: Any, series: Any) -> dict[str, Any]:
    page = series.keyframe
    options = _resolution(page) | {"photometric": page.photometric, "colormap": page.colormap}
    if page.samplesperpixel > 1:
        options |= {"planarconfig": page.planarconfig, "extrasamples": page.extrasamples or None}
    if tag := page.tags.get(_MAX_SAMPLE_VALUE):
        options["extratags"] = [(tag.code, tag.dtype, tag.count, tag.value, False)]
    is_plain = set(series.axes) <= set("TZCYXS")  # Micro-Manager writes both kinds, and more axes.
    if series.kind == "ome" or (file.is_ome and is_plain):
        return options | {"ome": True, "metadata": _ome_metadata(file) | {"axes": series.axes}}
    if series.kind == "imagej" or (file.is_imagej and is_plain):
        kept = {k: value for k, value in file.imagej_metadata.items() if k not in _IMAGEJ_COUNTS}
        return options | {"imagej": True, "metadata": kept | {"axes": series.axes}}
    if series.kind == "shaped":
        kept = {k: v for k, v in file.shaped_metadata[0].items() if k not in ("shape", "truncated")}
        return options | {"metadata": kept}
    if not set(series.axes) <= set("IQYXS"):
        return options | {"metadata": {"axes": series.axes}}
    return options | {"metadata": None, "description": page.description.encode() or None}


def _ome_metadata(file: Any) -> dict[str, Any]:
    from xml.etree import ElementTree

    pixels: Any = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    wanted = ("PhysicalSize", "TimeIncrement", "SignificantBits")
    found = {name: value for name, value in pixels.attrib.items() if name.startswith(wanted)}
    channels = [channel.attrib for channel in pixels.findall("{*}Channel")]
    shared = set.intersection(*map(set, channels)) - {"ID", "SamplesPerPixel"} if channels else ()
    return found | {"Channel": {name: [one[name] for one in channels] for name in shared}}
