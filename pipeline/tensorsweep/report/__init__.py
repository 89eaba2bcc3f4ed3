"""Statistics, figures and the HTML page of an experiment."""
