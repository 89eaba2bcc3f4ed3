"""Samples that are misaligned, leaked, incomplete or coded, and labels that mean what they say."""

from pathlib import Path
from zipfile import ZipFile

import nibabel
import numpy as np
import openpyxl
import pytest
import xarray
from nibabel.affines import from_matvec
from scipy.spatial.transform import Rotation

from tensorsweep.data.missing import likely_codes
from tensorsweep.data.tables import read_column
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.supervised.sources.file import ClassificationFile, RegressionFile

pytestmark = pytest.mark.lowest
N = 12
X = np.random.default_rng(0).normal(size=(N, 4, 5, 3)).astype(np.float32)
AFFINE = from_matvec(np.diag([-2.0, 2, 3]), [90, -126, -72])
Y = {"path": "t.csv", "key": "y"}
TEST = {"x_test": "test", "y_test": Y}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(np.arange(N) + 0.5)
    np.save("x.npy", X)


def table(values, header="id", ids=range(100), name="t.csv"):
    rows = [f"{one},{value}" for one, value in zip(ids, values, strict=False)]
    Path(name).write_text("\n".join([f"{header},y", *rows]))


def maps(samples=X, name="maps", start=0, odd=None):
    Path(name).mkdir(exist_ok=True)
    for k, sample in enumerate(samples, start):
        image = nibabel.Nifti1Image(sample, (odd or {}).get(k, AFFINE))
        nibabel.save(image, f"{name}/sub-{k:02}.nii")


def load(x="maps", kind=RegressionFile, **options):
    return kind(**{"x": x, "y": Y, **options}).read(Context())


def notes(x="maps", kind=RegressionFile, **options):
    return " ".join(kind(**{"x": x, "y": Y, **options}).layout(Context()).notes)


ODD_GRIDS = {
    "voxel size": AFFINE @ np.diag([1, 1.1, 1, 1]),
    "half a voxel": AFFINE @ from_matvec(np.eye(3), [0, 0, 0.5]),
    "mirrored": AFFINE @ np.diag([-1, 1, 1, 1]),
    "tilted": AFFINE @ from_matvec(Rotation.from_euler("z", 5, True).as_matrix()),
}


@pytest.mark.parametrize("kind", ODD_GRIDS)
def test_maps_on_another_grid_are_named(kind):
    maps(odd=dict.fromkeys((0, 7), ODD_GRIDS[kind]))
    with pytest.raises(InputError, match=r"2 of the 12 maps.*sub-00.nii and \S*sub-07.nii\. "):
        load()
    maps(X[:8], "train")
    maps(X[8:], "test", 8, dict.fromkeys(range(N), ODD_GRIDS[kind]))
    with pytest.raises(InputError, match=r"test \(.*is not on the grid of \S*train"):
        load("train", **TEST)


def test_rounding_and_units_are_allowed_for_and_the_geometry_is_kept():
    maps(odd={k: AFFINE + from_matvec(np.eye(3) * 1e-5, [0.004] * 3) * (k - 3) / 3 for k in (4, 6)})
    in_metres = nibabel.Nifti1Image(X[1], np.diag([1e-3] * 3 + [1]) @ AFFINE)
    in_metres.header.set_xyzt_units("meter")
    nibabel.save(in_metres, "maps/sub-01.nii")
    np.testing.assert_array_equal(load()["X"], X)
    np.testing.assert_array_equal(load()["affine"], AFFINE)


def test_a_test_set_with_other_axes_is_turned_like_the_training_set():
    table(range(8))
    np.save("y.npy", np.arange(4))
    series = [nibabel.Nifti1Image(np.moveaxis(part, 0, 3), AFFINE) for part in (X[:8], X[8:])]
    nibabel.save(series[0], "a.nii")
    nibabel.save(series[1].as_reoriented([[1, -1], [2, 1], [0, -1]]), "b.nii")
    np.testing.assert_array_equal(load("a.nii", x_test="b.nii", y_test="y.npy")["X"], X)
    data = xarray.Dataset({"X": (("sample", "lat", "lon", "band"), X)}, {"lat": [0, 5, 10, 15]})
    data.isel(sample=slice(8)).to_netcdf("a.nc")
    rest = data.isel(sample=slice(8, None), lat=slice(None, None, -1)).transpose()
    rest.to_netcdf("b.nc")
    np.testing.assert_array_equal(load("a.nc", x_test="b.nc", y_test="y.npy")["X"], X)
    rest.assign_coords(lat=rest.lat + 2).to_netcdf("b.nc")
    with pytest.raises(InputError, match="along lat"):
        load("a.nc", x_test="b.nc", y_test="y.npy")


@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_given_test_set_may_not_repeat_training_samples(kind):
    precise = np.random.default_rng(1).normal(size=(N, 30, 30))
    np.save("x.npy", precise)
    np.savez("test.npz", x=np.stack([precise[0] + 1, precise[4]]).astype(kind), y=[1, 2])
    given = {f"{key}_test": {"path": "test.npz", "key": key} for key in "xy"}
    with pytest.raises(InputError, match=r"1 of the 2 test samples.*x_test\[1\] = x\[4\]"):
        notes("x.npy", **given)
    assert "same split" in notes("x.npy", **given, duplicates="independent")


def test_a_given_test_set_may_not_repeat_ids():
    maps(X[:8], "train")
    maps(X[8:], "test", 6)
    with pytest.raises(
        InputError, match=r"2 of the 4 test samples have the id.*\[6\] and x_test\[7\]\)"
    ):
        notes("train", **TEST)
    np.save("test.npy", -X[:2])
    given = {"x_test": "test.npy", "y_test": {"path": "u.csv", "key": "y"}}
    table([1, 2], name="u.csv")
    assert "same split" in notes("x.npy", **given)  # These ids only number the rows.
    table([1, 2], ids=["011", "12"], name="u.csv")
    with pytest.raises(InputError, match=r"id of a training sample \(x_test\[011\]\)"):
        notes("x.npy", **given)


@pytest.mark.parametrize("split", ["random", "k_fold", "leave_one_out"])
@pytest.mark.parametrize("grouped", [False, True])
def test_copies_stay_on_one_side_of_our_splits(split, grouped):
    original = np.array([0, 1, 2, 3, 4, 5, 6, 7, 0, 3, 3, 6])
    np.save("x.npy", X[original])
    np.save("groups.npy", groups := np.arange(N) // 2)
    options = {"split": split, "n_folds": 2, "groups": "groups.npy" if grouped else None}
    source = RegressionFile(x="x.npy", y=Y, **options)
    assert "other samples (4): 8 = 0, 9 = 3" in notes("x.npy", **options)
    for replicate in range(5):
        for fold in source.instance(Context(0, replicate)).folds():
            train, test = fold.train.y.astype(int), next(iter(fold.truth)).y.astype(int)
            assert not set(original[train]) & set(original[test])
            assert not grouped or not set(groups[train]) & set(groups[test])


def test_samples_that_differ_in_one_entry_or_beyond_float32_are_no_copies():
    sparse = np.zeros((N, 100, 100))
    sparse[range(N), 0, range(N)] = 1
    for samples in (sparse, 1e9 + X.astype(float) / 10):
        np.save("x.npy", samples)
        assert "copies" not in load("x.npy")


def test_maps_get_their_common_mask_or_the_users():
    holes = X.copy()
    holes[:, 0], holes[3, 1, :2], holes[5, 1, 0] = np.nan, np.nan, np.nan
    maps(holes)
    data, common = load(), ~np.isnan(holes).any(axis=0)
    np.testing.assert_array_equal(data["X"], X * common)
    np.testing.assert_array_equal(data["mask"], common)
    assert "loses 6 of 45 entries (13.3%); most are missing in 3 and 5" in notes()
    mask = np.zeros(X.shape[1:], np.uint8)
    mask[2:, 1:] = 1
    flipped = nibabel.Nifti1Image(mask, AFFINE).as_reoriented([[0, -1], [1, -1], [2, 1]])
    nibabel.save(flipped, "mask.nii")
    np.testing.assert_array_equal(load(mask="mask.nii")["X"], X * mask)
    assert "keeps 24 of 60" in notes(mask="mask.nii") and "loses" not in notes(mask="mask.nii")
    nibabel.save(nibabel.Nifti1Image(mask, np.eye(4)), "mask.nii")
    with pytest.raises(InputError, match=r"the mask.*not on the grid"):
        load(mask="mask.nii")
    holes[7, 1:, :4] = np.nan
    maps(holes)
    with pytest.raises(InputError, match=r"\(7, 3 and 5\).*loses 36 of 45"):
        load()


@pytest.mark.parametrize("split", ["random", "k_fold"])
def test_scattered_gaps_are_filled_from_the_training_samples_alone(split):
    holes = np.where(np.random.default_rng(1).random(X.shape) < 0.2, np.nan, X)
    holes[1:, 0, 0, 0], holes[0, 0, 0, 0] = np.nan, 5
    np.save("x.npy", holes)
    with pytest.raises(InputError, match="missing_x: mean"):
        load("x.npy")
    source = RegressionFile(x="x.npy", y=Y, missing_x="mean", split=split, n_samples=7)
    for fold in source.instance(Context()).folds():
        known = np.ma.masked_invalid(holes[fold.train.y.astype(int)])
        for part in (fold.train, *fold.truth):
            raw = holes[part.y.astype(int)]
            expected = np.where(np.isnan(raw), known.mean(axis=0).data, raw)
            expected[:, known.mask.all(axis=0)] = 0
            np.testing.assert_allclose(part.X, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(21, 32), -99], [-99]),
        ([*range(21, 32), 99, 999, -1], [-1, 99, 999]),
        ([1, 2, 3, 4, 5, 9], [9]),
        ([-1, 1, -9], [-9]),
        ([0.31, 0.52, 999.9, 888, -32768, 1e20], [-32768, 888, 999.9, 1e20]),
        ([-2000, 5000, -999], [-999]),
        (range(60, 101), []),
        ([18, 45, 80, 99], []),
        ([-1, 0, 1], []),
        ([-2, 0, 2], []),
        ([4, 9], []),
        (range(-9, 10), []),
        ([1, 2, 3, 250], []),
    ],
)
def test_usual_codes_count_where_they_are_far_from_the_other_values(values, codes):
    assert likely_codes(np.array(values, float)) == codes


def test_codes_stop_the_run_until_they_are_declared():
    maps()
    table([-99, "999.0", *range(21, 31)])
    with pytest.raises(InputError, match=r"row 2: -99 looks like.*missing: \[-99, 999\]"):
        load()
    assert load(missing=[-99, 999])["y"].tolist() == list(range(21, 31))
    assert "999 in y looks like" in notes(missing=[-99]) and len(load(missing=[])["y"]) == N
    table(range(N))
    np.save("x.npy", np.where(X[3, 0, 0, 0] == X, -9999, X))
    with pytest.raises(InputError, match="holds -9999, far from"):
        load("x.npy")
    assert not load("x.npy", missing=[-9999], missing_x="mask")["X"][:, 0, 0, 0].any()


@pytest.mark.parametrize("error", ["#NULL!", "#DIV/0!", "#NAME?", "#WERT!", "Err:502", ".", ".a"])
def test_an_error_value_is_no_class(error):
    maps()
    table([error, "a", "b"] * 4)
    assert "no y (4)" in notes(kind=ClassificationFile)


@pytest.mark.parametrize(
    ("cells", "options", "classes"),
    [
        ("A a B b", {"classes": ["A", "a", "B", "b"]}, ("A", "a", "B", "b")),
        ("A a B b", {"classes": ["A", "a", "b"], "positive": "A"}, ("a+b", "A")),
        ("1 01 2", {"classes": ["01", "1"]}, ("01", "1")),
        ("EU NA AS", {"classes": ["EU", "NA", "AS"]}, ("eu", "na", "as")),
        ("EU NA", {"positive": "NA"}, ("eu", "na")),
        ("- + ++", {}, ("+", "++", "-")),
        ("- x", {"classes": ["-", "x"]}, ("-", "x")),
        ("0 1 9", {"classes": [0, 1, 9]}, ("0", "1", "9")),
    ],
)
def test_listed_labels_mean_what_they_say(cells, options, classes):
    table((cells.split() * N)[:N])
    truth = ClassificationFile(x="x.npy", y=Y, **options).instance(Context()).truth
    assert truth.classes == classes


def test_spellings_that_are_merged_or_ambiguous_are_named():
    table(["Ab", "ab", "AB", "c"] * 3)
    assert "one label: Ab/ab/AB" in notes("x.npy", ClassificationFile)
    with pytest.raises(InputError, match="row 4: 'AB' may be 'Ab' or 'ab'"):
        load("x.npy", ClassificationFile, classes=["Ab", "ab"])


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *((header, "{}") for header in ("Participant Id", "SubjectID", "Patient-ID", "subj")),
        *(("path", f"{start}sub-{{:02}}.nii") for start in ("maps/", "./maps/", "/data/maps/")),
        ("File Name", "D:\\study\\Maps\\sub-{:02}.nii"),
    ],
)
def test_ids_as_people_head_and_write_them(header, cell):
    maps()
    table(range(N), header, map(cell.format, reversed(range(N))))
    np.testing.assert_array_equal(load()["X"], X[::-1])


def test_cells_merged_down_a_column_fill_their_rows():
    book = openpyxl.Workbook()
    rows = [["Study"], ["id", "dx", "score"], [None, None, "pre"]]
    for row in (*rows, [1, "ill", 5], [2, None, 6], [3, None, 7], [4, "well", 8], [5, None, 9]):
        book.active.append(row)
    for cells in ("A1:C1", "A2:A3", "B2:B3", "B4:B6"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert read_column(Path("t.xlsx"), "dx").cells == ["ill", "ill", "ill", "well", ""]


def test_cells_merged_in_an_opendocument_sheet():
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    merged, covered = cell("ill", 'table:number-rows-spanned="2"'), "<table:covered-table-cell/>"
    rows = [cell("id") + cell("dx"), cell(1) + merged, cell(2) + covered, cell(3)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    content = f'<table:table table:name="A">{body}</table:table>'
    for name in ("spreadsheet", "body", "document-content"):
        content = f"<office:{name} {spaces}>{content}</office:{name}>"
    with ZipFile("t.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr("content.xml", content)
    assert read_column(Path("t.ods"), "dx").cells == ["ill", "ill", ""]
