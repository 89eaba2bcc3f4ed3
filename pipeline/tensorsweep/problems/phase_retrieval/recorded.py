"""Measurements from an instrument, of frames that nobody knows."""

from math import prod
from typing import Self

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from tensorsweep.algebra.operators.base import Operator, Subset
from tensorsweep.algebra.operators.coded_diffraction import CodedDiffraction
from tensorsweep.algebra.operators.dense import Dense
from tensorsweep.algebra.operators.ptychography import FourierPtychography
from tensorsweep.algebra.operators.shared import Shared
from tensorsweep.data.arrays import is_array, read_array
from tensorsweep.data.files import DataFile, describe
from tensorsweep.data.frames import read_frames
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Arrays, Context, Instance, Layout, Source
from tensorsweep.problems.phase_retrieval.protocol import HeldOut
from tensorsweep.solvers.phase_retrieval.measurements import check_measurements

Size = tuple[PositiveInt, PositiveInt]


class Recorded(Source):
    """Amplitudes or intensities with their operator, scored on a share that is held out."""

    amplitudes: DataFile | None = Field(
        None,
        description="|A*x|: an array (frames, m) or (frames, patterns, rows, cols), or a stack or "
        "folder of pictures in that order. One frame needs no axis.",
    )
    intensities: DataFile | None = Field(None, description="Or their squares, laid out alike.")
    masks: DataFile | None = Field(
        None, description="Coded diffraction: (patterns, rows, cols), or such for each frame."
    )
    centred: bool | None = Field(
        None, description="With masks: whether a pattern's zero frequency is at its centre."
    )
    operator: DataFile | None = Field(
        None, description="Sampling vectors: (m, rows, cols), or such for each frame."
    )
    pupil: DataFile | None = Field(
        None, description="Fourier ptychography: the pupil, centred and of the pictures' size."
    )
    offsets: DataFile | None = Field(
        None, description="With pupil: each picture's centre frequency (row, col), in cycles."
    )
    size: Size | None = Field(None, description="With pupil: the object's (rows, cols).")
    initial: DataFile | None = Field(None, description="A guess at the frames, or one image.")
    test_share: float = Field(
        0.1, ge=0, lt=1, description="The share of measurements that is held out for scoring."
    )

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.amplitudes is None) == (self.intensities is None):
            raise ValueError("give either amplitudes or intensities")
        if [self.masks, self.operator, self.pupil].count(None) != 2:
            raise ValueError("give one of masks, operator and pupil")
        if [self.pupil, self.offsets, self.size].count(None) not in (0, 3):
            raise ValueError("pupil, offsets and size go together")
        if (self.masks is None) != (self.centred is None):
            raise ValueError(
                "masks and centred go together: true if each pattern has its zero frequency at "
                "the centre, as on a camera, and false if at the first pixel, as from fft2"
            )
        return self

    def layout(self, context: Context) -> Layout:
        operator, y, notes = self._measurements(context)
        data, _ = check_measurements(operator, y, *self._guess(context))
        frames, rows, cols = data.shape
        notes.append(f"{frames} frames of {rows} × {cols} have {y.shape[1]:,} measurements each.")
        stored = operator.array.nbytes if isinstance(operator, Dense) else operator.frame_bytes
        return Layout(data.shape, stored + 400 * (y.size + prod(data.shape)), tuple(notes))

    def instance(self, context: Context) -> Instance:
        operator, y, _ = self._measurements(context)
        m, guess = y.shape[1], self._guess(context)
        if not self.test_share:
            return Instance((operator, y, *guess))
        count = int(np.clip(round(self.test_share * m), 1, m - 1))
        test, train = (
            (Subset(operator, kept), y.take(kept, axis=1))
            for kept in map(np.sort, np.split(context.rng("split").permutation(m), [count]))
        )
        return Instance((*train, *guess), HeldOut(*test))

    def _guess(self, context: Context) -> list[np.ndarray]:
        return [] if self.initial is None else [_load(context, self.initial)]

    def _measurements(self, context: Context) -> tuple[Operator, np.ndarray, list[str]]:
        """The operator, the amplitudes (frames, m), and notes on them."""
        file = self.amplitudes or self.intensities
        assert file is not None
        values, notes = _load(context, file), []
        if values.dtype.kind == "c" or not values.max() > 0:
            raise InputError(f"{describe(file)} must hold real numbers, of which some are positive")
        operator, layout = self._operator(context, values)
        # Any leading axes may be merged, as in a stack of pictures, but never reordered.
        full = (operator.shape[0], *layout)
        allowed = {full, (full[0], prod(layout)), (prod(full[:2]), *full[2:])}
        if values.shape not in allowed | ({layout, (prod(layout),)} if full[0] == 1 else set()):
            raise InputError(
                f"{describe(file)} has the shape {values.shape}, but the operator makes {layout} "
                "measurements of each frame; put the frames first, and then those"
            )
        if self.centred:
            values = np.fft.ifftshift(values.reshape(full), axes=(2, 3))
        if self.intensities is not None:
            if negative := int((values < 0).sum()):
                notes.append(f"{negative:,} negative intensities are taken as 0.")
            values = np.sqrt(values.clip(0))
        return operator, values.reshape(operator.shape[:2]), notes

    def _operator(self, context: Context, values: np.ndarray) -> tuple[Operator, tuple[int, ...]]:
        """With the shape of one frame's measurements."""
        if self.pupil is not None and self.offsets is not None and self.size is not None:
            pupil, offsets = _load(context, self.pupil), _load(context, self.offsets)
            layout = (len(offsets), *pupil.shape)
            shape = (max(values.size // prod(layout), 1), *self.size)
            return FourierPtychography(pupil, offsets, shape), layout
        file = self.masks or self.operator
        assert file is not None
        array = _load(context, file)
        array = array[None] if array.ndim == 2 and self.masks else array
        if array.ndim not in (3, 4):
            raise InputError(
                f"{describe(file)} has the shape {array.shape}; it must be (count, rows, cols), or "
                "(frames, count, rows, cols) if the frames differ in it"
            )
        count, rows, cols = array.shape[-3:]
        factor = max(values.shape[-1] // cols, 1) if self.masks and values.ndim > 2 else 1
        layout = (count, factor * rows, factor * cols) if self.masks else (count,)
        frames = len(array) if array.ndim == 4 else max(values.size // prod(layout), 1)
        if self.masks:
            masks = array.astype(np.result_type(array, np.complex64), copy=False)
            return CodedDiffraction(
                np.broadcast_to(masks, (frames, count, rows, cols)), factor
            ), layout
        if array.ndim == 4:
            return Dense(array), layout
        return Shared(array.reshape(count, -1).conj(), (frames, rows, cols)), layout


def read_numbers(file: DataFile) -> Arrays:
    """An array, or the pictures of a stack or a folder. A single picture has no axis for them."""
    if not is_array(file.path):
        pictures = read_frames(file)
        return {"values": pictures[0] if len(pictures) == 1 else pictures}
    values = read_array(file)
    if values.dtype.kind == "U" or not np.isfinite(values).all():
        raise InputError(f"{describe(file)} must hold finite numbers, with no text or NaN")
    return {"values": values.astype(np.result_type(values, np.float32), copy=False)}


def _load(context: Context, file: DataFile) -> np.ndarray:
    return context.load(read_numbers, file)["values"]
