"""Low-rank classifiers, by alternating Newton steps."""
