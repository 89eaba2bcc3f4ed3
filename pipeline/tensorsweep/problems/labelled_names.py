"""The sources of real labelled data, by the names that a config gives them."""

_MODULES = "tensorsweep.problems.labelled"

REGRESSION_SOURCES = {
    "file": f"{_MODULES}_file:RegressionFile",
    "sugar": f"{_MODULES}_sets:Sugar",
    "covid19": f"{_MODULES}_sets:Covid19Severity",
}
CLASSIFICATION_SOURCES = {
    "file": f"{_MODULES}_file:ClassificationFile",
    "covid19": f"{_MODULES}_sets:Covid19",
    "mnist": f"{_MODULES}_sets:Mnist",
    "kki": f"{_MODULES}_sets:Kki",
    "indian_pines": f"{_MODULES}_pines:IndianPines",
    "adhd200": f"{_MODULES}_adhd:Adhd200",
}
