"""A program that follows the manual of release 0.1.0 still runs.

The names and code here, and the files in examples/, are that manual's. Do not update them to suit
a change: make the change keep them working.
"""

import inspect
import pkgutil
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray
from ruamel.yaml import YAML
from sklearn.decomposition import PCA

import tensorsweep

pytestmark = pytest.mark.lowest

DESCENT = "rank step alpha max_iter tol"
FLAT_CLASSIFIER = "penalty class_weight cv max_iter random_state"
CLASSIFIER = f"{FLAT_CLASSIFIER} rank l1 n_init tol"
LOW_RANK = "rank max_iter tol correction correction_iter init alpha holdout"
CODER = "n_atoms sparsity max_residual coder alpha"
LEARNER = f"{CODER} init escapes max_iter tol"
NAMES = {
    "load": "",
    "algebra.operators.Operator": "",
    "algebra.operators.Subset": "kept",
    "algebra.operators_cdp.CodedDiffraction": "masks",
    "algebra.operators_dense.Dense": "array",
    "data.files.DataFile": "path key",
    "errors.InfeasibleError": "",
    "errors.InputError": "",
    "problems.api.Context": "seed",
    "problems.api.Instance": "train truth",
    "problems.api.Protocol": "",
    "problems.api.Score": "",
    "problems.api.Source": "",
    "problems.regression.synthetic.Synthetic": "shape true_rank true_sparsity n_samples",
    "problems.spec.Picture": "scale",
    "problems.spec.Problem": "protocol sources solvers metrics pictures",
    "problems.splits.Samples": "",
    "problems.splits.TestSets": "rows",
    "results.meta.Metric": "label log",
    "solvers.classification.CPLogistic": CLASSIFIER,
    "solvers.classification.CPSVM": f"{CLASSIFIER} smoothing",
    "solvers.classification.FlatLogistic": FLAT_CLASSIFIER,
    "solvers.classification.FlatSVM": FLAT_CLASSIFIER,
    "solvers.classification.RegressionClassifier": "regressor balanced",
    "solvers.classification.TuckerLogistic": CLASSIFIER,
    "solvers.classification.TuckerSVM": f"{CLASSIFIER} smoothing",
    "solvers.dictionary.BCD": f"{LEARNER} rank damping",
    "solvers.dictionary.DCT": CODER,
    "solvers.dictionary.Denoiser": "learner refine n_patches patch gain colour",
    "solvers.dictionary.KSVD": LEARNER,
    "solvers.dictionary.OSubDil": f"{LEARNER} batch_size forgetting",
    "solvers.dictionary.STARK": f"{LEARNER} penalty admm_steps",
    "solvers.dictionary.SeDiL": f"{LEARNER} penalty sharpness incoherence steps batch_size",
    "solvers.dictionary.TeFDiL": f"{LEARNER} rank damping",
    "solvers.dictionary.denoise": "sigma learner refine",
    "solvers.dictionary.omp": "max_residual max_atoms",
    "solvers.phase_retrieval.AltGDMin": f"{LOW_RANK} restarts rwf_iter scaled",
    "solvers.phase_retrieval.AltMinLowRaP": f"{LOW_RANK} restarts rwf_iter cg_iter",
    "solvers.phase_retrieval.AltMinTrunc": f"{LOW_RANK} restarts cg_iter",
    "solvers.phase_retrieval.RWF": "max_iter tol step",
    "solvers.phase_retrieval.TSPR": f"{LOW_RANK} frame_rank updates",
    "solvers.phase_retrieval.TWF": "max_iter tol step alpha",
    "solvers.regression.Lasso": "alpha max_iter tol",
    "solvers.regression.PGDCP": DESCENT,
    "solvers.regression.PGDTucker": DESCENT,
    "solvers.regression.Ridge": "alpha",
    "solvers.regression.SVR": "C epsilon max_iter",
    "solvers.regression.SparseTucker": "rank max_iter sweeps random_state",
    "solvers.regression.TPGD": f"{DESCENT} sparsity",
    "workflow.SNAKEFILE": "",
}
"""Each name below `tensorsweep` that the manual shows, in code or in prose, and its parameters."""
MOVED = {
    "solvers.phase_retrieval.TSPR": "init alpha updates",
    "solvers.phase_retrieval.AltGDMin": "init alpha scaled",
    "solvers.phase_retrieval.AltMinLowRaP": "init alpha",
    "solvers.phase_retrieval.AltMinTrunc": "init alpha",
    "solvers.regression.TPGD": "step",
    "solvers.regression.PGDTucker": "step",
    "solvers.regression.PGDCP": "step",
}
"""The switches that the published solvers replace. The changelog gives the upgrade step."""


def find(name):
    return pkgutil.resolve_name(":".join(f"tensorsweep.{name}".rsplit(".", 1)))


def lacking(model, attributes):
    return [name for name in attributes.split() if not hasattr(model, name)]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_imports_and_takes_its_parameters(name):
    found = find(name)
    if NAMES[name]:
        missing = set(NAMES[name].split()) - inspect.signature(found).parameters.keys()
        assert missing == set(MOVED.get(name, "").split())


def test_the_regression_example():
    from tensorsweep.problems.api import Context
    from tensorsweep.problems.regression.synthetic import Synthetic
    from tensorsweep.solvers.regression import SparseTucker

    source = Synthetic(shape=(20, 20, 10), true_rank=2, true_sparsity=3, n_samples=200)
    train = source.instance(Context(seed=0)).train

    model = SparseTucker().fit(train.X, train.y)
    assert model.score(train.X, train.y) > 0.9
    assert not lacking(model, "rank_ support_ noise_ row_probabilities_")


@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("solvers.regression")])
def test_a_regressor_has_its_attributes(name):
    X = np.random.default_rng(0).standard_normal((60, 4, 3))
    model = find(name)().fit(X, X[:, 0, 0])
    assert model.coef_.shape == (4, 3)
    assert not lacking(model, "intercept_ n_iter_ converged_ trace_ chosen_")


def test_the_classification_example():
    from tensorsweep.solvers.classification import CPLogistic

    X = np.random.default_rng(0).standard_normal((200, 6, 5))
    y = np.where(X[:, 0, 0] > 0, "ill", "well")

    model = CPLogistic(rank=5).fit(X, y)
    assert (model.predict(X) == y).mean() > 0.9
    assert model.predict_proba(X).shape == (200, 2)
    assert not lacking(model, "coef_ intercept_ rank_ penalty_ trace_")


def test_the_phase_retrieval_example():
    from tensorsweep.solvers.phase_retrieval import TSPR

    rng = np.random.default_rng(0)
    frames = np.einsum("kr,ir,jr->kij", *(rng.standard_normal((size, 2)) for size in (30, 12, 12)))
    A = rng.standard_normal((30, 100, 12, 12))
    y = np.abs(np.einsum("kmij,kij->km", A, frames))

    fit = TSPR(rank="auto").fit(A, y)
    assert fit.signal_.shape == frames.shape
    assert np.linalg.norm(fit.predict(A) - y) < 0.01 * np.linalg.norm(y)
    assert not lacking(fit, "chosen_ ranks_ n_iter_ converged_ trace_")


def test_an_operator_of_ones_own_needs_only_the_listed_methods():
    rng = np.random.default_rng(0)
    vectors, frames = rng.standard_normal((3, 80, 3, 3)), rng.standard_normal((3, 3, 3))

    class Mine(find("algebra.operators.Operator")):
        def __init__(self, array):
            self.dense = find("algebra.operators_dense.Dense")(array)
            self.shape, self.dtype = array.shape, array.dtype

        def forward(self, x):
            return self.dense.forward(x)

        def adjoint(self, v):
            return self.dense.adjoint(v)

        def frames(self, *index):
            return self.dense.frames(*index)

        def gains(self):
            return self.dense.gains()

    A = Mine(vectors)
    y = np.abs(A.forward(frames))
    fit = find("solvers.phase_retrieval.RWF")().fit(A, y)
    assert np.allclose(np.abs(fit.signal_), np.abs(frames), atol=1e-3)


class Principal:
    def __init__(self, keep=0.99):
        self.keep = keep

    def fit(self, samples):
        self.components_ = PCA(self.keep).fit(samples.reshape(len(samples), -1)).components_
        return self


def test_the_dictionary_examples():
    from tensorsweep.solvers.dictionary import TeFDiL, denoise, omp

    rng = np.random.default_rng(0)
    samples, signals = rng.standard_normal((50, 4, 5, 6)), rng.standard_normal((7, 120))
    clean = np.add.outer(np.arange(40.0), np.arange(40.0)) * 3
    noisy = clean + 25 * rng.standard_normal(clean.shape)

    learner = TeFDiL(rank=2, n_atoms=(6, 8, 10), sparsity=5).fit(samples)
    assert learner.transform(samples).shape == (50, 480)
    assert omp(signals, learner.components_, max_residual=0.1, max_atoms=8).shape == (7, 480)
    assert not lacking(learner, "factors_ n_parameters_ n_iter_ converged_ trace_ chosen_")
    for one in (TeFDiL(), Principal()):
        image = denoise(noisy, sigma=25, learner=one, refine=True)
        assert np.std(image - clean) < np.std(noisy - clean) / 2


def test_the_first_sweep_and_the_example_plugins(project):
    shutil.copytree(Path(__file__).with_name("examples"), project.folder, dirs_exist_ok=True)
    experiments = {}
    for name in ("sweep", "completion", "blobs"):
        experiments |= YAML(typ="safe").load(Path(f"{name}.yaml"))["experiments"]
    project.write(experiments=experiments)
    project.cli("run", "-c1")

    data = xarray.open_zarr("results/first-sweep.zarr").load()
    assert data.rel_error.sel(noise=0.4).median("replicate").to_pandas().notna().all(axis=None)
    assert list(data.status.to_series().value_counts().index) == ["ok"]
    arrays = tensorsweep.load("first-sweep").estimate(solver="pgd_tucker", n_samples=320, noise=0.1)
    assert arrays["coef"].shape == (12, 12, 8)
    assert np.isfinite(arrays["trace"][-1])

    assert project.open("completion").success.sel(observed=0.5).all()
    assert "First slice" in Path("reports/completion.html").read_text()
    blobs = project.open("blobs").sel(n_samples=120, solver="pgd_tucker")
    assert (abs(blobs.largest_weight - 1) < 0.3).all()
