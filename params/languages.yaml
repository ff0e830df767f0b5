# Notebook 15 on real data: mBERT and XLM-R in the eight languages of PUD. reports/languages is its result.
# What is not set here comes from paper.yaml.
extends: paper
data: pud
notebooks: [15]

compute: {workers: 2}
syntax: {phrase_parser: null}

across_languages:
  models:
    - {name: mBERT, source: google-bert/bert-base-multilingual-cased, revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8}
    - {name: XLM-R, source: FacebookAI/xlm-roberta-base, revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089}
  tasks: [upos, Case, Number, trees]
