# laptop.yaml with the first study cut to about three hours on 2 slow cores: the same scenarios, but smaller models,
# trained less.
extends: laptop-plain

corpus: {dev: 200, test: 300, merges: 5000}

transformer:
  model: {decoder_layers: 1, feed_forward: 256, dropout: 0.0}
  training:
    {updates: 1200, batch_tokens: 600, learning_rate: 1e-2, muon_rate: 3e-3, warmup: 0.1, evaluations: 5}

bridge:
  model: {width: 128, bridge_hidden: 128, dropout: 0.0}
  training: {updates: 1100, batch_tokens: 800, learning_rate: 7e-3, evaluations: 5}

probing:
  sizes: {train: 1500, dev: 300, test: 700}
  classifier: {weight_decay: [1e-4]}

syntax: {sentences: 300, udpipe: {sentences: 2000}}
structural: {train: 1000, dev: 150, test: 700}
