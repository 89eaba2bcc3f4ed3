"""Read grey frames from a video, an animation, a stack, a folder of pictures or an array."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np

from tensorsweep.data.arrays import is_array, read_variable
from tensorsweep.data.axes import colour_axis, described, frame_axis, given_axis
from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.images import IMAGE_SUFFIXES, image_files
from tensorsweep.data.readers.image import LUMA, Image
from tensorsweep.data.readers.pictures import VIDEO_SUFFIXES, pillow_pages, video_frames
from tensorsweep.data.readers.tiff import TIFF_SUFFIXES, read_tiff
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError

_FIRST = (None, "first", 0)


def read_frames(
    file: DataFile,
    size: tuple[int, int] | None = None,
    count: int | None = None,
    axis: int | str | None = None,
) -> np.ndarray:
    """The first `count` frames, as an array (frames, rows, cols) of float32 or complex64.

    Integer pictures are scaled to [0, 1], and all else keeps its scale. Each frame is resized to
    `size` (rows, cols) as it is decoded, so a long video is never held at its full size.
    `axis` is the one that counts frames in an array or a TIFF; by default the file's labels say.
    """
    frames: list[np.ndarray] = []
    with closing(_frames(file, axis)) as source:
        for number, frame in enumerate(islice(source, count), 1):
            if number == 1:
                shape = frame.shape
            if frame.shape != shape:
                raise InputError(
                    f"{file.path}: frame {number} has shape {frame.shape} but the first has {shape}"
                )
            if not np.isfinite(frame).all():
                raise InputError(f"{describe(file)}: frame {number} holds NaN or infinite values")
            frames.append(frame if size is None else _resize(frame, size))
    if len(frames) < (count or 1):
        raise InputError(f"{describe(file)} holds {len(frames)} frames, not {count or 'any'}")
    return np.stack(frames)


def _frames(file: DataFile, axis: int | str | None) -> Generator[np.ndarray, None, None]:
    path = file.path
    with reading(path, "frames"):
        if is_array(path):
            yield from _array_frames(file, axis)
        elif axis not in _FIRST and suffix(path) not in TIFF_SUFFIXES:
            raise InputError(f"sample_axis is for an array or a TIFF stack, which {path} is not")
        elif path.is_dir():
            for member in image_files(path):
                yield from _pages(member, None, alone=False)
        elif suffix(path) in IMAGE_SUFFIXES:
            yield from _pages(path, axis, alone=True)
        elif suffix(path) in VIDEO_SUFFIXES:
            yield from video_frames(path)
        else:
            raise InputError(
                f"{path} is not a video ({', '.join(VIDEO_SUFFIXES)}), a GIF, "
                "a TIFF stack, a folder of pictures or an array file"
            )


def _pages(path: Path, axis: int | str | None, alone: bool) -> Iterator[np.ndarray]:
    with reading(path, "an image"):
        found = list(read_tiff(path)) if suffix(path) in TIFF_SUFFIXES else []
        # One picture is no footage: its planes are frames that were saved as colours.
        one = alone and len(found) == 1 and found[0].colour and found[0].variable.values.ndim == 3
        if one and (axis is not None or found[0].stored.get("colour_axis") == 0):
            found = list(read_tiff(path, colour=False))
        if not found:
            yield from map(_grey, pillow_pages(path))
        for series in found:
            values = series.variable.values
            samples = values.ndim - 1 if series.colour or series.has_alpha else None
            if values.ndim > 2 + (samples is not None):
                values = _frames_first(series.variable, axis, samples, str(path))
            elif axis in _FIRST:
                values = values[None]
            else:
                raise InputError(f"each page of {path} is a frame; leave out sample_axis")
            yield from (_grey(series.image(picture)) for picture in values)


def _grey(image: Image) -> np.ndarray:
    return image.normalised(image.grey)


def _array_frames(file: DataFile, axis: int | str | None) -> Iterator[np.ndarray]:
    variable, origin = read_variable(file), describe(file)
    if variable.values.dtype.kind == "U" or variable.values.ndim < 3:
        raise InputError(
            f"{origin} holds {variable.values.dtype} of shape {variable.values.shape}; "
            "frames are numbers of shape (frames, rows, cols) or (frames, rows, cols, 3)"
        )
    colour = colour_axis(variable, frames=True)
    if axis is not None and colour == given_axis(variable, axis, origin):
        colour = 2 if colour == 3 and variable.values.shape[2] == 3 else None
    kind = np.complex64 if variable.values.dtype.kind == "c" else np.float32
    for frame in np.ascontiguousarray(_frames_first(variable, axis, colour, origin), kind):
        yield frame if colour is None else frame @ LUMA


def _frames_first(
    variable: Variable, axis: int | str | None, colour: int | None, origin: str
) -> np.ndarray:
    """A view of shape (frames, rows, cols), with the axis `colour` after those."""
    values = variable.values
    first = (
        frame_axis(variable, colour, origin) if axis is None else given_axis(variable, axis, origin)
    )
    rest = [k for k in range(values.ndim) if k not in (first, colour)]
    spare = [k for k in reversed(rest) if values.shape[k] == 1][: len(rest) - 2]
    plane = [k for k in rest if k not in spare]
    if len(plane) != 2 or first == colour:
        raise InputError(
            f"{origin} has {described(variable)}, so each frame would be a volume or have several "
            "channels; save the series of one slice or channel on its own"
        )
    order = [first, *plane] if colour is None else [first, *plane, colour]
    return values.transpose(*spare, *order)[(0,) * len(spare)]


def _resize(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bicubic resampling, widened when it shrinks so that fine detail does not alias."""
    from PIL import Image as Pillow

    if np.iscomplexobj(frame):
        return _resize(frame.real, size) + 1j * _resize(frame.imag, size)
    rows, cols = size
    resized = Pillow.fromarray(frame).resize((cols, rows), Pillow.Resampling.BICUBIC)
    return np.clip(np.asarray(resized), frame.min(), frame.max())
