# conda env create -f environment.yml && conda activate polyprobe
# pip install --no-deps -e . && make test VENV=
name: polyprobe
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - make
  - pytorch>=2.11
  - transformers>=5.17,<6
  - tokenizers
  - safetensors
  - sacremoses
  - sacrebleu
  - nltk
  - numpy
  - scipy
  - pandas
  - pyarrow
  - pydantic>=2
  - pyyaml
  - pooch
  - filelock
  - jinja2
  - plotly
  - papermill
  - nbconvert
  - ipykernel
  - ipywidgets
  - jupyterlab
  - pytest
  - nbval
  - hypothesis
  - networkx
  - ruff
  - mypy
  - types-pyyaml
  - pip:
      - conllu
      - ufal.udpipe
      - import-linter
