# The first paper's question on image captions, with translators that work. reports/captions/plan.md is the plan.
# What is not set here comes from paper.yaml.
extends: paper
data: captions
notebooks: [1, 2, 3, 4, 5, 6, 7, 8]

# Each arm has nine models: three languages with three seeds, or all languages with nine. See also bridge.seeds.
seeds: [1, 2, 3]
scenarios: {languages: [de, fr, cs], targets: [1, 3], repeats: [4, 5, 6, 7, 8, 9]}

arms:
  primary: [Length, Depth, BigramShift, ObjectNumber]
  sentence_groups: 20
  gate_language: de
  transformer_bleu: 32
  bridge_bleu: 30
  mixed_seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9]  # a later addition to the plan
  added_models: ["bridge-10 ?? seed [45]*"]  # the one-target bridges beyond the plan's nine
controls: {untrained: [1, 2, 3], bound: 1.0, min_bleu: 20}

compute: {workers: 2}
corpus: {train: 29000, dev: 1014, test: 1000, merges: 8000}  # all of Multi30k

transformer:
  model: {encoder_layers: 3, decoder_layers: 1, width: 128, heads: 4, feed_forward: 256, dropout: 0.1}
  training:
    updates: null
    epochs: 6
    batch_tokens: 1000
    accumulate: 1
    learning_rate: 2e-3  # At 1e-2, the embeddings grow until they hide the positions from the structural probe.
    muon_rate: 4e-3
    warmup: 0.1
    schedule: linear
    output_sample: 1024
    evaluations: 6
    precision: fastest

bridge:
  heads: [10]
  seeds: [1, 2, 3, 4, 5]  # 15 models in arms A and C, whose bridges differ twice as much as arm B's
  model: {encoder_layers: 1, decoder_layers: 1, width: 128, bridge_hidden: 256, dropout: 0.1}
  training:
    updates: null
    epochs: 6
    batch_tokens: 1000
    learning_rate: 5e-3
    warmup: 0.05
    beta2: 0.98
    clip_norm: 1.0
    output_sample: 1024
    evaluations: 6

probing:
  sizes: {train: 3000, folds: 5, always_fold: true}
  classifier: {hidden: [100], dropout: [0.0], weight_decay: [1e-5, 1e-3], scale: standard}

syntax:
  trees: [treebank]
  sentences: 1000
  phrase_parser: null
  udpipe: {sentences: 4000, iterations: 3}

structural: {train: 4000, dev: 500, test: 1000, probe: {scale: standard}}
