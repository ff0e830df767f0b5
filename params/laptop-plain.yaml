# laptop.yaml with translators that are trained by AdamW alone, on the whole vocabulary. OpenNMT-py can train these.
extends: laptop

transformer:
  training: {learning_rate: 4e-3, muon_rate: null, warmup: 0.15, output_sample: null, precision: auto}
bridge: {training: {output_sample: null}}
