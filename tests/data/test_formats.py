"""One array in every format and layout, and what each format can hide."""

import struct
from pathlib import Path

import h5netcdf
import h5py
import nibabel
import numpy as np
import pytest
import rdata
import tifffile
import xarray
import zarr
from PIL import Image as Pillow
from scipy import io

from tensorsweep.data.arrays import read_array
from tensorsweep.data.files import DataFile
from tensorsweep.data.images import read_image
from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.api import Context
from tensorsweep.problems.supervised.sources.file import RegressionFile
from tensorsweep.sweep.identity.file_hashes import content_hash, plain

pytestmark = [pytest.mark.lowest, pytest.mark.filterwarnings("ignore")]
R_FILE = Path(__file__).with_name("saved_by_r.rda")
DIMS = ("subject", "a", "b", "c")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path, key=None):
    return read_array(DataFile(path=path, key=key))


def last(X):
    return np.moveaxis(X, 0, -1)


def hdf5(name, fill, **options):
    with h5py.File(name, "w", **options) as file:
        fill(file)


def virtual(name, X, parts=(0, 1), **options):
    layout, half = h5py.VirtualLayout(X.shape, X.dtype), len(X) // 2
    for k in parts:
        rows = slice(half, None) if k else slice(half)
        hdf5(
            Path(name).with_name(f"part{k}.h5"), lambda f, r=rows: f.create_dataset("d", data=X[r])
        )
        layout[rows] = h5py.VirtualSource(f"part{k}.h5", "d", X[rows].shape)
    hdf5(name, lambda file: file.create_virtual_dataset("X", layout, **options))


def external_link(name, X):
    hdf5(Path(name).with_name("part1.h5"), lambda file: file.create_dataset("raw/d", data=X))
    hdf5(name, lambda file: file.update(X=h5py.ExternalLink("part1.h5", "raw/d")))


def linked_group(name, X):
    hdf5(Path(name).with_name("part1.h5"), lambda file: file.create_dataset("raw/d", data=X))
    links = {"far": h5py.ExternalLink("part1.h5", "raw"), "X": h5py.SoftLink("/far/d")}
    hdf5(name, lambda file: file.update(links))


def link_to_virtual(name, X):
    virtual(Path(name).with_name("middle.h5"), X)
    hdf5(name, lambda file: file.update(X=h5py.ExternalLink("middle.h5", "X")))


def raw_storage(name, X):
    X.tofile(Path(name).with_name("part1.h5"))
    storage = [("part1.h5", 0, X.nbytes)]
    hdf5(name, lambda file: file.create_dataset("X", X.shape, X.dtype, external=storage))


def aliases(name, X):
    with h5py.File(name, "w") as file:
        file["raw/d"] = X
        file["soft"], file["hard"], file["raw/up"] = h5py.SoftLink("raw/d"), file["raw/d"], file


def labelled_hdf5(name, X):
    with h5py.File(name, "w") as file:
        file["X"] = np.moveaxis(X, 0, 2)
        file["X"].dims[2].label = "Subjects"


def netcdf(axis=0, **options):
    def save(name, X):
        dims = [*DIMS[1 : axis + 1], DIMS[0], *DIMS[axis + 1 :]]
        data = xarray.Dataset({"X": (DIMS, X)}).transpose(*dims)
        (data.to_zarr if name.endswith("zarr") else data.to_netcdf)(name, **options)

    return save


def nifti(arrange, kind=nibabel.Nifti1Image):
    return lambda name, X: nibabel.save(kind(arrange(last(X)), np.eye(4)), name)


def each(suffix, save):
    def save_all(name, X):
        Path(name).mkdir()
        for k, sample in enumerate(X):
            save(f"{name}/sub-{k:02}{suffix}", sample, k)

    return save_all


def turned(name, sample, k):
    """Every third map is stored with other axes, and so with another affine."""
    image = nibabel.Nifti1Image(sample, np.diag([2.0, 3, 4, 1]))
    nibabel.save(image if k % 3 else image.as_reoriented([[2, -1], [0, 1], [1, -1]]), name)


def volumes(kind):
    return lambda name, sample, k: nibabel.save(kind(sample, np.eye(4)), name)


def stacks(arrange=lambda sample: sample, **options):
    return lambda name, sample, k: tifffile.imwrite(name, arrange(sample), **options)


def cells(X):
    found = np.empty(len(X), object)
    found[:] = list(X)
    return found


def structs(X):
    return np.rec.fromarrays([cells(X)], names="X")


ELSEWHERE = [virtual, external_link, linked_group, link_to_virtual, raw_storage]
PACKED = {"X": {"dtype": "int16", "scale_factor": 0.25, "add_offset": 3, "_FillValue": -1000}}
LAST = {"sample_axis": "last"}
LAYOUTS = [
    ("c.npy", np.save, {}),
    ("fortran.npy", lambda name, X: np.save(name, np.asfortranarray(X, ">f8")), {}),
    ("last.npy", lambda name, X: np.save(name, last(X)), LAST),
    ("second.npz", lambda name, X: np.savez(name, np.moveaxis(X, 0, 1)), {"sample_axis": 1}),
    ("first.mat", lambda name, X: io.savemat(name, {"X": X}), {}),
    ("last.mat", lambda name, X: io.savemat(name, {"s": {"X": last(X)}}), LAST),
    ("cells.mat", lambda name, X: io.savemat(name, {"X": cells(X)}, do_compression=True), {}),
    ("structs.mat", lambda name, X: io.savemat(name, {"s": structs(X)}), {}),
    ("v73.mat", lambda name, X: hdf5(name, lambda f: f.update(X=X.T), userblock_size=512), {}),
    ("plain.h5", lambda name, X: hdf5(name, lambda file: file.update(X=X)), {}),
    ("labelled.h5", labelled_hdf5, {}),
    *(("aliases.h5", aliases, {"key": key}) for key in (None, "soft", "hard", "raw/up/soft")),
    *((f"{save.__name__}.h5", save, {"key": "X"}) for save in ELSEWHERE),
    ("classic.nc", netcdf(3, engine="scipy"), {}),
    ("four.nc", netcdf(1, engine="h5netcdf"), {}),
    ("named.nc", netcdf(2, engine="h5netcdf"), {"sample_axis": "Subject"}),
    ("packed.nc", netcdf(engine="h5netcdf", encoding=PACKED), {}),
    ("packed.h5", netcdf(3, engine="h5netcdf", encoding=PACKED), {}),
    ("plain.zarr", zarr.save_array, {}),
    ("v2.zarr", netcdf(2, zarr_format=2, encoding=PACKED), {}),
    ("v3.zarr", netcdf(3, zarr_format=3), {}),
    ("series.nii.gz", nifti(lambda X: X), {}),
    ("version2.nii", nifti(lambda X: X, nibabel.Nifti2Image), LAST),
    ("vectors.nii", nifti(lambda X: X[:, :, :, None]), {}),
    ("padded.nii", nifti(lambda X: X[..., None]), {}),
    ("pair.hdr", nifti(lambda X: X, nibabel.Nifti1Pair), {}),
    ("analyze.img", nifti(lambda X: X, nibabel.AnalyzeImage), {}),
    ("array.rds", lambda name, X: rdata.write_rds(name, X.astype(float)), {}),
    ("last.RData", lambda name, X: rdata.write_rda(name, {"X": last(X).astype(float)}), LAST),
    ("list.rda", lambda name, X: rdata.write_rda(name, {"X": list(X.astype(float))}), {}),
    ("npy", each(".npy", lambda name, sample, k: np.save(name, sample)), {}),
    ("turned", each(".nii", turned), {}),
    ("pairs", each(".img.gz", volumes(nibabel.Nifti1Pair)), {}),
    ("spm", each(".img", volumes(nibabel.Spm2AnalyzeImage)), {}),
    ("tiffs", each(".tif", stacks(photometric="minisblack")), {}),
    ("padded", each(".tif", stacks(lambda x: x[None, :, None], photometric="minisblack")), {}),
    ("imagej", each(".tif", stacks(imagej=True, metadata={"axes": "ZYX"})), {}),
    ("ome", each(".ome.tif", stacks(photometric="minisblack", metadata={"axes": "ZYX"})), {}),
]


@pytest.mark.parametrize("seed", range(4))
def test_every_format_and_layout_gives_the_same_samples(seed, tmp_path):
    rng = np.random.default_rng(seed)
    count, shape = rng.integers(6, 9), rng.integers(2, 6, 3)  # Lengths of 3 and 4 invite colours.
    X = (rng.integers(-400, 400, (count, *shape)) / 4).astype(np.float32)
    Path("t.csv").write_text("id,y\n" + "".join(f"{k},{k}.5\n" for k in range(count)))
    for number, (name, save, options) in enumerate(LAYOUTS):
        (tmp_path / str(number)).mkdir()
        save(path := f"{number}/{name}", X)
        x = {"path": path, "key": options.get("key")}
        axis = options.get("sample_axis")
        data = RegressionFile(x=x, y={"path": "t.csv", "key": "y"}, sample_axis=axis).read(
            Context()
        )
        np.testing.assert_array_equal(data["X"], X, err_msg=name, strict=True)
        assert data["X"].flags.c_contiguous and data["y"].tolist() == [*np.arange(count) + 0.5]


@pytest.mark.parametrize("save", ELSEWHERE)
def test_values_stored_elsewhere_are_part_of_the_identity(save):
    X = np.arange(24.0).reshape(4, 3, 2)
    Path("data").mkdir()
    save("data/x.h5", X)
    file, own = DataFile(path="data/x.h5", key="X"), Path("data/x.h5").read_bytes()
    before = plain(file, content_hash)
    save("data/x.h5", X + 1)
    Path("data/x.h5").write_bytes(own)
    assert plain(file, content_hash) != before
    assert DataFile(**file.model_dump()) == file
    Path("data/part1.h5").unlink()
    with pytest.raises(MissingDataError, match=r"part1\.h5"):
        read_array(file)


def test_no_absent_part_is_read_as_zeros():
    X = np.ones((4, 3))
    virtual("gap.h5", X, parts=[0])
    with pytest.raises(InputError, match="only 6 of its 12 values"):
        read("gap.h5")
    virtual("gap.h5", X, parts=[0], fillvalue=np.nan)
    assert np.isnan(read("gap.h5")[2:]).all()
    virtual("x.h5", X)
    for content, message in ({"e": X[2:]}, "lacks 'd'"), ({"d": X[3:]}, "is less than"):
        hdf5("part1.h5", lambda file, content=content: file.update(content))
        with pytest.raises(InputError, match=message):
            read("x.h5")
    raw_storage("raw.h5", X)
    X[:3].tofile("part1.h5")
    with pytest.raises(InputError, match="cut off"):
        read("raw.h5")


def test_both_halves_of_a_pair_are_part_of_the_identity():
    nibabel.save(nibabel.Nifti1Pair(np.ones((2, 2, 2), "f4"), np.eye(4)), "a.hdr")
    before = plain(DataFile(path="a.hdr"), content_hash)
    np.zeros(8, "f4").tofile("a.img")
    assert plain(DataFile(path="a.hdr"), content_hash) != before
    Path("a.img").unlink()
    with pytest.raises(MissingDataError, match=r"a\.img is missing"):
        read("a.hdr")


def element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def matrix(matlab_class, *parts):
    return element(14, element(6, struct.pack("<II", matlab_class, 0)) + b"".join(parts))


def matlab_object(name, kind):
    sizes = element(5, struct.pack("<ii", 1, 1))
    handle = matrix(13, sizes, element(1, b""), element(6, bytes(4)))
    return matrix(17, element(1, name), element(1, b"MCOS"), element(1, kind), handle)


@pytest.mark.parametrize("beside", [b"", b"string", b"table"])
def test_a_matlab_double_of_whole_numbers_is_a_double_beside_any_object(beside):
    values = np.arange(0, 1000, 111).reshape(2, 5)
    sizes, packed = element(5, struct.pack("<ii", 2, 5)), values.astype("<u2").tobytes("F")
    objects = [matlab_object(name, beside) for name in (b"names", b"more")] if beside else []
    variables = [*objects[:1], matrix(6, sizes, element(1, b"X"), element(4, packed)), *objects[1:]]
    Path("a.mat").write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + b"".join(variables))
    np.testing.assert_array_equal(read("a.mat", "x"), values.astype(float), strict=True)
    assert read_image(DataFile(path="a.mat", key="X")).peak == 999
    if beside:
        with pytest.raises(InputError, match="names is a MATLAB object"):
            read("a.mat", "names")


def test_matlab_classes_and_empty_values():
    values = {"i": np.uint16([[7]]), "b": np.array([[True]]), "z": np.array([[1 + 2j]])}
    io.savemat("a.mat", {**values, "s": {**values, "none": {}}, "none": {}, "c": cells([])})
    for prefix in ("", "s."):
        for name, value in values.items():
            np.testing.assert_array_equal(read("a.mat", prefix + name), value, strict=True)
    for key in ("none", "s.none", "c"):
        with pytest.raises(InputError, match="empty struct or cell"):
            read("a.mat", key)


@pytest.mark.parametrize("name", ["a.nc", "a.h5"])
@pytest.mark.parametrize(
    ("kind", "code", "attributes"),
    [
        ("f4", 9.969209968386869e36, {}),
        ("f8", 9.969209968386869e36, {"missing_value": -1.0}),
        ("i2", -32767, {"scale_factor": 1.0}),
        ("i4", -2147483647, {}),
        ("u2", 65535, {}),
        ("i2", 500, {"valid_range": np.int16([0, 100])}),
    ],
)
def test_netcdf_fill_values_are_missing(name, kind, code, attributes):
    with h5netcdf.File(name, "w") as file:
        file.dimensions = {"n": 3}
        file.create_variable("X", ("n",), data=np.array([1, code, 3], kind)).attrs.update(
            attributes
        )
    np.testing.assert_array_equal(read(name), [1, np.nan, 3])


def test_plain_hdf5_and_zarr_are_unpacked_and_white_is_no_fill():
    packing, values = {"scale_factor": 0.5, "_FillValue": -9}, np.int16([2, -9])
    hdf5("a.h5", lambda file: file.create_dataset("X", data=values).attrs.update(packing))
    zarr.create_array("a.zarr", data=values, attributes=packing)
    for name in ("a.h5", "a.zarr"):
        np.testing.assert_array_equal(read(name), [1, np.nan])
    xarray.Dataset({"X": ("n", np.uint16([60000, 65535]))}).to_netcdf("white.nc", engine="h5netcdf")
    assert read("white.nc").tolist() == [60000, 65535]


X_IN_R = np.arange(1.0, 25).reshape((4, 3, 2), order="F")


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        *((key, X_IN_R) for key in ("x", "study$maps", "unnamed[[2]]", "unnamed$2", "tensor")),
        ("study[['maps']][[2]]", X_IN_R[1]),
        ("study$table$spectra", X_IN_R[..., 0]),
        ("partly[[3]]", [3]),
        ("partly$a", [1]),
        ("counts", [[1, 3], [np.nan, 4]]),
        ("flags", [1, np.nan, 0]),
        ("grade", ["b", "", "a"]),
        ("study$table$dx", ["ill", "well", "", "sévère"]),
        ("unnamed[[1]]$Age", [30, np.nan, 50, 60]),
    ],
)
def test_objects_saved_by_r(key, expected):
    np.testing.assert_array_equal(read(R_FILE, key), expected)


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (None, r"x, named, study\$maps, study\$table\$id"),
        ("study$map", r"did you mean 'study\$maps'"),
        ("helper", "no array, list or data frame|neither numbers"),
        ("nothing", "is empty"),
    ],
)
def test_mistakes_in_r_files(key, message):
    with pytest.raises(InputError, match=message):
        read(R_FILE, key)


def test_r_names_its_axes_and_a_data_frame_is_a_table_of_subjects():
    ids = {"path": R_FILE, "key": "study$table$id"}
    X = RegressionFile(x={"path": R_FILE, "key": "named"}, y=ids).read(Context())["X"]
    np.testing.assert_array_equal(last(X).ravel("F"), np.arange(1, 25))
    Path("maps").mkdir()
    for k in range(1, 5):
        Pillow.fromarray(np.full((2, 2), k, np.float32)).save(f"maps/{k}.tif")
    data = RegressionFile(x="maps", y={"path": R_FILE, "key": "study$table$age"}).read(Context())
    assert (data["X"][:, 0, 0].tolist(), data["y"].tolist()) == ([3, 2, 4], [30, 50, 60])


def test_an_ambiguous_axis_of_samples_is_asked_for():
    X = np.random.default_rng(0).random((6, 2, 6))
    np.save("y.npy", np.arange(6))
    io.savemat("x.mat", {"X": X})
    nibabel.save(nibabel.Nifti1Image(np.ones((2, 2, 2, 6, 6)), np.eye(4)), "x.nii")
    for name, options in ("x.mat", "first or sample_axis: last"), ("x.nii", "t or sample_axis: u"):
        with pytest.raises(InputError, match=f"set sample_axis: {options}"):
            RegressionFile(x=name, y="y.npy").read(Context())
    with pytest.raises(InputError, match="no axis 'time'"):
        RegressionFile(x="x.mat", y="y.npy", sample_axis="time").read(Context())
    xarray.Dataset({"X": (("a", "b", "n"), X), "y": ("n", np.arange(6))}).to_netcdf("x.nc")
    source = RegressionFile(x={"path": "x.nc", "key": "X"}, y={"path": "x.nc", "key": "y"})
    np.testing.assert_array_equal(last(source.read(Context())["X"]), X)
