"""What the Snakemake rules call."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]
"""The folder with the Snakefile, profiles and configs: inside a wheel, or the checkout."""
SNAKEFILE = str(SHIPPED / "Snakefile")
