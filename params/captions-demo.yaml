# A first run on real text: one translator of each kind from English into German, probed beside its controls.
# With one model of each kind, it gives no verdicts.
extends: captions

seeds: [1]
scenarios: {languages: [de], targets: [1], repeats: []}
bridge: {seeds: null}
arms: null
controls: {untrained: [1], shuffles: 5, verdicts: false}
syntax: {udpipe: {sentences: 2000, iterations: 2}}
