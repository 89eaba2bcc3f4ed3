"""Clean images, named or the user's, with white noise added once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, get_args
from zlib import crc32

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from tensorsweep.data.arrays import is_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.images import image_files, read_cube
from tensorsweep.data.named.downloads import credit, fetch
from tensorsweep.data.named.packaged import CREDITS, PHOTOGRAPHS, photograph
from tensorsweep.data.readers.image import Image
from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.api import Arrays, Context, Instance, Layout, Source
from tensorsweep.problems.denoising.protocol import Clean, Noisy
from tensorsweep.solvers.denoising.denoiser import Denoiser, colour_option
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
    noise_model: Literal["gaussian", "poisson", "rician"] = Field(
        "gaussian", description="The kind of noise. Of Poisson noise, `noise` is that at white."
    )
    photons: float | None = Field(
        None, gt=0, description="The mean count at white, for Poisson noise, in place of `noise`."
    )
    peak: float | None = Field(
        None, gt=0, description="The value of white, such as 4095; by default the file's."
    )
    crop: PerAxis | None = Field(None, description="Keep only a central part of this size.")
    grey: bool = Field(False, description="Turn a colour image into its luma first.")
    colour: bool | None = Field(
        None, description="Whether the last axis is bands or slices; by default the file's."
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

    @model_validator(mode="after")
    def _one_strength(self) -> Self:
        is_default = self.noise == Options.model_fields["noise"].default
        if self.photons is not None and not (self.noise_model == "poisson" and is_default):
            raise ValueError("photons goes with noise_model: poisson, and in place of noise")
        return self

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
        if self.noise_model != "gaussian" and pixels.min() < 0:
            raise InputError(f"{self.noise_model} noise needs an image with no value below 0")
        return Clean(pixels.astype(np.float32), peak, colour, int(arrays["key"][0]))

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
        colour = colour_option(clean.pixels.shape, clean.colour, self.colour)
        options = self.refine, self.n_patches, self.patch, self.gain, colour
        return Denoiser(None, *options, seed, self.noise_model)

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
            if denoiser.colour is None:
                notes[-1] += " An axis along which it is of low rank is denoised as bands."
        elif clean.colour and clean.pixels.shape[2:] != (3,):
            *extent, bands = clean.pixels.shape
            notes.append(f"{name} is taken as {bands} bands, each of shape {tuple(extent)}.")
        if count < self.n_patches:
            notes.append(f"{name} has only {count} patches; a larger n_patches trains on these.")
        training = 16 * min(count, self.n_patches) * int(np.prod(shape))
        return Layout(shape, 48 * clean.pixels.size + training + 2**27, tuple(notes))

    def instance(self, context: Context) -> Instance:
        clean = self._clean(context)
        sigma = self.noise * clean.peak / 255
        pixels, key = clean.pixels, clean.key
        if self.noise_model == "poisson" and sigma:
            unit = clean.peak / self.photons if self.photons else sigma**2 / clean.peak
            counts = _own_stream(context.rng("noise"), key).poisson(pixels / unit)
            noisy, sigma = (unit * counts).astype(np.float32), unit**0.5
        elif self.noise_model == "rician":
            shape = (2, *pixels.shape)
            real, imaginary = context.draw(
                "noise", draw_noise, shape, key, nbytes=2 * pixels.nbytes
            )
            noisy = np.hypot(pixels + sigma * real, sigma * imaginary)
        else:
            noise = context.draw("noise", draw_noise, pixels.shape, key, nbytes=pixels.nbytes)
            noisy = pixels + sigma * noise
        told = None if self.estimate_noise else sigma
        return Instance(Noisy(noisy, told, self._denoiser(context, clean)), clean)


class NoisyImage(Options):
    """A picture, volume, cube or video: a file, a named image, or each file in a folder."""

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
        return {"image": [str(Path(image) / file.name) for file in image_files(path, volumes=True)]}

    def _image(self) -> Name | DataFile:
        return self.image


def read_clean(image: str | DataFile, grey: bool, colour: bool | None = None) -> Arrays:
    if isinstance(image, str) and image in PHOTOGRAPHS:
        pixels = photograph(image)
        found, has_bands = Image(pixels.astype(np.float32), 255.0, True, pixels.dtype), True
    else:
        file = DataFile(path=fetch(image)) if isinstance(image, str) else _checked(image)
        found, has_bands = read_cube(file, colour)
        if np.isnan(found.pixels).any():
            raise InputError(
                f"{file.path} holds NaN, so it is no clean image to score against; replace them, "
                "or fill them in with `tensorsweep denoise`"
            )
        if grey and has_bands and not found.colour:
            raise InputError(f"{file.path} has bands, which have no luma; leave out grey")
    pixels = found.grey if grey else found.pixels
    if pixels.ndim == 3 and not has_bands and 1 in pixels.shape:
        pixels = pixels.squeeze(pixels.shape.index(1))  # A volume of one slice is a picture.
    # From the content, as a run's identity is, and the same at any depth.
    levels = np.rint(pixels * np.float32((2**16 - 1) / found.peak)).astype(np.int32, order="C")
    return {
        "pixels": pixels,
        "key": np.array([crc32(levels.data)]),
        "peak": np.array([found.peak]),
        "top": np.array([np.abs(found.pixels).max()]),
        "colour": np.array([has_bands and not grey]),
    }


def draw_noise(rng: np.random.Generator, shape: tuple[int, ...], key: int) -> np.ndarray:
    return _own_stream(rng, key).standard_normal(shape, dtype=np.float32)


def _own_stream(rng: np.random.Generator, key: int) -> np.random.Generator:
    """The replicate's stream for one image, so that images of one size get different noise."""
    return np.random.default_rng([int(rng.integers(2**63)), key])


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
