# micromamba create -f environment.yml, from this folder. Snakemake is not on conda-forge.
name: logitflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
