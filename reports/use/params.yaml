# The settings of this report, in full. To repeat the run: polyprobe run --profile params.yaml
name: use
data: agreement
seeds: [1]
notebooks: [16]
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
  - {name: BERT-En, source: google-bert/bert-base-cased, role: english}
  - {name: BERT-Multi, source: google-bert/bert-base-multilingual-cased, role: multilingual}
  - {name: BERTurk, source: dbmdz/bert-base-turkish-cased, role: target}
  train: null
  test: null
  curve: null
  english_datasets: null
  training: {updates: null, epochs: 3.0, learning_rate: 2.0e-05, warmup: 0.0, schedule: linear,
    beta2: 0.999, weight_decay: 0.0, clip_norm: 1.0, accumulate: 1, evaluations: 30,
    precision: auto, batch_size: 8, max_length: 128}
  translation: {translator: amazon, language_code: null, pairs: null, beam: 4, price: 15.0,
    max_cost: 0.0, concurrency: 4, min_chrf: 40.0, own: null}
  quality: {ratings: released, train_sets: 150, other_sets: 50, raters: 10, raters_per_set: 5}
  morphology:
    parsers: [zemberek, boun, google]
    keep_suffixes: [zemberek]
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
use:
  models:
  - source: google-bert/bert-base-multilingual-cased
    name: mBERT
    revision: 3f076fdb1ab68d5b2880cb87a0886f315b8146f8
    dtype: float32
    spacing: text
    layers: [0, 2, 4, 6, 8, 10, 12]
    subwords: mean
    method: masked-word
  - source: FacebookAI/xlm-roberta-base
    name: XLM-R
    revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
    dtype: float32
    spacing: text
    layers: [0, 2, 4, 6, 8, 10, 12]
    subwords: mean
    method: masked-word
  treebanks: null
  feature: Number
  values: [Sing, Plur]
  parts_of_speech: [NOUN]
  sentences: 600
  pairs: 160
  controls: 3
  heads: [en]
  pair_sets:
  - {name: TurBLiMP, file: null}
  sample: 50
  pretraining: null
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
