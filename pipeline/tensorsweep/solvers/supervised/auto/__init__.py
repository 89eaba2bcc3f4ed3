"""The default solvers, which combine several others by their held-out predictions."""
