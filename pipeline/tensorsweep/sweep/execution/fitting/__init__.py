"""What a fitting process does: build instances, fit, and score."""
