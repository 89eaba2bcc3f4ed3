# For clusters without uv: conda env create -f envs/environment.yaml
# The packages come from pyproject.toml through pip, because conda-forge has no Snakemake.
name: tensorsweep
channels: [conda-forge, nodefaults]
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - --editable ..
