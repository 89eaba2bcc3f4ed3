"""The datasets that a config can ask for by name."""
