# The papers' scale: 21 scenarios x 5 models. It needs GPUs.
# Every setting is marked `paper` (the paper states it) or `ours` (the paper is silent; the reason follows).
data: official                # paper
seeds: [1]                    # ours: neither paper reports repeats
notebooks: []                 # paper: both papers in full
experiments: []               # ours: no experiment of your own
arms: null                    # paper: it has no models with one target and more updates

compute:
  device: auto                # ours
  workers: 1                  # ours
  notebooks_at_once: 1        # ours
  executor: local             # ours
  slurm:                      # ours: used with executor: slurm
    partition: null           # ours
    cpu_partition: null       # ours
    account: null             # ours
    gpus: 1                   # ours
    cpus: 4                   # ours
    memory_gb: 32             # ours
    minutes: 1440             # ours
    parallel: 64              # ours
    timeouts: 20              # ours
    setup: []                 # ours
    options: {}               # ours

corpus:
  max_words: null             # ours: no length filter is mentioned
  train: null                 # paper: all that is not held out (389,306 there)
  dev: 1000                   # paper: §3
  test: 1000                  # paper: §3
  merges: 100000              # paper: §3
  seed: 0                     # ours

scenarios:
  languages: [cs, de, el, fi, it]  # paper: Table 1
  targets: null               # paper: 1 to 5
  rotations: null             # paper: all five
  repeats: []                 # paper: one model has all five targets

transformer:
  encode_once: false          # ours: it is faster, but changes what a batch holds
  trainer: polyprobe          # ours: the paper used OpenNMT-py, which is `opennmt`
  model:
    encoder_layers: 6         # paper: footnote 4
    decoder_layers: 6         # paper: footnote 4
    width: 512                # ours: as in Mareček and Rosa 2019
    heads: 16                 # paper: footnote 4
    feed_forward: 4096        # paper: footnote 4
    dropout: 0.1              # ours
  training:
    updates: 100000           # ours: equal for all scenarios, so more targets never means more updates
    epochs: null              # ours
    batch_tokens: 4096        # ours; normalising by tokens is in footnote 4
    accumulate: 2             # ours
    learning_rate: 7e-4       # ours
    warmup: 0.08              # ours
    schedule: inverse_sqrt    # ours
    beta2: 0.98               # ours
    weight_decay: 0.0         # ours
    clip_norm: 1.0            # ours
    label_smoothing: 0.1      # ours
    muon_rate: null           # ours: Adam for all weights
    output_sample: null       # ours: the softmax is over the whole vocabulary
    evaluations: 50           # ours
    precision: auto           # ours

bridge:
  heads: [10, 20, 40, 80]     # paper: §3.2
  every_scenario: null        # paper: all four sizes
  seeds: null                 # ours
  model:
    encoder_layers: 2         # paper: footnote 3
    decoder_layers: 2         # paper: footnote 3
    width: 512                # paper: footnote 3 (256 per direction in the authors' code)
    bridge_hidden: 2048       # ours: the default of the authors' code
    dropout: 0.3              # ours
    penalty: norm             # ours: as in the authors' code; the paper mentions none
    penalty_weight: 1.0       # ours: as in the authors' code
  training:
    updates: 100000           # ours: as in the example recipe of the authors' code
    epochs: null              # ours
    batch_tokens: 8192        # ours: near that recipe's 256 sentences
    accumulate: 1             # ours
    learning_rate: 2e-4       # ours: as in that recipe
    warmup: 0.01              # ours
    schedule: linear          # ours
    beta2: 0.999              # ours
    weight_decay: 0.0         # ours
    clip_norm: 5.0            # ours
    label_smoothing: 0.1      # ours
    muon_rate: null           # ours: Adam for all weights
    output_sample: null       # ours: the softmax is over the whole vocabulary
    evaluations: 50           # ours
    precision: auto           # ours

decoding:
  beam: 5                     # ours
  length_penalty: 1.0         # ours

probing:
  tasks:                      # paper: §4.1
    - Length
    - WordContent
    - Depth
    - TopConstituents
    - BigramShift
    - Tense
    - SubjectNumber
    - ObjectNumber
    - SemanticOddManOut
    - CoordinationInversion
  sizes:
    train: null               # paper: all of SentEval's files
    dev: null                 # paper
    test: null                # paper
    min_train: 200            # ours
    min_test: 200             # ours
    folds: 5                  # ours: for a small task that is built from trees
    always_fold: false        # paper: SentEval's tasks have fixed splits
  transformer_pooling: mean   # ours
  senteval: null              # ours: the paper used SentEval; give a copy's path to use it
  bridge_pooling: mean        # ours: the probe's input then has one size for every bridge
  mean: balanced              # ours: the paper takes no mean over tasks
  classifier:
    hidden: [50, 100, 200]    # ours: the paper says grid search; this is SentEval's documented grid
    dropout: [0.0, 0.1, 0.2]  # ours: the same
    weight_decay: [1e-5, 1e-4, 1e-3, 1e-2]  # ours: as in SentEval's code
    batch_size: 64            # ours: the same
    epochs_per_check: 4       # ours: the same
    tenacity: 5               # ours: the same
    max_epochs: 200           # ours: the same
    scale: none               # paper: SentEval takes the vectors as they are
    precision: float32        # ours

syntax:
  trees: [parser, treebank]   # ours: the paper has the parsed test set only
  sentences: null             # paper: the whole test set
  phrase_reading: runs        # ours: the prose of §4.2, not Eq. 2 as printed
  dependency_reading: sharpened  # ours: the notation of Eq. 5
  threshold: 0.1              # paper: §4.3
  whole_sentence: false       # ours: it is in every tree; Eq. 3 as printed counts it
  baselines: words            # ours: the paper has none
  phrase_parser: stanza       # ours: the paper used the Stanford Parser
  udpipe:
    sentences: null           # ours: the paper does not name its model
    iterations: 10            # ours

structural:
  layers: null                # ours
  train: null                 # ours
  dev: null                   # ours
  test: null                  # ours
  probe:
    rank: 128                 # ours
    batch_size: 20            # ours: as in Hewitt and Manning's code
    max_epochs: 40            # ours: the same
    learning_rate: 1e-3       # ours: the same
    punctuation: upos         # ours
    scale: none               # paper: Hewitt and Manning take the states as they are
    precision: float32        # ours

your_model:                   # ours: notebook 14
  source: google-bert/bert-base-cased  # ours
  revision: null              # ours
  others: []                  # ours
  layers: null                # ours
  pooling: mean               # ours
  subwords: mean              # ours
  language: null              # ours
  subword_model: null         # ours
  spacing: text               # ours
  dtype: float32              # ours
  precision: float32          # ours
  scale: standard             # ours: only the papers' own translators are probed unscaled
  across_papers: true         # ours
  controls: true              # ours

across_languages:             # ours: notebook 15, which needs a catalog with treebanks
  models:                     # ours
    - {name: mBERT, source: google-bert/bert-base-multilingual-cased}
    - {name: XLM-R, source: FacebookAI/xlm-roberta-base}
  treebanks: null             # ours
  tasks: [upos, Case, Number, trees]  # ours
  layers: null                # ours
  subwords: mean              # ours
  sentences: null             # ours
  lemmas_apart: false         # ours
  fits: 3                     # ours
  controls: true              # ours
  classifier:
    hidden: [0]               # ours: a linear probe
    dropout: [0.0]            # ours
    weight_decay: [1e-3]      # ours
    batch_size: 64            # ours: as in SentEval; only for a hidden layer
    epochs_per_check: 4       # ours: the same
    tenacity: 5               # ours: the same
    max_epochs: 200           # ours
    scale: standard           # ours
    precision: float32        # ours
  tree_probe:
    rank: 128                 # ours
    batch_size: 20            # ours
    max_epochs: 40            # ours
    learning_rate: 1e-3       # ours
    punctuation: upos         # ours
    scale: standard           # ours
    precision: float32        # ours

use:                          # ours: notebook 16, which needs a catalog with treebanks
  models:                     # ours
    - {name: mBERT, source: google-bert/bert-base-multilingual-cased, method: masked-word}
    - {name: XLM-R, source: FacebookAI/xlm-roberta-base, method: masked-word}
  treebanks: null             # ours
  feature: Number             # ours
  values: [Sing, Plur]        # ours
  parts_of_speech: [NOUN]     # ours
  sentences: 600              # ours
  pairs: 150                  # ours
  controls: 3                 # ours
  heads: []                   # ours
  pair_sets: []               # ours
  sample: null                # ours
  pretraining: null           # ours

controls:                     # ours: the papers have none
  untrained: [1, 2, 3]        # ours
  other_budget: []            # ours: [5] adds a model of each shape, with five times the updates
  description_length: false   # ours
  shuffles: 20                # ours
  bound: 1.0                  # ours
  min_bleu: 10.0              # ours
  verdicts: true              # ours

nli:
  models:                     # paper: Budur §4.1
    - {name: BERT-En, source: google-bert/bert-base-cased, role: english}
    - {name: BERT-Multi, source: google-bert/bert-base-multilingual-cased, role: multilingual}
    - {name: BERTurk, source: dbmdz/bert-base-turkish-cased, role: target}
  train: null                 # paper
  test: null                  # paper
  curve: null                 # paper
  english_datasets: null      # paper: Table 8
  transfer: null              # ours: zero-shot against translate-train, as in turkish.yaml
  training:
    updates: null             # paper
    epochs: 3                 # paper
    batch_size: 8             # paper
    accumulate: 1             # paper
    max_length: 128           # paper
    learning_rate: 2e-5       # paper
    warmup: 0.0               # ours
    evaluations: 30           # ours
    schedule: linear          # ours
    beta2: 0.999              # ours
    weight_decay: 0.0         # ours
    clip_norm: 1.0            # ours
    precision: auto           # ours
  translation:
    translator: amazon        # paper: §3.2
    revision: null            # ours
    language_code: null       # ours
    pairs: null               # paper
    beam: 4                   # ours; Amazon has none
    price: 15.0               # ours: US dollars per million characters; check Amazon's present price
    max_cost: 0.0             # ours: nothing is spent until you raise this
    concurrency: 4            # ours: the paper made one call at a time
    min_chrf: 40.0            # ours
    own: null                 # ours
  quality:
    ratings: released         # paper: its experts' ratings came out with NLI-TR 1.1
    train_sets: 150           # ours: inferred from Table 3; the paper states 500 sets in all
    other_sets: 50            # ours: the same
    raters: 10                # paper: §3.3
    raters_per_set: 5         # paper: §3.3
  morphology:
    parsers: [zemberek, boun, google]  # paper: §4.2
    keep_suffixes: [zemberek] # ours: a control
    seeds: null               # ours
    subsets: [0.02, 0.1]      # ours: a control
    boun_url: null            # ours
    datasets: null            # paper
    lemma_sentences: null     # ours
    pretraining:
      sentences: 30000000     # paper
      shards: 30              # paper
      vocabulary: 32000       # ours: the paper gives no size for the model or its vocabulary
      layers: 12              # ours: BERT-base
      width: 768              # ours: the same
      heads: 12               # ours: the same
      dropout: 0.1            # ours: the same
      batch_size: 32          # ours: with accumulate, the paper's 128
      training:
        updates: null         # ours
        epochs: 1             # ours: the paper says one day on a V100
        accumulate: 4         # ours: with batch_size, the paper's 128
        learning_rate: 1e-4   # ours
        warmup: 0.04          # ours
        evaluations: 50       # ours
        schedule: linear      # ours
        beta2: 0.999          # ours
        weight_decay: 0.01    # ours
        clip_norm: 1.0        # ours
        precision: auto       # ours
    training:
      updates: null           # paper
      epochs: 1               # paper
      batch_size: 8           # paper
      accumulate: 1           # paper
      max_length: 128         # paper
      learning_rate: 2e-5     # paper
      warmup: 0.0             # ours
      evaluations: 68         # paper: about every 1,000 steps on SNLI-TR
      schedule: linear        # ours
      beta2: 0.999            # ours
      weight_decay: 0.0       # ours
      clip_norm: 1.0          # ours
      precision: auto         # ours
