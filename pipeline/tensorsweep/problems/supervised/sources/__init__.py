"""The sources of real labelled data, by the names that a config gives them."""

REGRESSION_SOURCES = {
    "file": f"{__name__}.file:RegressionFile",
    "sugar": f"{__name__}.small_sets:Sugar",
    "covid19": f"{__name__}.small_sets:Covid19Severity",
    "connectomes": f"{__name__}.small_sets:BrainVolume",
}
CLASSIFICATION_SOURCES = {
    "file": f"{__name__}.file:ClassificationFile",
    "covid19": f"{__name__}.small_sets:Covid19",
    "mnist": f"{__name__}.small_sets:Mnist",
    "interferon": f"{__name__}.small_sets:Interferon",
    "sensor_array": f"{__name__}.small_sets:SensorArray",
    "connectomes": f"{__name__}.small_sets:ConnectomeSex",
    "kki": f"{__name__}.small_sets:Kki",
    "indian_pines": f"{__name__}.indian_pines:IndianPines",
    "adhd200": f"{__name__}.adhd200:Adhd200",
}
