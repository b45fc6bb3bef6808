# conda supplies only Python. pip installs the libraries, so pyproject.toml is their only list;
# conda-forge also lacks Python 3.15 builds of some of them.
name: descent
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.15
  - pip
  - pip:
      - --editable .
