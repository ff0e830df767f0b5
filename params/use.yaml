# Notebook 16 on real data: where mBERT and XLM-R use a subject's number. reports/use/plan.md gives the reasons.
# What is not set here comes from paper.yaml.
extends: paper
data: agreement
notebooks: [16]

compute: {workers: 2}
syntax: {phrase_parser: null}

use:
  models:
    - name: mBERT
      source: google-bert/bert-base-multilingual-cased
      revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8
      layers: [0, 2, 4, 6, 8, 10, 12]
      method: masked-word
    - name: XLM-R
      source: FacebookAI/xlm-roberta-base
      revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
      layers: [0, 2, 4, 6, 8, 10, 12]
      method: masked-word
  pairs: 160
  heads: [en]
  pair_sets: [{name: TurBLiMP}]
  sample: 50
