# In a clone: conda env create -f environment.yml && conda activate reltask && snakemake --cores 2
name: reltask
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # Snakemake is not on conda-forge, and this way both routes get the same pinned builds.
  - pip:
      - --constraint requirements.txt
      - --editable .[test]
