"""Side-by-side timings. Run `uv run --group peers python -m benchmarks --help`."""
