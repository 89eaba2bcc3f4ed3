"""One model for a whole study: saved as plain data, and applied to new files."""
