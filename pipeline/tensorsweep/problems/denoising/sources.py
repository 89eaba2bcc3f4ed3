"""Clean images, named or the user's, with white Gaussian noise added once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, get_args

import numpy as np
from pydantic import Field, PositiveInt

from tensorsweep.data.arrays import is_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.images import image_files, read_image
from tensorsweep.data.named.downloads import credit, fetch
from tensorsweep.data.named.packaged import CREDITS, PHOTOGRAPHS, photograph
from tensorsweep.data.readers.image import Image
from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.api import Arrays, Context, Instance, Layout, Source
from tensorsweep.problems.denoising.protocol import Clean, Noisy
from tensorsweep.solvers.denoising.denoiser import Denoiser
from tensorsweep.solvers.parameters import per_mode

Name = Literal["house", "castle", "mushroom", "astronaut", "chelsea", "coffee", "rocket"]
PerAxis = PositiveInt | tuple[PositiveInt, ...]
CAMERA_PEAK = 2**14 - 1  # Cameras of up to 14 bits save their values in 16-bit files.


class Options(Source):
    """The noise, and the denoising procedure that every solver goes through."""

    named: ClassVar[Name]

    noise: float = Field(
        25.0, ge=0, description="The noise's standard deviation in 8-bit levels, at any depth."
    )
    peak: float | None = Field(
        None, gt=0, description="The value of white, such as 4095; by default the file's."
    )
    crop: PerAxis | None = Field(None, description="Keep only a central part of this size.")
    grey: bool = Field(False, description="Turn a colour image into its luma first.")
    colour: bool | None = Field(
        None, description="Whether an axis of 3 or 4 is colours or slices; by default the file's."
    )
    refine: bool = Field(True, description="Wiener-filter groups of similar patches afterwards.")
    n_patches: PositiveInt = Field(
        Denoiser.n_patches, description="Training patches, if the image has that many."
    )
    patch: PerAxis | None = Field(
        None, description="The patches' side; by default 8, or 4 in a volume."
    )
    gain: float | None = Field(
        None, ge=0, description="c in OMP's rule ‖residual‖ ≤ cσ√m; by default it follows m."
    )
    estimate_noise: bool = Field(
        False, description="Estimate σ from the noisy image instead of being told it."
    )

    def _image(self) -> Name | DataFile:
        return self.named

    def _clean(self, context: Context) -> Clean:
        arrays = context.load(read_clean, self._image(), self.grey, self.colour)
        pixels, colour = arrays["pixels"], bool(arrays["colour"][0])
        peak = float(arrays["peak"][0]) if self.peak is None else self.peak
        if self.peak is None:
            self._check_depth(peak, float(arrays["top"][0]))
        # A luma of white can exceed white by a rounding error.
        if self.peak is not None and pixels.max() > peak * (1 + 1e-6):
            raise InputError(f"peak is {peak:g}, but the image has values up to {pixels.max():g}")
        if self.crop is not None:
            extent = pixels.shape[:-1] if colour else pixels.shape
            sizes = zip(extent, per_mode("crop", self.crop, extent), strict=True)
            pixels = pixels[tuple(slice((n - k) // 2, (n + k) // 2) for n, k in sizes)]
        return Clean(pixels.astype(np.float32), peak, colour)

    def _check_depth(self, peak: float, top: float) -> None:
        image = self._image()
        if top <= CAMERA_PEAK and peak in (2**15 - 1, 2**16 - 1) and not isinstance(image, str):
            bits = 12 if top < 2**12 else 14
            raise InputError(
                f"{image.path} can hold values up to {peak:g} but reaches only {top:g}, and does "
                "not say how many bits it uses. The noise level and the PSNR depend on that: set "
                f"peak: {2**bits - 1} if it has {bits} (and so on), or peak: {peak:g} if it is dark"
            )

    def _denoiser(self, context: Context, clean: Clean) -> Denoiser:
        seed = int(context.rng("design").integers(2**32))
        return Denoiser(
            None, self.refine, self.n_patches, self.patch, self.gain, clean.colour, seed
        )

    def layout(self, context: Context) -> Layout:
        clean, image = self._clean(context), self._image()
        denoiser = self._denoiser(context, clean)
        shape = denoiser.patch_shape(clean.pixels.shape)
        count = denoiser.patch_count(clean.pixels.shape)
        notes = []
        if isinstance(image, str):
            notes.append(CREDITS[image] if image in PHOTOGRAPHS else credit(image))
        name = image if isinstance(image, str) else image.path.name
        top = float(clean.pixels.max())
        if self.peak is None and (clean.peak not in (1, 255, 65535) or top < clean.peak / 4):
            notes.append(
                f"White in {name} is taken as {clean.peak:g}, for the noise and the PSNR, and its "
                f"values reach {top:g}; set `peak` if white is another value."
            )
        if clean.pixels.ndim == 3 and not clean.colour:
            notes.append(f"{name} is taken as a grey volume of shape {clean.pixels.shape}.")
        if count < self.n_patches:
            notes.append(f"{name} has only {count} patches; a larger n_patches trains on these.")
        training = 16 * min(count, self.n_patches) * int(np.prod(shape))
        return Layout(shape, 48 * clean.pixels.size + training + 2**27, tuple(notes))

    def instance(self, context: Context) -> Instance:
        clean = self._clean(context)
        sigma = self.noise * clean.peak / 255
        noise = context.draw("noise", draw_noise, clean.pixels.shape, nbytes=clean.pixels.nbytes)
        told = None if self.estimate_noise else sigma
        return Instance(
            Noisy(clean.pixels + sigma * noise, told, self._denoiser(context, clean)), clean
        )


class NoisyImage(Options):
    """A picture or a grey volume: a file, a named image, or each picture in a folder."""

    image: Name | DataFile = Field(
        union_mode="left_to_right",
        description=f"A file, a folder, or one of {', '.join(get_args(Name))}.",
    )

    @classmethod
    def expand(cls, parameters: dict[str, Any], folder: Path) -> Mapping[str, list[Any]]:
        image = parameters.get("image")
        if isinstance(image, dict):
            image = image.get("path")
        if not isinstance(image, str) or image in get_args(Name):
            return {}
        path = folder / Path(image).expanduser()
        if not _is_gallery(path):
            return {}
        return {"image": [str(Path(image) / file.name) for file in image_files(path)]}

    def _image(self) -> Name | DataFile:
        return self.image


def read_clean(image: str | DataFile, grey: bool, colour: bool | None = None) -> Arrays:
    if isinstance(image, str) and image in PHOTOGRAPHS:
        pixels = photograph(image)
        found = Image(pixels.astype(np.float32), 255.0, True, pixels.dtype)
    else:
        found = read_image(fetch(image) if isinstance(image, str) else _checked(image), colour)
    pixels = found.grey if grey else found.pixels
    if pixels.ndim == 3 and not found.colour and 1 in pixels.shape:
        pixels = pixels.squeeze(pixels.shape.index(1))  # A volume of one slice is a picture.
    return {
        "pixels": pixels,
        "peak": np.array([found.peak]),
        "top": np.array([np.abs(found.pixels).max()]),
        "colour": np.array([found.colour and not grey]),
    }


def draw_noise(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    return rng.standard_normal(shape, dtype=np.float32)


def _checked(file: DataFile) -> DataFile:
    if not file.path.exists() and not file.path.suffix:
        raise MissingDataError(
            f"{file.path} does not exist, and the named images are {', '.join(get_args(Name))}"
        )
    if _is_gallery(file.path):
        raise InputError(f"{file.path} is a folder; name it under data, where it becomes an axis")
    return file


def _is_gallery(path: Path) -> bool:
    return path.is_dir() and not is_array(path)
