"""Which axis of an array counts samples or frames, and which holds colours."""

from typing import Annotated

from pydantic import Field

from tensorsweep.data.names import letters
from tensorsweep.data.variable import Variable
from tensorsweep.errors import InputError

Axis = Annotated[int | str, Field(union_mode="left_to_right")]
"""`first`, `last`, a number from 0, or the file's name for an axis."""

_SAMPLES = ("sample", "subject", "participant", "patient", "observation", "obs", "trial", "id")
_FRAMES = ("frame", "time", "t", "sample", "image")
_SLICES = ("slice", "z", "depth", "plane")
_COLOURS = ("rgb", "rgba", "colour", "color", "channel", "band", "c")
_PLACES = ("x", "y", "row", "col", "column", "lat", "latitude", "lon", "longitude")
_MAX_CHANNELS = 7  # the most that ImageJ shows together; more are slices that nobody labelled


def given_axis(variable: Variable, axis: int | str, origin: str) -> int:
    """The axis that the user means by `axis`."""
    count = variable.values.ndim
    # Of a NIfTI series, `first` and `last` mean the axes that follow the three of space.
    first = 3 if variable.affine is not None and count > 3 else 0
    number = {"first": first, "last": -1}.get(axis) if isinstance(axis, str) else axis
    if number is not None and -count <= number < count:
        return number % count
    found = [k for k, name in enumerate(variable.axes) if name.casefold() == str(axis).casefold()]
    if len(found) != 1:
        raise InputError(
            f"{origin} has {described(variable)}, and no axis {axis!r}; "
            "sample_axis takes first, last, a number from 0 or an axis's name"
        )
    return found[0]


def sample_axis(variable: Variable, count: int, y_axes: tuple[str, ...], origin: str) -> int:
    """The axis of samples, where the user names none and y has `count` values along `y_axes`."""
    shape = variable.values.shape
    if variable.affine is not None:
        found = list(range(min(3, len(shape) - 1), len(shape)))
    else:
        found = [k for k, name in enumerate(variable.axes) if name and name in y_axes]
        # In a recording, "sample" may name the points in time.
        found = found or [
            k
            for k in _named(variable, _SAMPLES)
            if shape[k] == count or k not in _named(variable, ("sample",))
        ]
        if not found:
            doubtful = variable.column_major or 0 in _named(variable, (*_PLACES, *_COLOURS))
            found = [0, len(shape) - 1] if doubtful and shape[0] == shape[-1] else [0]
    fitting = [k for k in found if shape[k] == count] or found[:1]
    if len(fitting) > 1:
        raise _ambiguous(variable, origin, f"its {count} samples", fitting)
    return fitting[0]


def frame_axis(variable: Variable, colour: int | None, origin: str) -> int:
    """The axis of frames, where the user names none."""
    shape = variable.values.shape
    others = [k for k in range(len(shape)) if k != colour]
    if variable.affine is not None:
        return others[-1]
    if found := _named(variable, _FRAMES) or _named(variable, _SLICES):
        return max(found, key=shape.__getitem__)
    free = [k for k in others if k not in _named(variable, _PLACES) and shape[k] > 1] or others
    if variable.column_major and len(shape) == 4 and (colour == 2 or shape[2] == 1):
        return 3  # MATLAB's own layout of a movie
    if variable.column_major and ((len(shape) == 3 and len(free) > 1) or shape[2:] == (3, 3)):
        raise _ambiguous(variable, origin, "its frames", [free[0], len(shape) - 1])
    if free[0] == channel_axis(variable):
        raise InputError(
            f"{origin} has {described(variable)}, which are channels and not frames; "
            f"if they are frames after all, set sample_axis: {variable.axes[free[0]]}"
        )
    return free[0]


def colour_axis(variable: Variable, frames: bool = False) -> int | None:
    """The axis that is, by its name or else its place and length, red, green, blue (and alpha)."""
    shape, lengths = variable.values.shape, (3,) if frames else (3, 4)
    if variable.affine is not None or len(shape) != 3 + frames:
        return None
    if found := [k for k in _named(variable, _COLOURS) if shape[k] in lengths]:
        return found[0]
    places: tuple[int, ...] = (len(shape) - 1,)
    if frames and variable.column_major:
        places = () if shape[2] == 1 else (3, 2)
    taken = _named(variable, (*_FRAMES, *_SLICES, *_PLACES))
    return next((k for k in places if shape[k] in lengths and k not in taken), None)


def channel_axis(variable: Variable) -> int | None:
    """An axis that the file calls channels, such as a microscope's stains."""
    found = _named(variable, ("c", "s", "channel"))
    return next((k for k in found if 1 < variable.values.shape[k] <= _MAX_CHANNELS), None)


def described(variable: Variable) -> str:
    """The shape, for a message."""
    if not any(variable.axes):
        return f"shape {variable.values.shape}"
    pairs = zip(variable.axes, variable.values.shape, strict=True)
    return f"the axes ({', '.join(f'{name} {size}'.strip() for name, size in pairs)})"


def _named(variable: Variable, words: tuple[str, ...]) -> list[int]:
    """The axes called by one of these words, as in `Subject`, `n_subjects` or `subject_id`."""
    forms = {form for word in words for form in (word, f"{word}s", f"n{word}s", f"{word}id")}
    return [k for k, name in enumerate(variable.axes) if letters(name) in forms]


def _ambiguous(variable: Variable, origin: str, what: str, axes: list[int]) -> InputError:
    ends = {0: "first", variable.values.ndim - 1: "last"}
    options = " or ".join(f"sample_axis: {variable.names[k] or ends.get(k, k)}" for k in axes)
    return InputError(
        f"{origin} has {described(variable)}, and does not say which axis counts {what}; "
        f"set {options}"
    )
