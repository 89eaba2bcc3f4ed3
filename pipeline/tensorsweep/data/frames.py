"""Read grey frames from a video, an animation, a stack, a folder of pictures or an array."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import islice

import numpy as np

from tensorsweep.data.arrays import is_array, read_array
from tensorsweep.data.files import DataFile, describe, reading, suffix
from tensorsweep.data.images import image_files
from tensorsweep.data.readers import pictures
from tensorsweep.errors import InputError


def read_frames(
    file: DataFile, size: tuple[int, int] | None = None, count: int | None = None
) -> np.ndarray:
    """The first `count` frames, as an array (frames, rows, cols) of float32 or complex64.

    Integer pictures are scaled to [0, 1], and all else keeps its scale. Each frame is resized to
    `size` (rows, cols) as it is decoded, so a long video is never held at its full size.
    """
    frames: list[np.ndarray] = []
    with closing(_frames(file)) as source:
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


def _frames(file: DataFile) -> Generator[np.ndarray, None, None]:
    path = file.path
    with reading(path, "frames"):
        if is_array(path):
            yield from _array_frames(file)
        elif path.is_dir():
            for member in image_files(path):
                yield from map(_grey, pictures.read_pages(member))
        elif suffix(path) in pictures.IMAGE_SUFFIXES:
            yield from map(_grey, pictures.read_pages(path))
        elif suffix(path) in pictures.VIDEO_SUFFIXES:
            yield from pictures.video_frames(path)
        else:
            raise InputError(
                f"{path} is not a video ({', '.join(pictures.VIDEO_SUFFIXES)}), a GIF, "
                "a TIFF stack, a folder of pictures or an array file"
            )


def _grey(image: pictures.Image) -> np.ndarray:
    if image.pixels.ndim != 2 + image.colour:
        raise ValueError(f"a page has {image.pixels.shape[-1]} bands, and is neither grey nor RGB")
    return image.normalised(image.grey)


def _array_frames(file: DataFile) -> Iterator[np.ndarray]:
    array = read_array(file)
    colour = array.ndim == 4 and array.shape[3] == 3
    if array.ndim == 4 and array.shape[3] == 1:
        array = array[..., 0]
    if array.dtype.kind == "U" or not (colour or array.ndim == 3):
        raise InputError(
            f"{describe(file)} holds {array.dtype} of shape {array.shape}; "
            "frames are numbers of shape (frames, rows, cols) or (frames, rows, cols, 3)"
        )
    for frame in array:
        frame = frame.astype(np.complex64 if array.dtype.kind == "c" else np.float32)
        yield frame @ pictures.LUMA if colour else frame


def _resize(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Bicubic resampling, widened when it shrinks so that fine detail does not alias."""
    from PIL import Image as Pillow

    if np.iscomplexobj(frame):
        return _resize(frame.real, size) + 1j * _resize(frame.imag, size)
    rows, cols = size
    resized = Pillow.fromarray(frame).resize((cols, rows), Pillow.Resampling.BICUBIC)
    return np.clip(np.asarray(resized), frame.min(), frame.max())
