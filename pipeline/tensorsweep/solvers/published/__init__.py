"""Each paper's algorithm as printed, with its start, its step and its stopping rule."""
