# The settings of this report, in full. To repeat the run: polyprobe run --profile params.yaml
name: turkish
data: open-samples
seeds: [11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
notebooks: [13]
compute: {workers: 2}
corpus: {max_words: null, train: null, dev: 1000, test: 1000, merges: 100000, seed: 0}
scenarios:
  languages: [cs, de, el, fi, it]
  targets: null
  rotations: null
  repeats: []
transformer:
  model: {encoder_layers: 6, decoder_layers: 6, width: 512, heads: 16, feed_forward: 4096,
    dropout: 0.1}
  training: {updates: 100000, epochs: null, learning_rate: 0.0007, warmup: 0.08, schedule: inverse_sqrt,
    beta2: 0.98, weight_decay: 0.0, clip_norm: 1.0, accumulate: 2, evaluations: 50,
    precision: auto, batch_tokens: 4096, label_smoothing: 0.1}
  trainer: polyprobe
  encode_once: false
bridge:
  heads: [10, 20, 40, 80]
  every_scenario: null
  model: {encoder_layers: 2, decoder_layers: 2, width: 512, bridge_hidden: 2048, dropout: 0.3,
    penalty: norm, penalty_weight: 1.0}
  training: {updates: 100000, epochs: null, learning_rate: 0.0002, warmup: 0.01, schedule: linear,
    beta2: 0.999, weight_decay: 0.0, clip_norm: 5.0, accumulate: 1, evaluations: 50,
    precision: auto, batch_tokens: 8192, label_smoothing: 0.1}
decoding: {beam: 5, length_penalty: 1.0}
probing:
  tasks: [Length, WordContent, Depth, TopConstituents, BigramShift, Tense, SubjectNumber,
    ObjectNumber, SemanticOddManOut, CoordinationInversion]
  sizes: {train: null, dev: null, test: null, min_train: 200, min_test: 200, folds: 5}
  transformer_pooling: mean
  bridge_pooling: mean
  classifier:
    hidden: [50, 100, 200]
    dropout: [0.0, 0.1, 0.2]
    weight_decay: [1.0e-05, 0.0001, 0.001, 0.01]
    batch_size: 64
    epochs_per_check: 4
    tenacity: 5
    max_epochs: 200
    scale: none
  senteval: null
  mean: balanced
syntax:
  trees: [parser, treebank]
  sentences: null
  phrase_reading: runs
  dependency_reading: sharpened
  threshold: 0.1
  phrase_parser: null
  udpipe: {sentences: null, iterations: 10}
  whole_sentence: false
  baselines: words
structural:
  layers: null
  train: null
  dev: null
  test: null
  probe: {rank: 128, batch_size: 20, max_epochs: 40, learning_rate: 0.001, punctuation: upos,
    scale: none}
nli:
  models:
  - {name: mBERT, source: google-bert/bert-base-multilingual-cased, revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8,
    role: multilingual}
  - name: BERT-En
    source: google-bert/bert-base-cased
    revision: cd5ef92a9fb2f889e972770a36d4ed042daf221e
    role: english
    seeds: [11, 12, 13]
  - name: BERTurk
    source: dbmdz/bert-base-turkish-cased
    role: target
    seeds: [11, 12, 13, 14, 15]
  train: null
  test: null
  curve: null
  english_datasets: null
  training: {updates: null, epochs: 1.0, learning_rate: 5.0e-05, warmup: 0.1, schedule: linear,
    beta2: 0.999, weight_decay: 0.0, clip_norm: 1.0, accumulate: 1, evaluations: 3,
    precision: fastest, batch_size: 32, max_length: 512}
  translation: {translator: amazon, language_code: null, pairs: null, beam: 4, price: 15.0,
    max_cost: 0.0, concurrency: 4, min_chrf: 40.0, own: null}
  quality: {ratings: null, train_sets: 150, other_sets: 50, raters: 10, raters_per_set: 5}
  morphology:
    parsers: []
    keep_suffixes: []
    boun_url: null
    datasets: null
    lemma_sentences: null
    seeds: null
    subsets: [0.02, 0.1]
    pretraining:
      sentences: 30000000
      shards: 30
      vocabulary: 32000
      layers: 12
      width: 768
      heads: 12
      dropout: 0.1
      batch_size: 32
      training: {updates: null, epochs: 1.0, learning_rate: 0.0001, warmup: 0.04,
        schedule: linear, beta2: 0.999, weight_decay: 0.01, clip_norm: 1.0, accumulate: 4,
        evaluations: 50, precision: auto}
    training: {updates: null, epochs: 1.0, learning_rate: 2.0e-05, warmup: 0.0, schedule: linear,
      beta2: 0.999, weight_decay: 0.0, clip_norm: 1.0, accumulate: 1, evaluations: 68,
      precision: auto, batch_size: 8, max_length: 128}
  transfer:
    train:
    - {data: MultiNLI, language: en, fold: matched, file: null}
    - {data: MultiNLI, language: tr, fold: matched, file: null}
    test:
    - {data: XNLI, language: tr, fold: test, file: null}
    - {data: XNLI, language: en, fold: test, file: null}
    - {data: MultiNLI, language: tr, fold: mismatched, file: null}
    - {data: MultiNLI, language: en, fold: mismatched, file: null}
    fills_tables: true
    judged_model: mBERT
    stored_only: true
your_model: {source: google-bert/bert-base-cased, layers: null, pooling: mean, subwords: mean,
  language: null, subword_model: null, spacing: text, precision: float32, across_papers: true,
  controls: true}
controls:
  untrained: [1, 2, 3]
  other_budget: []
  description_length: false
  bound: 1.0
  shuffles: 20
  min_bleu: 10.0
across_languages:
  models:
  - {source: google-bert/bert-base-multilingual-cased, name: mBERT, revision: null,
    dtype: float32, spacing: text}
  - {source: FacebookAI/xlm-roberta-base, name: XLM-R, revision: null, dtype: float32,
    spacing: text}
  treebanks: null
  tasks: [upos, Case, Number, trees]
  layers: null
  subwords: mean
  sentences: null
  lemmas_apart: false
  controls: true
  classifier:
    hidden: [0]
    dropout: [0.0]
    weight_decay: [0.001]
    batch_size: 64
    epochs_per_check: 4
    tenacity: 5
    max_epochs: 200
    scale: standard
  tree_probe: {rank: 128, batch_size: 20, max_epochs: 40, learning_rate: 0.001, punctuation: upos,
    scale: standard}
use:
  models:
  - {source: google-bert/bert-base-multilingual-cased, name: mBERT, revision: null,
    dtype: float32, spacing: text, layers: null, subwords: mean, method: masked-word}
  - {source: FacebookAI/xlm-roberta-base, name: XLM-R, revision: null, dtype: float32,
    spacing: text, layers: null, subwords: mean, method: masked-word}
  treebanks: null
  feature: Number
  values: [Sing, Plur]
  parts_of_speech: [NOUN]
  sentences: 600
  pairs: 150
  controls: 3
  heads: []
  pair_sets: []
  sample: null
  pretraining: null
