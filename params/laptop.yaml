# Both studies in a night on 2 cores, with small models that really learn.
# What is not set here comes from paper.yaml.
extends: paper

compute: {workers: 2}
corpus: {max_words: 25, train: 20000, dev: 500, test: 1000, merges: 12000}
scenarios: {targets: [1, 3, 5], repeats: [2, 3, 4, 5]}
controls: {other_budget: [5]}

transformer:
  model: {encoder_layers: 3, decoder_layers: 2, width: 128, heads: 4, feed_forward: 384}
  # Muon, the sampled softmax and these rates are what reached a given BLEU soonest on Multi30k (docs/performance.md).
  training:
    {updates: 2400, batch_tokens: 1000, accumulate: 1, learning_rate: 1e-2, muon_rate: 4e-3, warmup: 0.1,
     schedule: linear, output_sample: 1024, precision: fastest, evaluations: 8}

bridge:
  every_scenario: [10]
  model: {encoder_layers: 1, decoder_layers: 1, width: 192, bridge_hidden: 256, dropout: 0.1}
  training:
    {updates: 2000, batch_tokens: 1000, learning_rate: 5e-3, warmup: 0.05, beta2: 0.98, clip_norm: 1.0,
     output_sample: 1024, evaluations: 8}

probing:
  sizes: {train: 6000, dev: 1000, test: 2000}
  classifier: {hidden: [100], dropout: [0.0], weight_decay: [1e-5, 1e-3], scale: standard}

syntax:
  trees: [treebank, parser]
  sentences: 1000
  udpipe: {sentences: 4000, iterations: 3}

structural: {train: 4000, dev: 500, probe: {scale: standard}}
# Probing BERT before and after NLI would take another night.
your_model: {layers: [0, 4, 8, 12], across_papers: false}

nli:
  train: 4000
  test: 2000
  curve: 300
  english_datasets: 1
  training: {epochs: 1, evaluations: 4}
  translation:
    translator: Helsinki-NLP/opus-mt-tc-big-en-tr
    pairs: 300
    # Used with translator: own.
    own:
      corpus: {max_words: 25, train: null, dev: 500, test: 500, merges: 6000, seed: 0}
      model: {encoder_layers: 3, decoder_layers: 2, width: 128, heads: 4, feed_forward: 384, dropout: 0.1}
      training: {updates: 3000, batch_tokens: 1000, learning_rate: 4e-3, warmup: 0.15, evaluations: 8}
  morphology:
    seeds: [1, 2, 3]
    keep_suffixes: []
    subsets: [0.25]
    pretraining:
      sentences: 100000
      shards: 10
      vocabulary: 8000
      layers: 4
      width: 128
      heads: 4
      batch_size: 64
      training: {accumulate: 1, epochs: 1, learning_rate: 1e-3, evaluations: 8}
    training: {epochs: 3, batch_size: 16, learning_rate: 2e-4, warmup: 0.1, evaluations: 9}
