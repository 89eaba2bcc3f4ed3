import imagecodecs
import imageio_ffmpeg
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from tensorsweep.data.files import DataFile
from tensorsweep.data.frames import read_frames
from tensorsweep.data.images import read_image
from tensorsweep.data.writers import write_image
from tensorsweep.errors import InputError

pytestmark = pytest.mark.lowest

DEEP = np.random.default_rng(0).integers(0, 65536, (6, 8, 4)).astype(np.uint16)
RGBA = (DEEP >> 8).astype(np.uint8)
RGB, GREY = RGBA[..., :3].copy(), RGBA[..., 0].copy()
FRAMES = np.stack([np.roll(np.kron(GREY, np.ones((4, 4), np.uint8)), k, 1) for k in range(12)])


def pillow(values, mode=None, **options):
    image = Pillow.fromarray(values)
    return lambda path: (image.convert(mode) if mode else image).save(path, **options)


def png(values):
    return lambda path: path.write_bytes(imagecodecs.png_encode(values.copy()))


def tiff(values, **options):
    return lambda path: tifffile.imwrite(path, values, **options)


def palette(path):
    image = Pillow.fromarray(np.arange(48, dtype=np.uint8).reshape(6, 8))
    image.putpalette(RGB.tobytes())
    image.save(path)


CASES = {
    "grey.png": (pillow(GREY), GREY, 255),
    "grey.gif": (pillow(GREY), GREY, 255),
    "rgb.bmp": (pillow(RGB), RGB, 255),
    "rgb.ppm": (pillow(RGB), RGB, 255),
    "rgba.PNG": (pillow(RGBA), RGB, 255),
    "grey-alpha.png": (pillow(GREY, "LA"), GREY, 255),
    "palette.png": (palette, RGB, 255),
    "palette.tif": (palette, RGB, 255),
    "bits.png": (pillow(GREY > 127), 255 * (GREY > 127), 255),
    "bits.tif": (pillow(GREY > 127), 255 * (GREY > 127), 255),
    "cmyk.tif": (pillow(RGB, "CMYK"), RGB, 255),
    "grey16.png": (png(DEEP[..., 0]), DEEP[..., 0], 65535),
    "grey16.pgm": (pillow(DEEP[..., 0]), DEEP[..., 0], 65535),
    "grey-alpha16.png": (png(DEEP[..., :2]), DEEP[..., 0], 65535),
    "rgb16.png": (png(DEEP[..., :3]), DEEP[..., :3], 65535),
    "rgba16.png": (png(DEEP), DEEP[..., :3], 65535),
    "lzw16.tif": (tiff(DEEP[..., :3], compression="lzw"), DEEP[..., :3], 65535),
    "rgba.tif": (tiff(RGBA), RGB, 255),
    "planar.tif": (tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig=2), RGB, 255),
    "inverted.tif": (tiff(255 - GREY, photometric="miniswhite"), GREY, 255),
    "twelve.tif": (tiff(DEEP[..., 0] >> 4, bitspersample=12), DEEP[..., 0] >> 4, 4095),
    "float.tif": (tiff(GREY / np.float32(256)), GREY / 256, 1),
    "stack.tif": (tiff(FRAMES), FRAMES, 255),
    "integers.npy": (lambda path: np.save(path, RGB.astype(int)), RGB, 255),
}


@pytest.mark.parametrize("name", CASES)
def test_every_mode_keeps_its_values_and_is_written_back(tmp_path, name):
    save, expected, peak = CASES[name]
    save(tmp_path / name)
    image = read_image(tmp_path / name)
    np.testing.assert_array_equal(image.pixels, expected)
    assert (image.peak, image.colour) == (peak, expected.shape[-1] == 3)
    out = tmp_path / ("out.png" if name.lower().endswith("png") else "out.tif")
    write_image(out, image.pixels, image)
    again = read_image(out)
    np.testing.assert_array_equal(again.pixels, expected)
    np.testing.assert_array_equal(again.alpha, image.alpha)
    assert (again.dtype, again.peak) == (image.dtype, peak)


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Pillow.Exif()
    exif[274] = 6
    pillow(RGB, exif=exif)(tmp_path / "a.png")
    np.testing.assert_array_equal(read_image(tmp_path / "a.png").pixels, np.rot90(RGB, -1))


def test_writing_rounds_clips_and_refuses_to_lose_depth(tmp_path):
    png(DEEP[:1, :3, 0])(tmp_path / "a.png")
    image = read_image(tmp_path / "a.png")
    write_image(tmp_path / "b.png", np.array([[-5, 2.6, 70000]]), image)
    assert read_image(tmp_path / "b.png").pixels.tolist() == [[0, 3, 65535]]
    with pytest.raises(InputError, match="cannot hold uint16"):
        write_image(tmp_path / "b.jpg", image.pixels, image)


@pytest.mark.parametrize("kind", ["jpg", "webp", "bmp", "ppm", "npy"])
def test_other_output_formats(tmp_path, kind):
    pillow(np.full((8, 8, 3), (200, 100, 50), np.uint8))(tmp_path / "a.png")
    image = read_image(tmp_path / "a.png")
    write_image(tmp_path / f"b.{kind}", image.pixels, image)
    np.testing.assert_allclose(read_image(tmp_path / f"b.{kind}").pixels, image.pixels, atol=2)


def test_a_volume_keeps_its_geometry(tmp_path):
    affine, values = np.diag([-2.0, 2, 3, 1]), RGB.astype(np.int16) - 100
    nibabel.save(nibabel.Nifti1Image(values, affine), tmp_path / "a.nii")
    image = read_image(tmp_path / "a.nii")
    write_image(tmp_path / "b.nii.gz", image.pixels, image)
    again = nibabel.load(tmp_path / "b.nii.gz")
    assert not image.colour and again.get_data_dtype() == np.int16
    np.testing.assert_array_equal(again.affine, affine)
    np.testing.assert_array_equal(again.get_fdata(), values)


def save_folder(path):
    path.mkdir()
    (path / "._1.png").write_text("macOS leaves these")
    for k, frame in enumerate(FRAMES):
        pillow(frame)(path / f"frame{k}.png")


def save_video(path):
    writer = imageio_ffmpeg.write_frames(
        str(path), (32, 24), "gray", "gray", codec="ffv1", macro_block_size=1
    )
    for frame in (None, *FRAMES):
        writer.send(frame)
    writer.close()


def save_pages(path):
    for frame in FRAMES:
        tifffile.imwrite(path, frame, append=True)


CLIPS = {
    "folder": save_folder,
    "clip.mkv": save_video,
    "clip.gif": pillow(
        FRAMES[0], save_all=True, append_images=[*map(Pillow.fromarray, FRAMES[1:])]
    ),
    "stack.tif": tiff(FRAMES.astype(np.uint16) * 257),
    "pages.tif": save_pages,
    "colour.npy": lambda path: np.save(path, np.stack([FRAMES / 255] * 3, axis=-1)),
}


@pytest.mark.parametrize("name", CLIPS)
def test_every_container_gives_the_same_frames(tmp_path, name):
    CLIPS[name](tmp_path / name)
    file = DataFile(path=tmp_path / name)
    np.testing.assert_allclose(read_frames(file), FRAMES / 255, atol=1e-6)
    small = read_frames(file, (6, 4), 5)
    assert (small.shape, small.dtype) == ((5, 6, 4), np.float32)
    np.testing.assert_allclose(small.mean(), FRAMES.mean() / 255, atol=0.01)
    with pytest.raises(InputError, match="12 frames, not 13"):
        read_frames(file, count=13)


def test_complex_frames_stay_complex(tmp_path):
    np.save(tmp_path / "z.npy", np.full((2, 4, 4), 1 - 2j))
    frames = read_frames(DataFile(path=tmp_path / "z.npy"), (2, 3))
    np.testing.assert_array_equal(frames, np.full((2, 2, 3), 1 - 2j, np.complex64), strict=True)


def test_bad_frames_and_images_are_named(tmp_path):
    save_folder(tmp_path / "folder")
    pillow(GREY)(tmp_path / "folder/frame3.png")
    np.save(tmp_path / "nan.npy", np.full((2, 4, 4), np.nan))
    (tmp_path / "bad.mp4").write_text("no video")
    (tmp_path / "bad.png").write_text("no image")
    faults = {"folder": "frame 4 has shape", "nan.npy": "NaN", "bad.mp4": "damaged"}
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            read_frames(DataFile(path=tmp_path / name))
    for name in ("nan.npy", "bad.png", "bad.mp4"):
        with pytest.raises(InputError, match=name):
            read_image(tmp_path / name)
