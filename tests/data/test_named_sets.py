import os
from pathlib import Path

import nibabel
import numpy as np
import pytest

from tensorsweep.data.named import packaged
from tensorsweep.errors import InputError, MissingDataError
from tensorsweep.problems.api import Context
from tensorsweep.problems.splits import validation_folds
from tensorsweep.problems.supervised.sources import indian_pines, small_sets
from tensorsweep.problems.supervised.sources.adhd200 import Adhd200
from tensorsweep.problems.supervised.sources.small_sets import (
    Covid19,
    Covid19Severity,
    Kki,
    Mnist,
    Sugar,
)

pytestmark = pytest.mark.lowest


def needs(name):
    present = Path(os.environ.get("TENSORSWEEP_DATA", "/nonexistent"), name).is_file()
    return pytest.mark.skipif(not present, reason=f"{name} is not in $TENSORSWEEP_DATA")


def test_covid19_outcomes_are_in_order_of_severity():
    classes = Covid19().instance(Context()).truth
    assert classes.classes == ("negative", "mild", "moderate", "severe", "deceased")
    assert np.bincount(classes.samples.y).tolist() == [39, 7, 122, 196, 74]
    assert (Covid19Severity().instance(Context()).truth.samples.y == classes.samples.y).all()


def test_mnist_keeps_the_chosen_digits_in_the_chosen_order():
    train = Mnist(classes=[8, 1], n_samples=100).instance(Context()).train
    assert train.X.shape == (100, 28, 28) and train.X.max() == 1 and train.y.sum() == 50
    assert train.X[train.y == 1].mean() < 0.6 * train.X[train.y == 0].mean()  # A 1 has less ink.


@pytest.mark.parametrize("name", packaged.PHOTOGRAPHS)
def test_photographs_come_with_credit(name):
    assert packaged.photograph(name).shape[2] == 3 and name in packaged.CREDITS[name].lower()


@pytest.mark.parametrize(("patch", "region"), [(5, 18), (7, 20), (1, 29)])
def test_no_pixel_of_indian_pines_is_on_both_sides(monkeypatch, patch, region):
    _, cover = packaged.indian_pines()
    numbered = np.arange(cover.size).reshape(*cover.shape, 1)
    monkeypatch.setattr(indian_pines, "indian_pines", lambda: (numbered, cover))
    instance = indian_pines.IndianPines(patch=patch, region=region).instance(Context())
    train, (test,) = instance.train, instance.truth
    folds = validation_folds(train, 3, np.random.default_rng(0), stratify=True)
    for one, other in ((train, test), *folds):
        assert len(other) and not np.intersect1d(one.X, other.X).size
    centres = train.X[:, patch // 2, patch // 2, 0].astype(int)
    assert (cover.flat[centres] == np.array(instance.truth.classes, int)[train.y]).all()


@needs("IFNB_Data.rda")
@needs("csa.RData")
@needs("HCP.rda")
@pytest.mark.parametrize(
    ("name", "shape", "classes"),
    [
        ("Interferon", (53, 7, 76), 2),
        ("SensorArray", (147, 36, 3), 21),
        ("ConnectomeSex", (136, 68, 68), 2),
        ("BrainVolume", (136, 68, 68), 0),
    ],
)
def test_the_sets_from_r_have_their_samples_first(name, shape, classes):
    tests = getattr(small_sets, name)().instance(Context()).truth
    assert (tests.samples.X.shape, len(tests.classes)) == (shape, classes)


@needs("sugar.mat")
def test_sugar_is_masked():
    layout = Sugar().layout(Context())
    assert layout.shape == (53, 7) and "16 entries" in layout.notes[-1]


@needs("KKI_test_data.mat")
def test_kki_leaves_one_out():
    instance = Kki().instance(Context())
    assert instance.pooled and [len(train) for train in instance.train] == [10] * 11
    assert sum(test.y[0] for test in instance.truth) == 3


@pytest.fixture
def study(tmp_path):
    """Each map holds its subject's number."""
    places = {
        "KKI_falff_filtfix/KKI": [1018959, 1019436, 1043241, 1266183, 1535233],
        "NYU_falff_filtfix": [10001, 10002, 10003],
        "TestRelease_falff_filtfix/KKI": [20001, 20002, 20003],
    }
    for place, numbers in places.items():
        for number in numbers:
            folder = tmp_path / place / f"{number:07}"
            folder.mkdir(parents=True)
            for run in (1, 2):
                values = np.full((3, 4, 2), number / run, np.float32)
                name = f"falff_{number:07}_session_1_rest_{run}.nii.gz"
                nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), folder / name)
    (tmp_path / "KKI_falff_filtfix/KKI/KKI_phenotypic.csv").write_text(
        "ScanDir ID,Site,Age,DX ,Secondary Dx \n1018959,3,12.36,0, \n1019436,3,N/A,3,ODD\n"
        "1043241,3,9,0,\n1266183,3,9,1,\n1535233,3,9,-999,\n9999999,3,9,0,\n"
    )
    (tmp_path / "NYU_phenotypic.tsv").write_text("ScanDir ID\tDX\n10001\t2\n10002\t0\n10003\t \n")
    (tmp_path / "KKI_TestRelease_phenotypic.csv").write_text("ID,Site,DX\n20001,3,withheld\n")
    (tmp_path / "allSubs_testSet_phenotypic_dx.csv").write_text(
        "Disclaimer,ID,Site,DX\nx,20001,3,1\n,20002,3,0\n,20003,3,pending\n,26001,2,pending\n"
    )
    (tmp_path / "KKI_motion.csv").write_text("File,Max Motion\na,1\n")
    return tmp_path


def diagnoses(samples):
    return dict(zip(samples.X[:, 0, 0, 0].tolist(), samples.y.tolist(), strict=True))


def test_adhd200_as_downloaded(study):
    source = Adhd200(folder=study, site="KKI")
    instance = source.instance(Context())
    assert diagnoses(instance.train) == {1018959: 0, 1019436: 1, 1043241: 0, 1266183: 1}
    assert [diagnoses(test) for test in instance.truth] == [{20001: 1, 20002: 0}]
    assert np.shares_memory(instance.train.X, instance.truth.samples.X)
    notes = " ".join(source.layout(Context()).notes)
    assert "no map (1): 9999999." in notes and "no DX (2): 1535233 and 0020003." in notes
    pooled = Adhd200(folder=study, site=["kki", 5]).instance(Context())
    assert diagnoses(pooled.train).items() >= {10001: 1, 10002: 0, 1018959: 0}.items()


def test_adhd200_says_what_is_absent_or_contradictory(study):
    (study / "empty").mkdir()
    for options, message in [
        ({"folder": study / "empty"}, "no fALFF map. Download"),
        ({"folder": study, "site": "NYU"}, "no test subject of NYU"),
        ({"folder": study, "site": "NeuroImage"}, "no diagnosed subject of NeuroImage"),
    ]:
        with pytest.raises(MissingDataError, match=message):
            Adhd200(**options).layout(Context())
    (study / "old_phenotypic.csv").write_text("ID,DX\n1018959,1\n")
    with pytest.raises(InputError, match="1018959 has DX 1 here but 0 elsewhere"):
        Adhd200(folder=study, site="KKI").layout(Context())
