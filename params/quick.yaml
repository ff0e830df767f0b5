# Every notebook in minutes on 2 cores, with no network. The models are too small for their scores to mean much.
# What is not set here comes from paper.yaml.
extends: paper
data: builtin

compute: {workers: 2, notebooks_at_once: 2}
corpus: {max_words: 12, train: 3000, dev: 100, test: 100, merges: 1500}
scenarios: {targets: [1, 3, 5], rotations: [de]}

transformer:
  model: {encoder_layers: 2, decoder_layers: 1, width: 64, heads: 4, feed_forward: 128, dropout: 0.0}
  training:
    {updates: 1100, batch_tokens: 300, accumulate: 1, learning_rate: 4e-3, warmup: 0.15, schedule: linear, evaluations: 5}

bridge:
  every_scenario: [10]
  model: {encoder_layers: 1, decoder_layers: 1, width: 48, bridge_hidden: 48, dropout: 0.0}
  training:
    {updates: 350, batch_tokens: 250, learning_rate: 2e-2, warmup: 0.05, beta2: 0.98, clip_norm: 1.0, evaluations: 5}

decoding: {beam: 2}

probing:
  sizes: {train: 600, dev: 150, test: 200}
  classifier: {hidden: [50], dropout: [0.0], weight_decay: [1e-5, 1e-3], max_epochs: 60, scale: standard}

syntax:
  trees: [treebank, parser]
  sentences: 200
  phrase_parser: null
  udpipe: {sentences: 200, iterations: 1}

structural:
  train: 600
  dev: 100
  test: 200
  probe: {rank: 32, max_epochs: 10, learning_rate: 5e-3, scale: standard}

your_model: {source: "tiny:english"}
across_languages:
  models: [{name: tiny-En, source: "tiny:english"}, {name: tiny-Multi, source: "tiny:multilingual"}]
  treebanks: [{language: en}, {language: de}, {language: fi}, {language: tr}]
  tasks: [upos, Case, Number/NOUN, trees]
  tree_probe: {rank: 16, max_epochs: 8, learning_rate: 3e-2}
use:
  models: [{name: tiny-En, source: "tiny:english", method: masked-word}]
  treebanks: [{language: en}]
  heads: [en]
  pretraining:
    {sentences: 5000, shards: 1, vocabulary: 400, layers: 2, width: 48, heads: 4, dropout: 0.0, batch_size: 32,
     training: {updates: 2500, learning_rate: 5e-3, warmup: 0.1, evaluations: 1}}
controls: {untrained: [1], other_budget: [3]}

nli:
  models:
    - {name: tiny-En, source: "tiny:english", role: english}
    - {name: tiny-Multi, source: "tiny:multilingual", role: multilingual}
    - {name: tiny-Target, source: "tiny:target", role: target}
  train: 1200
  test: 200
  curve: 100
  english_datasets: 1
  training: &fine_tuning
    {epochs: 4, batch_size: 32, max_length: 64, learning_rate: 3e-3, warmup: 0.1, evaluations: 4}
  translation:
    translator: own
    pairs: 60
    beam: 2
    own:
      corpus: {max_words: 16, train: 4000, dev: 100, test: 100, merges: 1000, seed: 0}
      model: {encoder_layers: 2, decoder_layers: 1, width: 64, heads: 4, feed_forward: 128, dropout: 0.0}
      training: {updates: 700, batch_tokens: 300, learning_rate: 4e-3, warmup: 0.15, evaluations: 3}
  transfer:
    train: [{data: Rich, fold: train, language: en}, {data: Rich, fold: train, language: tr}]
    test: [{data: Stand-in, fold: test, language: tr}, {data: Stand-in, fold: test, language: en}]
  quality: {ratings: simulated, train_sets: 30, other_sets: 10}
  morphology:
    subsets: [0.25]
    datasets: 1
    lemma_sentences: 100
    pretraining:
      sentences: 1000
      shards: 4
      vocabulary: 1000
      layers: 2
      width: 32
      heads: 2
      dropout: 0.0
      batch_size: 16
      training: {updates: 100, epochs: null, accumulate: 2, learning_rate: 5e-3, warmup: 0.1, evaluations: 2}
    training: *fine_tuning
