"""The axes, the depth and the calibration of stacks, on their way in and out."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
import xarray
from PIL import Image as Pillow
from PIL.PngImagePlugin import PngInfo
from scipy import io

from tensorsweep.cli import main
from tensorsweep.data.files import DataFile
from tensorsweep.data.frames import read_frames
from tensorsweep.data.images import read_image
from tensorsweep.data.linked import linked_files
from tensorsweep.data.writers import write_image
from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.api import Context
from tensorsweep.problems.denoising.sources import NoisyImage

pytestmark = [pytest.mark.lowest, pytest.mark.filterwarnings("ignore")]
STACK = np.random.default_rng(0).integers(0, 4096, (6, 8, 10)).astype(np.uint16)
BYTES = (STACK >> 4).astype(np.uint8)
RAMP = (np.arange(256) * np.array([[257], [100], [0]])).astype(np.uint16)
MICRONS = {"resolution": (4.0, 5.0), "metadata": {"axes": "ZYX", "unit": "um", "spacing": 0.7}}
OME = {"axes": "CYX", "PhysicalSizeX": 0.25, "Channel": {"Name": ["DAPI", "GFP"]}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def denoise(*arguments):
    try:
        main(["denoise", *map(str, arguments), "--solver", "dct"])
    except SystemExit as stop:
        assert not stop.code


TIFFS = {
    "three slices": (STACK[:3], {}, (3, 8, 10)),
    "four slices": (STACK[:4], {}, (4, 8, 10)),
    "four slices of bytes": (BYTES[:4], {}, (4, 8, 10)),
    "four bands": (STACK[:4].T, {}, (10, 8, 4)),
    "three named slices": (BYTES[:3], {"metadata": {"axes": "ZYX"}}, (3, 8, 10)),
    "planes of colour": (BYTES[:3], {}, (8, 10, 3)),
    "deep planes of colour": (STACK[:3], {"metadata": None}, (8, 10, 3)),
    "singletons": (STACK[None, :, None, :, :, None], {}, (6, 8, 10)),
    "one slice": (STACK[0, :, :, None], {}, (8, 10)),
    "singleton and three slices": (STACK[None, :3], {}, (3, 8, 10)),
    "bands": (STACK[:, :, :5], {"planarconfig": "contig", "photometric": 1}, (6, 8, 5)),
    "imagej": (STACK, {"imagej": True, **MICRONS}, (6, 8, 10)),
    "imagej, look-up table": (BYTES, {"imagej": True, "colormap": RAMP, **MICRONS}, (6, 8, 10)),
    "imagej, one look-up table": (BYTES[0], {"imagej": True, "colormap": RAMP}, (8, 10)),
    "imagej, 16-bit table": (STACK, {"imagej": True, "colormap": RAMP, **MICRONS}, (6, 8, 10)),
    "imagej, colour": (BYTES[:3].T, {"imagej": True, "resolution": (2, 2)}, (10, 8, 3)),
    "imagej, labels": (
        STACK[:2],
        {"imagej": True, "metadata": {"Labels": ["a", "b"], "Ranges": (0.0, 9, 1, 8), "Info": "é"}},
        (2, 8, 10),
    ),
    "hyperstack": (STACK.reshape(3, 2, 8, 10), {"imagej": True}, (3, 2, 8, 10)),
    "table": (BYTES, {"colormap": RAMP}, (6, 8, 10)),
    "ome": (STACK[:2], {"ome": True, "metadata": OME}, (2, 8, 10)),
    "inverted": (BYTES, {"photometric": "miniswhite"}, (6, 8, 10)),
    "described": (STACK, {"metadata": None, "description": "x=2µm".encode()}, (6, 8, 10)),
    "centimetres": (STACK[0], {"resolution": (70.5, 80), "resolutionunit": 3}, (8, 10)),
}


def facts(path):
    with tifffile.TiffFile(path) as file:
        page, series = file.pages[0], file.series[0]
        ome = file.ome_metadata and file.ome_metadata.partition("<Pixels")[2]
        return {
            "values": series.asarray(),
            "layout": (series.axes, series.dtype, page.photometric, page.colormap),
            "calibration": (page.resolution, page.resolutionunit, file.imagej_metadata),
            "description": ome or file.shaped_metadata or file.imagej_metadata or page.description,
        }


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_is_written_back_with_its_axes_and_calibration(name):
    values, options, shape = TIFFS[name]
    tifffile.imwrite("in.tif", values, **options)
    image = read_image(Path("in.tif"))
    assert image.pixels.shape == shape and (image.alpha is None)
    write_image(Path("out.tif"), image.pixels, image)
    np.testing.assert_equal(facts("out.tif"), facts("in.tif"))


def test_the_user_can_say_whether_planes_are_colours():
    tifffile.imwrite("deep.tif", STACK[:3])
    tifffile.imwrite("bytes.tif", BYTES[:3])
    np.save("first.npy", BYTES[:3])
    for name in ("deep.tif", "bytes.tif", "first.npy"):
        assert read_image(Path(name), colour=True).pixels.shape == (8, 10, 3)
        assert read_image(Path(name), colour=False).pixels.shape == (3, 8, 10)
    for dims, colour in (("band", "y", "x"), True), (("y", "x", "z"), False):
        xarray.Dataset({"X": (dims, BYTES[:3] if colour else BYTES[:3].T)}).to_netcdf(
            "a.nc", engine="h5netcdf"
        )
        assert read_image(Path("a.nc")).colour == colour


def test_every_slice_and_each_channel_is_denoised(capsys):
    noise = np.random.default_rng(0).normal(size=(4, 32, 32))
    tifffile.imwrite("slices.tif", (1000 + 100 * noise).astype(np.uint16))
    denoise("slices.tif", "out.tif")
    assert tifffile.imread("out.tif").std(axis=(1, 2)).max() < 30
    clean = 1000 + 20 * np.stack(np.mgrid[:32, :32])
    noisy = (clean + noise[:2] * [[[10]], [[100]]]).astype(np.uint16)
    tifffile.imwrite("stains.tif", noisy, imagej=True, metadata={"axes": "CYX"})
    denoise("stains.tif", "out.tif")
    assert ((tifffile.imread("out.tif") - clean).std(axis=(1, 2)) < [6, 50]).all()
    denoise("stains.tif", "out.tif", "--sigma", "0,100")
    assert (tifffile.imread("out.tif") == noisy).all(axis=(1, 2)).tolist() == [True, False]
    assert "Warning" not in capsys.readouterr().err
    denoise("slices.tif", "out.tif", "--sigma", 100 / 257)
    assert "give sigma on the image's own scale" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [nibabel.Nifti1Pair, nibabel.Spm2AnalyzeImage])
def test_a_pair_of_files_keeps_its_geometry(kind):
    affine = nibabel.affines.from_matvec(np.diag([2.0, 3, 4]), [5, 6, 7])
    nibabel.save(kind(STACK[..., None].astype(np.int16), affine), "in.img")
    image = read_image(Path("in.hdr"))
    write_image(Path("out.hdr"), image.pixels, image)
    np.testing.assert_array_equal(nibabel.load("out.img").affine, affine)
    np.testing.assert_array_equal(nibabel.load("out.img").get_fdata(), STACK[..., None])


def png(name, values):
    chunks = PngInfo()
    chunks.add(b"sBIT", bytes([12]))
    Pillow.fromarray(values).save(name, pnginfo=chunks)


def tiff(**options):
    return lambda name, values: tifffile.imwrite(name, values, **options)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.png", png),
        ("a.tif", tiff(extratags=[(281, "H", 1, 4095)])),
        ("a.ome.tif", tiff(metadata={"SignificantBits": 12})),
    ],
)
def test_a_stated_depth_gives_the_noise_level(name, save):
    save(name, STACK[0] // 2)
    assert NoisyImage(image=name, noise=51).instance(Context()).train.sigma == 819
    save(name, STACK[0] * 16)  # Twelve bits may be the upper ones.
    assert read_image(Path(name)).peak == 65535


@pytest.mark.parametrize("kind", [np.uint16, np.int16, np.int64])
def test_an_unstated_depth_is_asked_for(kind):
    np.save("a.npy", STACK[0].astype(kind))
    with pytest.raises(InputError, match="set peak: 4095 if it has 12"):
        NoisyImage(image="a.npy").layout(Context())


def test_an_ome_tiff_in_several_files():
    planes = "".join(
        f'<TiffData FirstZ="{k}" IFD="0" PlaneCount="1"><UUID FileName="{k}.tif">urn:uuid:{k}'
        "</UUID></TiffData>"
        for k in range(2)
    )
    sizes = 'SizeX="10" SizeY="8" SizeZ="2" SizeC="1" SizeT="1" Type="uint16"'
    for k in range(2):
        text = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{k}"><Image><Pixels {sizes} '
            f'DimensionOrder="XYZCT">{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"{k}.tif", STACK[k], description=text, metadata=None)
    np.testing.assert_array_equal(read_image(Path("0.tif")).pixels, STACK[:2])
    assert [path.name for path in linked_files(Path("0.tif").absolute())] == ["1.tif"]
    Path("1.tif").unlink()
    with pytest.raises(MissingDataError, match="lacks some of its planes"):
        read_image(Path("0.tif"))


def nifti(values):
    return lambda name: nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), name)


def matlab(values):
    return lambda name: io.savemat(name, {"movie": values})


def netcdf(dims, values):
    return lambda name: xarray.Dataset({"X": (dims, values)}).to_netcdf(name)


MOVIE = STACK.astype(np.float32)
LAST = np.moveaxis(MOVIE, 0, -1)
MOVIES = {
    "last.mat": (matlab(LAST), "last"),
    "first.mat": (matlab(MOVIE), "first"),
    "grey.mat": (matlab(LAST[:, :, None]), None),
    "colour.mat": (matlab(LAST[:, :, None].repeat(3, 2)), None),
    "middle.npy": (lambda name: np.save(name, MOVIE.swapaxes(0, 1)), 1),
    "slices.nii": (nifti(LAST), None),
    "series.nii": (nifti(LAST[:, :, None]), None),
    "sagittal.nii": (nifti(LAST[None, :, :, None]), None),
    "time.nc": (netcdf(("a", "b", "time"), LAST), None),
    "places.nc": (netcdf(("y", "x", "angle"), LAST), None),
    "last.tif": (lambda name: tifffile.imwrite(name, LAST), "last"),
    "padded.tif": (lambda name: tifffile.imwrite(name, MOVIE[:, None, :, :, None]), None),
}


@pytest.mark.parametrize("name", MOVIES)
def test_frames_lie_along_the_axis_that_the_file_or_the_user_names(name):
    save, axis = MOVIES[name]
    save(name)
    np.testing.assert_allclose(read_frames(DataFile(path=name), axis=axis), MOVIE, rtol=1e-6)


@pytest.mark.parametrize("count", [3, 4])
def test_three_or_four_frames_are_not_colours(count):
    tifffile.imwrite("a.tif", BYTES[:count])
    np.testing.assert_allclose(read_frames(DataFile(path="a.tif")), BYTES[:count] / 255, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("a.mat", matlab(LAST), "set sample_axis: first or sample_axis: last"),
        ("a.nii", nifti(np.ones((8, 10, 3, 6))), "each frame would be a volume"),
        ("a.nc", netcdf(("t", "y", "x", "z"), np.ones((6, 8, 10, 3))), "would be a volume"),
        ("a.tif", lambda name: tifffile.imwrite(name, STACK[:2], imagej=True), "sample_axis: C"),
    ],
)
def test_doubtful_frames_are_refused(name, save, message):
    save(name)
    with pytest.raises(InputError, match=message):
        read_frames(DataFile(path=name))
