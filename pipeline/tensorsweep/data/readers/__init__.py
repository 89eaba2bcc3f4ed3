"""The code for each file format. `arrays`, `images`, `frames` and `tables` choose by suffix."""
