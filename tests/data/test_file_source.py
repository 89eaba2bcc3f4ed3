import nibabel
import numpy as np
import pytest
from PIL import Image as Pillow
from scipy import io

from tensorsweep.errors import InfeasibleError, InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.supervised.sources.file import ClassificationFile, RegressionFile

pytestmark = pytest.mark.lowest

N = 12
X = np.arange(N)[:, None, None] + np.zeros((N, 3, 2))  # Each sample holds its own row number.
Y = 10.0 * np.arange(N)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    np.save("y.npy", Y)
    table([f"{k},{Y[k]},{('Control', 'ADHD ', 'control')[k % 3]},p{k // 2}" for k in range(N)])


def table(rows, header="id,score,dx,patient"):
    with open("t.csv", "w") as file:
        file.write("\n".join([header, *rows]))


def column(key):
    return {"path": "t.csv", "key": key}


def rows(samples):
    return samples.X.reshape(len(samples), -1)[:, 0].astype(int).tolist()


def parts(source, replicate=0):
    instance = source.instance(Context(0, replicate))
    return [(fold.train, *fold.truth) for fold in instance.folds()]


def notes(source):
    return " ".join(source.layout(Context()).notes)


def test_each_replicate_is_a_fresh_split_that_keeps_x_with_y():
    source = RegressionFile(x="x.npy", y="y.npy")
    ((train, test),) = parts(source)
    assert sorted(rows(train) + rows(test)) == list(range(N)) and len(test) == 3
    assert train.y.tolist() == Y[rows(train)].tolist() and test.y.tolist() == Y[rows(test)].tolist()
    assert rows(parts(source)[0][1]) == rows(test) != rows(parts(source, 1)[0][1])


def test_storage_never_changes_the_instance():
    io.savemat("a.mat", {"X": np.moveaxis(X, 0, -1).astype(np.int16), "y": Y[:, None].astype(int)})
    ((clean, _),) = parts(RegressionFile(x="x.npy", y="y.npy"))
    mat = {"x": {"path": "a.mat", "key": "X"}, "y": {"path": "a.mat", "key": "y"}}
    for options in ({**mat, "sample_axis": "last"}, {"x": "x.npy", "y": column("score")}):
        ((train, _),) = parts(RegressionFile(**options))
        np.testing.assert_array_equal(train.X, clean.X, strict=True)
        np.testing.assert_array_equal(train.y, clean.y, strict=True)
        assert train.X.flags.c_contiguous
    with pytest.raises(InputError, match=r"3 samples.*12 values.*sample_axis: last"):
        parts(RegressionFile(**mat))


@pytest.mark.parametrize(("split", "count"), [("leave_one_out", 6), ("k_fold", 3)])
def test_pooled_splits_test_each_sample_once_without_its_group(split, count):
    source = ClassificationFile(
        x="x.npy", y=column("dx"), groups=column("patient"), split=split, n_folds=3
    )
    pairs = parts(source)
    assert len(pairs) == count
    assert sorted(row for _, test in pairs for row in rows(test)) == list(range(N))
    for train, test in pairs:
        assert not {row // 2 for row in rows(train)} & {row // 2 for row in rows(test)}


def test_the_positive_class_is_named_and_can_be_chosen():
    source = ClassificationFile(x="x.npy", y=column("dx"), positive="ADHD")
    ((train, test),) = parts(source)
    assert train.y.tolist() == [row % 3 == 1 for row in rows(train)]
    assert sorted(test.y) == [0, 0, 1]
    assert "control (8) and adhd (4). The positive class is adhd" in notes(source)
    assert ClassificationFile(**source.model_dump()) == source


def test_given_splits():
    np.save("test.npy", np.arange(N) % 4 == 0)
    ((_, test),) = parts(RegressionFile(x="x.npy", y="y.npy", test="test.npy"))
    assert rows(test) == [0, 4, 8]
    np.savez("more.npz", X=X[:2] + 100, y=[1, 2])
    more = {f"{key.lower()}_test": {"path": "more.npz", "key": key} for key in "Xy"}
    ((train, test),) = parts(RegressionFile(x="x.npy", y="y.npy", **more))
    assert (rows(train), rows(test), test.y.tolist()) == (list(range(N)), [100, 101], [1, 2])
    with pytest.raises(InputError, match="groups p0, p2 and p4 in both"):
        parts(RegressionFile(x="x.npy", y="y.npy", test="test.npy", groups=column("patient")))


def test_training_sets_are_nested_against_one_test_set():
    small, large = (parts(RegressionFile(x="x.npy", y="y.npy", n_samples=n))[0] for n in (3, 7))
    assert set(rows(small[0])) < set(rows(large[0])) and rows(small[1]) == rows(large[1])
    with pytest.raises(InfeasibleError, match="9 samples of the training set"):
        notes(RegressionFile(x="x.npy", y="y.npy", n_samples=10))


def test_only_entries_missing_in_every_sample_are_masked():
    holes = X.copy()
    holes[:, 2] = np.nan
    np.save("x.npy", holes)
    source = RegressionFile(x="x.npy", y="y.npy")
    assert "2 entries are missing in every sample" in notes(source)
    assert (parts(source)[0][0].X[:, 2] == 0).all()
    holes[5, 1, 0] = np.inf
    np.save("x.npy", holes)
    with pytest.raises(InputError, match=r"x.npy.*1 of 12 samples \(5; first at index \(1, 0\)"):
        notes(source)


@pytest.mark.parametrize(("code", "message"), [(np.nan, "missing or NaN"), (-999, "a code")])
def test_a_missing_response_is_refused_until_declared(code, message):
    np.save("y.npy", np.where(np.arange(N) == 4, code, Y))
    with pytest.raises(InputError, match=f"y.npy, row 5.*{message}"):
        notes(RegressionFile(x="x.npy", y="y.npy"))
    source = RegressionFile(x="x.npy", y="y.npy", missing=-999)
    assert "rows with no y (1): 5." in notes(source)
    ((train, test),) = parts(source)
    assert 4 not in rows(train) + rows(test) and train.y.tolist() == Y[rows(train)].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": "y.npy"}, "use problem: regression"),
        ({"y": "x.npy"}, "one real number or label for each sample"),
        ({"y": "t.csv"}, "several columns"),
        ({"x": "t.csv"}, "x must be an array file"),
        ({"classes": ["adhd"]}, "only one class"),
        ({"positive": "adh"}, "did you mean 'adhd'"),
        ({"split": "given"}, "no test set"),
        ({"test": column("patient")}, "neither train nor test"),
        ({"groups": column("dx"), "split": "leave_one_out"}, "no training sample of class"),
        ({"subject": "id"}, "use `groups`"),
        ({"x_test": "x.npy"}, "both x_test and y_test"),
    ],
)
def test_mistakes_are_named_while_planning(options, message):
    with pytest.raises(InputError, match=message):
        notes(ClassificationFile(**{"x": "x.npy", "y": column("dx"), **options}))


def test_a_word_among_numeric_labels_is_not_a_class():
    table([f"{k},{'pending' if k < 2 else k % 2}" for k in range(N)], "id,dx")
    with pytest.raises(InputError, match="'pending' among numeric labels"):
        notes(ClassificationFile(x="x.npy", y=column("dx")))
    assert "0 (5) and 1 (5)" in notes(
        ClassificationFile(x="x.npy", y=column("dx"), missing="Pending")
    )


def save_map(path, value, shape=(3, 2, 2), flip=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(np.full(shape, value, np.float32), np.diag([flip, 1, 1, 1]))
    nibabel.save(image, path)


@pytest.mark.parametrize(
    "name",
    ["{:04}.nii", "Sub-{:02}_session_1_rest_1.nii.gz", "s{}/falff.nii", "{0}/map_{0}_run-2.nii"],
)
def test_a_folder_is_joined_by_id_and_the_rest_are_named(tmp_path, name):
    for k in (*range(2, N), 77):
        save_map(tmp_path / "maps" / name.format(k), k)
    save_map(tmp_path / "maps/mask.nii", -1)
    order = [7, 3, 11, 1, 2, 10, 4, 9, 5, 8, 6]
    table([f"{k}.0,{'N/A' if k == 9 else Y[k]}" for k in order], "ID,score")
    source = RegressionFile(x="maps", y=column("score"))
    ((train, test),) = parts(source)
    assert sorted(rows(train) + rows(test)) == [2, 3, 4, 5, 6, 7, 8, 10, 11]
    assert train.y.tolist() == Y[rows(train)].tolist()
    for note in ("no file (1): 1.0.", "no y (1): 9.0.", "table (2): ", name.format(77), "mask.nii"):
        assert note in notes(source)


def test_a_folder_of_pictures_by_file_name(tmp_path):
    (tmp_path / "pictures").mkdir()
    for k in range(N):
        value = np.uint16(257 * k) if k % 2 else np.uint8(k)
        Pillow.fromarray(np.full((4, 3), value)).save(f"pictures/img{k}.png")
    table([f"IMG{k}.png,{k}" for k in reversed(range(N))], "filename,score")
    ((train, _),) = parts(RegressionFile(x="pictures", y=column("score")))
    np.testing.assert_allclose(255 * train.X[:, 0, 0], train.y, atol=1e-5)


def test_several_files_for_a_subject_need_a_pattern(tmp_path):
    for k in range(N):
        for run in (1, 2) if k else (1,):
            save_map(tmp_path / f"maps/sub-{k}_run-{run}.nii", k + 100 * run)
    options = {"x": "maps", "y": column("score")}
    with pytest.raises(InputError, match=r"more than one way.*pattern"):
        notes(RegressionFile(**options))
    with pytest.raises(InputError, match="subject 1 has two files"):
        notes(RegressionFile(**options, pattern="sub-{id}_*.nii"))
    source = RegressionFile(**options, pattern="sub-{id}_run-2.nii", groups=column("patient"))
    ((train, _),) = parts(source)
    assert train.y.tolist() == [Y[row - 200] for row in rows(train)]
    assert train.groups.tolist() == [f"p{(row - 200) // 2}" for row in rows(train)]


@pytest.mark.parametrize(
    ("odd", "message"),
    [
        ({"value": 0, "shape": (3, 2, 3)}, "5.nii has shape"),
        ({"value": 0, "flip": -1}, "5.nii is LAS"),
        ({"value": np.nan}, r"1 of 12 samples \(5;"),
    ],
)
def test_the_odd_map_is_named(tmp_path, odd, message):
    for k in range(N):
        save_map(tmp_path / f"maps/{k}.nii", **(odd if k == 5 else {"value": k}))
    with pytest.raises(InputError, match=message):
        notes(RegressionFile(x="maps", y=column("score")))


def test_a_repeated_id_is_refused(tmp_path):
    save_map(tmp_path / "maps/1.nii", 1)
    table(["1,5", "01,6"], "id,score")
    with pytest.raises(InputError, match="row 3: the id '01' is also in row 2"):
        notes(RegressionFile(x="maps", y=column("score")))


def test_ids_may_be_paths_below_the_folder(tmp_path):
    names = [f"{'cat' if k > 1 else 'dog'}/{k % 10}.nii" for k in range(N)]
    for k, name in enumerate(names):
        save_map(tmp_path / "maps" / name, k)
    table([f"{name},{k}" for k, name in enumerate(names)], "file,score")
    ((train, test),) = parts(RegressionFile(x="maps", y=column("score")))
    assert rows(train) == train.y.tolist() and len(train) + len(test) == N


def test_a_misspelt_label_does_not_become_a_class():
    table([f"{k},{('control', 'adhd')[k % 2] if k else 'contrl'}" for k in range(N)], "id,dx")
    with pytest.raises(InputError, match="'contrl' has only one sample"):
        notes(ClassificationFile(x="x.npy", y=column("dx")))


def test_numeric_labels_are_ordered_by_value_however_they_are_written():
    table([f'{k},0,"{("1,000.5", "−1.5", "2,5")[k % 3]}",p' for k in range(N)])
    source = ClassificationFile(x="x.npy", y=column("dx"))
    assert source.instance(Context()).truth.classes == ("−1.5", "2,5", "1,000.5")


@pytest.mark.parametrize("extra", ["Total,660,,", ",points,,"])
def test_a_row_of_totals_or_units_is_never_taken_for_a_sample(extra):
    table([*(f"{k},{Y[k]},a,p" for k in range(N)), extra])
    with pytest.raises(InputError, match="units or totals"):
        RegressionFile(x="x.npy", y=column("score")).layout(Context())
