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
class Recoding(Regression):
    def fit(self, X, y): self.w = np.linalg.lstsq(flat(X), 2 * y - 1)[0]
class Descent(Regression):
    recode = staticmethod(lambda y: y)
    def fit(self, X, y):
        A, self.w = flat(X), np.zeros(X[0].size + 1)
        for _ in range(20):
            self.w += A.T @ (self.recode(y) - 1 / (1 + np.exp(-A @ self.w))) / len(y)
class EitherDescent(Descent):
    recode = staticmethod(lambda y: y > 0)
class Counted(Regression):
    labels = []
    def fit(self, X, y):
        Counted.labels.append(y.min())
        super().fit(X, y)
        self.chosen_ = {"labels": Counted.labels}
class Signs(Counted):
    def predict(self, X): return np.sign(flat(X) @ self.w)
class Broken(Regression):
    def fit(self, X, y): raise ValueError(f"least {y.min():g}")
"""


def test_a_classifier_written_for_0_and_1_scores_as_one_for_signs(fit):
    names = ["Regression", "Threshold", "Probability", "Indexing", "Logit", "Recoding", "Broken"]
    signs, *binary, broken = runs(fit, CLASSES, [f"own.py:{k}" for k in names], own_py=LABELS)
    assert signs.metrics["accuracy"] > 0.85
    assert [run.metrics["accuracy"] for run in binary] == [signs.metrics["accuracy"]] * 5
    assert "least -1" in broken.message
    descent, either = runs(fit, CLASSES, ["own.py:Descent", "own.py:EitherDescent"])
    assert descent.metrics == either.metrics


@pytest.mark.parametrize("cut", [0, 1.2])
def test_a_classifier_for_signs_keeps_them_even_on_unequal_classes(fit, cut):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 2, 3))
    np.savez("study.npz", X=X, y=X[:, 0, 1] + rng.normal(size=400) > cut)
    data = {"source": "file"} | {k: {"path": "study.npz", "key": k} for k in ("X", "y")}
    data["x"] = data.pop("X")
    experiment = {"problem": "classification", "data": data}
    once, signs = runs(fit, experiment, ["own.py:Counted", "own.py:Signs"], own_py=LABELS)
    assert once.chosen["labels"] == [-1] and set(signs.chosen["labels"]) == {-1}


CLASS_ORDERS = """
import numpy as np
from scipy.special import softmax
class Model:
    def __init__(self, order="C", show="rows"):
        self.order, self.show = order, show
    def flat(self, X):
        return X.reshape(len(X), -1, order=self.order)
    def fit(self, X, y):
        w = self.w = np.linalg.lstsq(self.flat(X), np.eye(3)[y])[0]
        self.coef_ = {"rows": w.T, "columns": w, "mixed": w.T[[1, 2, 0]]}[self.show]
    def predict_proba(self, X):
        return softmax(4 * self.flat(X) @ self.w, axis=1)
    def predict(self, X):
        return self.predict_proba(X).argmax(1)
"""


def test_the_coef_of_several_classes_is_checked_too(fit):
    X = np.random.default_rng(0).normal(size=(200, 2, 4, 3))
    np.savez("study.npz", x=X, y=X[:, 1, 2].argmax(1))
    data = {"source": "file"} | {k: {"path": "study.npz", "key": k} for k in "xy"}
    styles = [("C", "rows"), ("F", "rows"), ("C", "columns"), ("F", "columns"), ("C", "mixed")]
    uses = [{"use": "own.py:Model", "order": order, "show": show} for order, show in styles]
    uses += [{"use": "orders.py:Model", "order": "F"}]
    uses += [{"use": "sklearn.linear_model:LogisticRegression"}]
    experiment = {"problem": "classification", "data": data}
    experiment["solvers"] = {f"solver{k}": use for k, use in enumerate(uses)}
    right, *others, mixed, one_against_rest, logistic = fit(
        experiment, own_py=CLASS_ORDERS, orders_py=ORDERS
    )
    assert right.run.message == logistic.run.message == ""
    for one in [right, one_against_rest, logistic]:
        peaks = [np.unravel_index(c.argmax(), c.shape) for c in one.estimate()["class_coef"]]
        assert peaks == [(1, 2, 0), (1, 2, 1), (1, 2, 2)]
    for one in others:
        assert "was read that way" in one.run.message
        expected = right.estimate()["class_coef"]
        np.testing.assert_allclose(one.estimate()["class_coef"], expected, atol=1e-6)
    assert "class_coef" not in mixed.estimate() and "neither scored" in mixed.run.message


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
