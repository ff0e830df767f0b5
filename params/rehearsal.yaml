# laptop.yaml at a tenth of its size: every job of that night, to find faults first. Its scores mean little.
extends: laptop

corpus: {train: 2000, dev: 50, test: 100}
transformer: {training: {updates: 240}}
bridge: {training: {updates: 200}}
probing: {sizes: {train: 600, dev: 100, test: 200}}
syntax: {sentences: 100, udpipe: {sentences: 400}}
structural: {train: 400, dev: 50, test: 200}

nli:
  train: 400
  test: 200
  curve: 30
  translation: {pairs: 30, own: {training: {updates: 300}}}
  morphology: {lemma_sentences: 100, pretraining: {sentences: 10000}}
