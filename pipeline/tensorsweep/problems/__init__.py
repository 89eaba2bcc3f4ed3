"""One folder a problem. Each declares a `PROBLEM`; see `spec.Problem`."""
