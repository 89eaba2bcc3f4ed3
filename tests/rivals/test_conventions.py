"""scikit-learn's estimators work as they are, and no plug-in's convention fails silently."""

import pickle

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet

from tensorsweep.errors import InputError
from tensorsweep.sweep.adapters.classes import adapted

TENSORS = {"shape": [2, 4, 3], "true_rank": 2, "n_samples": 200}
REGRESSION = {"problem": "regression", "data": TENSORS | {"design_variance": "unit", "n_test": 200}}
CLASSES = {"problem": "classification", "data": TENSORS}
PIPELINES = """
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils import check_X_y

scaled = make_pipeline(StandardScaler(), Ridge())
logistic = make_pipeline(StandardScaler(), LogisticRegression())
searched = GridSearchCV(make_pipeline(FunctionTransformer(), Ridge()), {"ridge__alpha": [1e-3, 9]})
flip = FunctionTransformer(lambda X: X[:, ::-1, :, :].reshape(len(X), -1))
of_tensors = make_pipeline(flip, Ridge())

def made(alpha=1.0):
    return make_pipeline(StandardScaler(), Ridge(alpha))

def fitted(X, y):
    return make_pipeline(FunctionTransformer(lambda X: X.reshape(len(X), -1)), Ridge()).fit(X, y)

class Checked(BaseEstimator):
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(*check_X_y(X, y))[0]
    def predict(self, X):
        return X @ self.coef_

class OfTensors(Checked):
    def fit(self, X, y):
        self.coef_ = np.linalg.lstsq(X.reshape(len(X), -1), y)[0].reshape(X.shape[1:])
    def predict(self, X):
        return np.einsum("nijk,ijk->n", X, self.coef_)
"""


def runs(fit, experiment, uses, **files):
    solvers = {str(k): use if isinstance(use, dict) else {"use": use} for k, use in enumerate(uses)}
    return [one.run for one in fit(experiment | {"solvers": solvers}, **files)]


@pytest.mark.lowest
def test_estimators_of_scikit_learn_and_tensorly_work_as_they_are(fit):
    uses = [
        {"use": "sklearn.linear_model:ElasticNet", "alpha": 1e-3},
        {"use": "sklearn.cross_decomposition:PLSRegression", "n_components": 8},
        {"use": "tensorly.regression:TuckerRegressor", "weight_ranks": [2, 2, 2], "verbose": 0},
        {"use": "sklearn.ensemble:RandomForestRegressor", "n_estimators": 10},
    ]
    *linear, forest = runs(fit, REGRESSION, uses)
    assert [run.metrics["test_r2"] > 0.99 for run in linear] == [True] * 3
    assert [run.metrics["rel_error"] < 0.02 for run in linear[:2]] == [True] * 2
    assert forest.metrics["test_r2"] > 0.1


@pytest.mark.lowest
def test_pipelines_get_tensors_only_if_they_can_take_them(fit):
    names = ["scaled", "searched", "of_tensors", "made", "fitted", "Checked", "OfTensors"]
    uses = [f"own.py:{name}" for name in names]
    uses += [{"use": "own.py:scaled", "ridge__alpha": 1e9}, {"use": "own.py:made", "alpha": 1e9}]
    found = runs(fit, REGRESSION, uses, own_py=PIPELINES)
    assert [run.message for run in found] == [""] * 9
    assert [run.metrics["test_r2"] > 0.99 for run in found] == [True] * 7 + [False] * 2
    found = runs(fit, CLASSES, ["own.py:logistic", "own.py:scaled", "sklearn.svm:SVC"])
    assert [run.metrics["auc"] > 0.85 for run in found] == [True] * 3


def test_a_flattening_estimator_still_pickles():
    X = np.random.default_rng(0).normal(size=(9, 2, 3))
    model = adapted(ElasticNet, "regression")(alpha=0.01).fit(X, X[:, 0, 1])
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.predict(X).tolist()


ORDERS = """
import numpy as np
class Model:
    def __init__(self, order="C", show="flat"):
        self.order, self.show = order, show
    def fit(self, X, y):
        w = self.w = np.linalg.lstsq(X.reshape(len(X), -1, order=self.order), y)[0]
        right = w.reshape(X.shape[1:], order=self.order)
        self.coef_ = {
            "flat": w, "transposed": right.T, "fortran": w.reshape(X.shape[1:], order="F"),
            "doubled": 2 * right, "rolled": np.roll(w, 1), "longer": np.append(w, 0),
        }[self.show]
    def predict(self, X):
        return X.reshape(len(X), -1, order=self.order) @ self.w
def flat(X, y, order):
    return np.linalg.lstsq(X.reshape(len(X), -1, order=order), y)[0]
"""


@pytest.mark.parametrize(("experiment", "metric"), [(REGRESSION, "rel_error"), (CLASSES, "cosine")])
def test_a_coef_in_another_order_is_read_rightly_and_a_wrong_one_is_named(fit, experiment, metric):
    styles = [("C", "flat"), ("F", "flat"), ("C", "transposed"), ("C", "fortran")]
    styles += [("C", "rolled"), ("C", "longer"), ("C", "doubled")]
    uses = [{"use": "own.py:Model", "order": order, "show": show} for order, show in styles]
    uses += [{"use": "own.py:flat", "order": order} for order in "CF"]
    right, *others, rolled, longer, doubled, bare, bare_fortran = runs(
        fit, experiment, uses, own_py=ORDERS
    )
    assert right.message == bare.message == ""
    for run in [*others, bare, bare_fortran]:
        assert run.metrics == pytest.approx(right.metrics, rel=1e-3)
    assert all("Fortran" in run.message for run in others) and "index" in bare_fortran.message
    for run in [rolled, longer, *[doubled] * (metric == "rel_error")]:
        assert metric not in run.metrics and "neither scored nor drawn" in run.message


LABELS = """
import numpy as np
flat = lambda X: np.column_stack([np.ones(len(X)), X.reshape(len(X), -1)])
class Regression:
    def fit(self, X, y): self.w = np.linalg.lstsq(flat(X), y)[0]
    def predict(self, X): return flat(X) @ self.w
class Threshold(Regression):
    def predict(self, X): return (flat(X) @ self.w > 0.5).astype(int)
class Probability(Regression):
    def predict(self, X): return np.clip(flat(X) @ self.w, 0, 1)
class Indexing(Regression):
    def fit(self, X, y): self.w = np.linalg.lstsq(flat(X), np.eye(2)[y])[0]
    def predict(self, X): return (flat(X) @ self.w).argmax(1)
class Logit(Regression):
    def fit(self, X, y):
        assert set(y) == {0, 1}
        self.w = np.linalg.lstsq(flat(X), 8 * y - 4)[0]
class Broken(Regression):
    def fit(self, X, y): raise ValueError(f"least {y.min():g}")
"""


def test_a_classifier_written_for_0_and_1_scores_as_one_for_signs(fit):
    names = ["Regression", "Threshold", "Probability", "Indexing", "Logit", "Broken"]
    signs, *binary, broken = runs(fit, CLASSES, [f"own.py:{k}" for k in names], own_py=LABELS)
    assert signs.metrics["accuracy"] > 0.85
    assert [run.metrics["accuracy"] for run in binary] == [signs.metrics["accuracy"]] * 4
    assert "least -1" in broken.message


@pytest.mark.parametrize("problem", ["regression", "classification"])
def test_conventions_hold_beside_covariates(fit, problem):
    rng = np.random.default_rng(0)
    X, z = rng.normal(size=(300, 2, 4, 3)), rng.normal(size=300)
    y = 2 * X[:, 0, 1, 2] + z
    np.savez("study.npz", X=X, z=z, y=y if problem == "regression" else y > 0)
    keys = {"x": "X", "y": "y", "covariates": "z"}
    data = {"source": "file"} | {k: {"path": "study.npz", "key": key} for k, key in keys.items()}
    uses = {
        "fortran": {"use": "own.py:Model", "order": "F"},
        "bare": {"use": "rivals.py:least_squares"},
    }
    uses["flat"] = {"use": "sklearn.linear_model:Ridge" + "Classifier" * (problem != "regression")}
    *found, _ = fit({"problem": problem, "data": data, "solvers": uses}, own_py=ORDERS)
    assert [bool(one.run.message) for one in found] == [True, False, False]
    for one in found:
        assert one.run.metrics["test_r2" if problem == "regression" else "auc"] > 0.95
        assert np.abs(one.estimate()["coef"]).argmax() == np.ravel_multi_index((0, 1, 2), (2, 4, 3))


GENERATOR = """
import numpy as np
from tensorsweep.problems.api import Instance, Source
from tensorsweep.problems.splits import Samples, TestSets
class Own(Source):
    signs: bool = False
    def instance(self, context):
        X = context.rng("design").normal(size=(600, 2, 3))
        coef = np.array([[0, 1, 0], [2, 0, 0]])
        y = np.tensordot(X, coef)
        every = Samples(X, (y > 0).astype(int) if self.signs else y)
        test = TestSets(every, [np.arange(300, 600)], coef=coef)
        return Instance(every.take(np.arange(300)), test)
"""


def test_a_generator_hands_over_its_truth_in_one_line(fit):
    solvers = {"fortran": {"use": "orders.py:Model", "order": "F"}, "lasso": {}}
    experiment = {"data": {"source": "own.py:Own"}, "solvers": solvers}
    for found in fit(experiment | {"problem": "regression"}, own_py=GENERATOR, orders_py=ORDERS):
        assert found.run.metrics["rel_error"] < 0.02 and found.run.metrics["support_auc"] == 1
        np.testing.assert_allclose(found.estimate()["coef"], found.estimate()["truth"], atol=0.05)
    experiment["data"]["signs"] = True
    for found in fit(experiment | {"problem": "classification"}):
        assert found.run.metrics["cosine"] > 0.98
        np.testing.assert_allclose(found.estimate()["coef"], found.estimate()["truth"], atol=0.3)


def test_a_denoiser_is_a_class_with_denoise(fit):
    source = (
        "class Same:\n def denoise(self, noisy, sigma): return noisy\n"
        "class Grey:\n def denoise(self, noisy, sigma): return noisy[..., 0]\nclass Idle: ..."
    )
    experiment = {"problem": "denoising", "data": {"source": "chelsea", "crop": 24, "noise": 2}}
    same, grey = runs(fit, experiment, ["own.py:Same", "own.py:Grey"], own_py=source)
    assert same.metrics["psnr"] == pytest.approx(same.metrics["noisy_psnr"], abs=0.1)
    assert "must return a real image of shape (24, 24, 3)" in grey.message
    with pytest.raises(InputError, match=r"denoise\(\) or fit\(\)"):
        runs(fit, experiment, ["own.py:Idle"])
