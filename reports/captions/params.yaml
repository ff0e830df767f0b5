# The settings of this report, in full. To repeat the run: polyprobe run --profile params.yaml
name: captions
data: captions
seeds: [1, 2, 3]
notebooks: [1, 2, 3, 4, 5, 6, 7, 8]
compute: {workers: 2}
corpus: {max_words: null, train: 29000, dev: 1014, test: 1000, merges: 8000, seed: 0}
scenarios:
  languages: [de, fr, cs]
  targets: [1, 3]
  rotations: null
  repeats: [4, 5, 6, 7, 8, 9]
transformer:
  model: {encoder_layers: 3, decoder_layers: 1, width: 128, heads: 4, feed_forward: 256,
    dropout: 0.1}
  training: {updates: null, epochs: 6.0, learning_rate: 0.002, warmup: 0.1, schedule: linear,
    beta2: 0.98, weight_decay: 0.0, clip_norm: 1.0, accumulate: 1, evaluations: 6,
    precision: fastest, batch_tokens: 1000, label_smoothing: 0.1, muon_rate: 0.004,
    output_sample: 1024}
  trainer: polyprobe
  encode_once: false
bridge:
  heads: [10]
  every_scenario: null
  seeds: [1, 2, 3, 4, 5]
  model: {encoder_layers: 1, decoder_layers: 1, width: 128, bridge_hidden: 256, dropout: 0.1,
    penalty: norm, penalty_weight: 1.0}
  training: {updates: null, epochs: 6.0, learning_rate: 0.005, warmup: 0.05, schedule: linear,
    beta2: 0.98, weight_decay: 0.0, clip_norm: 1.0, accumulate: 1, evaluations: 6,
    precision: auto, batch_tokens: 1000, label_smoothing: 0.1, output_sample: 1024}
decoding: {beam: 5, length_penalty: 1.0}
probing:
  tasks: [Length, WordContent, Depth, TopConstituents, BigramShift, Tense, SubjectNumber,
    ObjectNumber, SemanticOddManOut, CoordinationInversion]
  sizes: {train: 3000, dev: null, test: null, min_train: 200, min_test: 200, folds: 5,
    always_fold: true}
  transformer_pooling: mean
  bridge_pooling: mean
  classifier:
    hidden: [100]
    dropout: [0.0]
    weight_decay: [1.0e-05, 0.001]
    batch_size: 64
    epochs_per_check: 4
    tenacity: 5
    max_epochs: 200
    scale: standard
  senteval: null
  mean: balanced
syntax:
  trees: [treebank]
  sentences: 1000
  phrase_reading: runs
  dependency_reading: sharpened
  threshold: 0.1
  phrase_parser: null
  udpipe: {sentences: 4000, iterations: 3}
  whole_sentence: false
  baselines: words
structural:
  layers: null
  train: 4000
  dev: 500
  test: 1000
  probe: {rank: 128, batch_size: 20, max_epochs: 40, learning_rate: 0.001, punctuation: upos,
    scale: standard}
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
  min_bleu: 20.0
arms:
  primary: [Length, Depth, BigramShift, ObjectNumber]
  sentence_groups: 20
  gate_language: de
  transformer_bleu: 32.0
  bridge_bleu: 30.0
  added_models: ['bridge-10 ?? seed [45]*']
  mixed_seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9]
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
