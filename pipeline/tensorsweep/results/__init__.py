"""The result store, and the statistics on it."""
