"""Real frames: MNIST digits, the two videos of Kwon's thesis, and the user's own."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from tensorsweep.data.axes import Axis
from tensorsweep.data.files import DataFile
from tensorsweep.data.frames import read_frames
from tensorsweep.data.named.downloads import credit, fetch
from tensorsweep.data.named.packaged import CREDITS, mnist
from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Arrays, Context, Layout
from tensorsweep.problems.phase_retrieval.measured import Measured, unit_frames

Size = PositiveInt | tuple[PositiveInt, PositiveInt]
_SIZE = "The (rows, cols) that each frame is resized to."
_COUNT = "How many frames to take, from the first."


class Footage(Measured):
    """Frames that are the same in every replicate; only their measurements are drawn."""

    normalize: bool = Field(default=True, description="Scale each frame to unit norm.")

    def _read(self, context: Context) -> Arrays:
        raise NotImplementedError

    def _notes(self, frames: np.ndarray) -> list[str]:
        return []

    def signal(self, context: Context) -> np.ndarray:
        frames = self._read(context)["frames"]
        return unit_frames(frames) if self.normalize else frames

    def layout(self, context: Context) -> Layout:
        frames = self._read(context)["frames"]
        notes = self._notes(frames)
        blank = int((~frames.any(axis=(1, 2))).sum())
        if blank == len(frames):
            raise InputError("every frame is blank, so there is nothing to recover")
        if blank:
            notes.append(f"{blank} of the {len(frames)} frames are blank.")
        return self._layout(frames.shape, np.iscomplexobj(frames), *notes)


class Mnist(Footage):
    """A stack of 28 × 28 images of one digit."""

    digit: int = Field(default=1, ge=0, le=9, description="The digit.")
    n_frames: PositiveInt = Field(default=50, description=_COUNT)

    def _read(self, context: Context) -> Arrays:
        return context.load(load_digits, self.digit, self.n_frames)

    def _notes(self, frames: np.ndarray) -> list[str]:
        return [CREDITS["mnist"]]


class Video(Footage):
    name: ClassVar[str]
    size: Size
    n_frames: PositiveInt = Field(default=90, description=_COUNT)

    def _read(self, context: Context) -> Arrays:
        return context.load(load_video, self.name, _pair(self.size), self.n_frames)

    def _notes(self, frames: np.ndarray) -> list[str]:
        return [credit(self.name)]


class Mouse(Video):
    """A mouse that moves towards the camera, in grey."""

    name = "mouse"
    size: Size = Field(default=(40, 80), description=_SIZE)


class Plane(Video):
    """A plane that lands on a runway, in grey."""

    name = "plane"
    size: Size = Field(default=(40, 55), description=_SIZE)


class File(Footage):
    """The user's frames, in grey."""

    frames: DataFile = Field(
        description="A video, GIF, TIFF stack, folder of pictures or array (frames, rows, cols)."
    )
    size: Size | None = Field(default=None, description=f"{_SIZE} By default they keep their size.")
    n_frames: PositiveInt | None = Field(default=None, description=f"{_COUNT} By default all.")
    sample_axis: Axis | None = Field(
        default=None,
        description="The axis that counts frames: first, last, a number from 0 or its name.",
    )

    def _read(self, context: Context) -> Arrays:
        return context.load(
            load_file, self.frames, _pair(self.size), self.n_frames, self.sample_axis
        )

    def _notes(self, frames: np.ndarray) -> list[str]:
        count, rows, cols = frames.shape
        return [f"{self.frames.path.name} gives {count} frames of {rows} × {cols}."]


def load_digits(digit: int, count: int) -> Arrays:
    images, labels = mnist()
    frames = images[labels == digit]
    if count > len(frames):
        raise InfeasibleError(f"n_frames is {count}, but there are {len(frames)} of that digit")
    return {"frames": frames[:count] / np.float32(255)}


def load_video(name: str, size: tuple[int, int], count: int) -> Arrays:
    return load_file(DataFile(path=fetch(name)), size, count)


def load_file(
    file: DataFile, size: tuple[int, int] | None, count: int | None, axis: int | str | None = None
) -> Arrays:
    return {"frames": read_frames(file, size, count, axis)}


def _pair(size: int | tuple[int, int] | None) -> tuple[int, int] | None:
    return (size, size) if isinstance(size, int) else size
