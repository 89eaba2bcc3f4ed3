"""A study from its files: covariates, permutations, held-out predictions, `fit` and `predict`."""

import json
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr

from tensorsweep.cli import main
from tensorsweep.data.arrays import read_array
from tensorsweep.data.files import DataFile
from tensorsweep.errors import InputError
from tensorsweep.problems.api import Context
from tensorsweep.problems.supervised.sources.file import RegressionFile
from tensorsweep.results.store import load
from tensorsweep.solvers.regression import KroneckerRidge

AFFINE = np.array([[-2.0, 0, 0, 10], [0, 2, 0, -8], [0, 0, 3, 1], [0, 0, 0, 1]])
SUBJECTS = {"path": "subjects.csv", "key": ["age", "site"]}


@pytest.fixture
def study(project):
    """Maps that differ by site. `score` follows the maps, and `ill` only the site."""
    rng, n = np.random.default_rng(0), 60
    site, age = np.arange(n) % 3, rng.normal(40, 10, n).round(1)
    X = rng.standard_normal((n, 4, 3, 2)) + np.multiply.outer(site, rng.standard_normal((4, 3, 2)))
    X = X.astype(np.float32)
    table = pd.DataFrame({"id": [f"sub-{k:02}" for k in range(n)], "age": age, "site": site + 1})
    table["score"] = 2 * X[:, 1, 2, 0] + 0.1 * age + site**2 + 0.3 * rng.standard_normal(n)
    table["ill"] = np.where(rng.random(n) < np.array([0.1, 0.5, 0.9])[site], "yes", "no")
    table["count"] = rng.poisson(np.exp(1 + 0.4 * X[:, 0, 0, 0]))
    table["kind"] = np.array(["a/b", "c", "d"])[X[:, :3, 0, 0].argmax(axis=1)]
    table.to_csv("subjects.csv", index=False)
    Path("maps").mkdir()
    for name, sample in zip(table["id"], X, strict=True):
        nibabel.save(nibabel.Nifti1Image(sample, AFFINE), f"maps/{name}.nii.gz")
    np.save("x.npy", X)
    return X, table


def experiment(y="score", solvers=("kronecker_ridge",), **data):
    return {
        "problem": "classification" if y in ("ill", "kind") else "regression",
        "data": {"source": "file", "x": "maps", "y": {"path": "subjects.csv", "key": y}} | data,
        "solvers": solvers if isinstance(solvers, dict) else {name: {} for name in solvers},
    }


def source(**options):
    given = {"x": "x.npy", "y": {"path": "subjects.csv", "key": "score"}, "covariates": SUBJECTS}
    return RegressionFile.model_validate(given | options)


def refused(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(list(words))
    return f"{stop.value.code} {capsys.readouterr().err}"


def test_the_report_says_what_the_maps_add_and_gives_each_subjects_prediction(project, study):
    options = {"covariates": SUBJECTS, "split": "k_fold"}
    site_only, real = experiment("ill", ["cp_logistic"], **options), experiment(**options)
    site_only["solvers"]["cp_logistic"]["rank"] = 1
    project.write(experiments={"site": site_only, "real": real | {"permutations": 19}})
    project.cli("run", "--cores", "1")

    results = load("real")
    assert not results.meta.figure_errors and "permutation" not in results.data.dims
    assert results.data["p_value_test_r2"].sel(solver="kronecker_ridge") == 1 / 20
    assert results.data["test_r2"].sel(solver="covariates_only") < 0.8
    page = Path("reports/real.html").read_text()
    assert "The tensors add to the covariates" in page and "1 of 1 test" in page
    assert "No solver clearly adds anything" in Path("reports/site.html").read_text()

    rows = pd.read_csv("reports/real/tables/predictions.csv").query("solver == 'kronecker_ridge'")
    rows = rows.set_index("sample").loc[study[1]["id"]]
    np.testing.assert_allclose(rows["observed"], study[1]["score"], rtol=1e-8)
    rmse = results.data["test_rmse"].sel(solver="kronecker_ridge").item()
    assert np.mean((rows["observed"] - rows["predicted"]) ** 2) ** 0.5 == pytest.approx(rmse)
    assert "probability of yes" in pd.read_csv("reports/site/tables/predictions.csv")
    drawn = {path.stem for path in Path("reports").glob("*/figures/*.svg")}
    assert {"roc", "calibration", "predicted"} <= drawn


def test_codes_of_sites_are_categories_unless_the_config_says_otherwise(study):
    assert source().instance(Context()).train.covariates.shape[1] == 3
    assert source(categorical=[]).instance(Context()).train.covariates.shape[1] == 2
    assert "age (a number) and site (3 categories)" in " ".join(source().layout(Context()).notes)
    np.save("z.npy", study[1][["age", "count"]].to_numpy())
    assert source(covariates="z.npy").instance(Context()).train.covariates.shape[1] == 2


@pytest.mark.parametrize(("cell", "missing"), [("", []), ("n/a", []), ("-999", [-999])])
def test_a_missing_covariate_is_refused_or_its_sample_left_out(study, cell, missing):
    table = study[1].astype({"age": object})
    table.loc[7, "age"] = cell
    table.to_csv("subjects.csv", index=False)
    with pytest.raises(InputError, match="missing"):
        source().layout(Context())
    samples = source(missing=missing).instance(Context()).truth.samples
    np.testing.assert_array_equal(samples.covariates[:, 0], study[1]["age"].drop(7))
    np.testing.assert_array_equal(samples.X, np.delete(study[0], 7, axis=0))


def test_a_saved_model_is_the_fit_to_all_samples_on_the_maps_grid(project, study, capsys):
    X, table = study
    project.write(experiment(covariates=SUBJECTS))
    main(["fit", "sweep.yaml", "e", "kronecker_ridge", "--out", "model"])
    main(["fit", "sweep.yaml", "e", "kronecker_ridge", "--out", "model"])
    Z = table[["age", "site"]].astype({"site": "category"})
    direct = KroneckerRidge().fit(X, table["score"], covariates=Z)
    for name, values in zip(
        ("coef", "low", "high"), (direct.coef_, *direct.coef_interval()), strict=True
    ):
        image = nibabel.load(f"model/{name}.nii.gz")
        np.testing.assert_allclose(image.get_fdata(), values, atol=1e-5)
        np.testing.assert_array_equal(image.affine, AFFINE)
    about = json.loads(Path("model/model.json").read_text())
    assert about["covariate_columns"] == ["age", "site=2", "site=3"]

    # New maps that are stored the other way round, and a table in another order.
    Path("new").mkdir()
    for name in table["id"][:5]:
        turned = nibabel.as_closest_canonical(nibabel.load(f"maps/{name}.nii.gz"))
        nibabel.save(turned, f"new/{name}.nii.gz")
    table[::-1].drop(columns="score").to_csv("new.csv", index=False)
    main(["predict", "model", "new", "--covariates", "new.csv", "--out", "p.csv"])
    rows = pd.read_csv("p.csv").set_index("sample").loc[table["id"][:5]]
    expected = direct.predict(X[:5], Z[:5]), *direct.predict_interval(X[:5], 0.95, Z[:5])
    np.testing.assert_allclose(rows[["predicted", "low", "high"]].T, expected, atol=1e-4)

    assert "needs the covariates age" in refused(capsys, "predict", "model", "new")
    table.assign(site=9).to_csv("new.csv", index=False)
    words = "predict", "model", "new", "--covariates", "new.csv"
    assert "the level '9'" in refused(capsys, *words)
    nibabel.save(nibabel.Nifti1Image(X[0], np.eye(4)), "other.nii")
    table[:1].to_csv("new.csv", index=False)
    assert "not on the grid" in refused(capsys, "predict", "model", "other.nii", *words[3:])
    assert "holds other things" in refused(
        capsys, "fit", "sweep.yaml", "e", "ridge", "--out", "maps"
    )


@pytest.mark.parametrize(
    ("y", "solver", "link"),
    [
        ("count", {"use": "tensor_glm", "family": "poisson", "rank": 1}, "log"),
        ("ill", {"use": "auto"}, "softmax"),
        ("kind", {"use": "cp_logistic", "rank": 1}, "one against the rest"),
        ("kind", {"use": "ridge"}, None),
    ],
)
def test_each_kind_of_model_is_saved_with_its_link(project, study, y, solver, link):
    project.write(experiment(y, {"m": solver}, x="x.npy"))
    main(["fit", "sweep.yaml", "e", "m", "--out", "model"])
    main(["predict", "model", "x.npy", "--out", "p.csv"])
    assert json.loads(Path("model/model.json").read_text())["link"] == link
    predicted, observed = pd.read_csv("p.csv")["predicted"], study[1][y]
    assert (predicted.corr(observed) if y == "count" else np.mean(predicted == observed)) > 0.65


@pytest.mark.parametrize("name", ["x.mat", "x.nc", "x.npz", "x.nii"])
def test_maps_come_in_the_format_of_the_samples(project, study, name):
    X, places = study[0], {"row": [4.0, 3, 2, 1]}
    scipy.io.savemat("x.mat", {"X": X})
    labelled = xr.DataArray(X, places, ["subject", "row", "column", "layer"], "x")
    labelled.to_netcdf("x.nc", engine="h5netcdf")
    np.savez("x.npz", X=X)
    nibabel.save(nibabel.Nifti1Image(np.moveaxis(X, 0, -1), AFFINE), "x.nii")
    project.write(experiment(solvers=["ridge"], x=name))
    main(["fit", "sweep.yaml", "e", "ridge", "--out", "model"])
    coef = read_array(DataFile(path=Path("model/coef").with_suffix(Path(name).suffix)))
    assert np.unravel_index(coef.argmax(), coef.shape) == (1, 2, 0)
    if name == "x.nc":
        labelled.sortby("row").to_netcdf("x.nc", engine="h5netcdf")
    main(["predict", "model", name, "--out", "p.csv"])
    assert (
        pd.read_csv("p.csv")["predicted"].corr(np.tensordot(X, coef, 3) + pd.Series(np.zeros(60)))
        > 0.9999
    )


def test_a_solver_that_is_not_linear_is_not_saved(project, study, capsys):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "class Bent:\n"
        "    def fit(self, X, y): self.coef_ = np.ones(X.shape[1:])\n"
        "    def predict(self, X): return np.tanh(X.sum(axis=(1, 2, 3)))\n"
    )
    project.write(experiment(solvers={"m": {"use": "mine.py:Bent"}}))
    assert "cannot be saved" in refused(capsys, "fit", "sweep.yaml", "e", "m", "--out", "model")
    assert not Path("model").exists()
