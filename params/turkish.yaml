# The second paper's question. reports/turkish/plan.md is the plan.
# What is not set here comes from paper.yaml. With `--data open-samples`, the files come from POLYPROBE_DATA.
extends: paper
notebooks: [13]
seeds: [11, 12, 13, 14, 15, 16, 17, 18, 19, 20]  # The first five missed the plan's precision, so it adds five.

compute: {workers: 2}
syntax: {phrase_parser: null}

nli:
  models:
    - name: mBERT
      source: google-bert/bert-base-multilingual-cased
      revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8
      role: multilingual
    - name: BERT-En
      source: google-bert/bert-base-cased
      revision: cd5ef92a9fb2f889e972770a36d4ed042daf221e
      role: english
      seeds: [11, 12, 13]
    - name: BERTurk
      source: dbmdz/bert-base-turkish-cased
      role: target
      seeds: [11, 12, 13, 14, 15]
  transfer:
    train:
      - {data: MultiNLI, fold: matched, language: en}
      - {data: MultiNLI, fold: matched, language: tr}
    test:
      - {data: XNLI, fold: test, language: tr}
      - {data: XNLI, fold: test, language: en}
      - {data: MultiNLI, fold: mismatched, language: tr}
      - {data: MultiNLI, fold: mismatched, language: en}
    fills_tables: true
    judged_model: mBERT
  training:
    {epochs: 1, batch_size: 32, max_length: 512, learning_rate: 5e-5, warmup: 0.1, evaluations: 3, precision: fastest}
  quality: {ratings: null}  # The claims about ratings are no part of this study.
  morphology: {parsers: [], keep_suffixes: []}
