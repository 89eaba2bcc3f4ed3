"""Ridge regression under a Gaussian prior with a covariance along each mode."""
