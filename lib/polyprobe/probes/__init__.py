"""The measuring methods of Mareček et al. 2020, §4, and word probes. Each takes any encoder, and none needs a study.

A probe is a small model that is trained to read a linguistic property off the vectors of an encoder, which stays fixed.

Every probe goes one way. A `task` checks the examples and divides them into rounds, `states` gives their vectors, and
`probe` fits, answers and scores. Only the fitted model differs: that of `label_probe` or of `fitted_trees`.

| Section | Question | Functions | Start at |
|---|---|---|---|
| §4.1 | What do sentence vectors hold? | `sentence`, `sentence_probe` | `sentence_probing` |
| | What would a probe score anyway? | `controls`, `description_length` | `sentence_controls`, `online_code` |
| §4.2 | Which phrases does a head propose? | `sharpen`, `attention_phrases` | `_head_phrases` |
| | Does self-attention follow syntax? | `attention`, `attention_scores` | `self_attention` |
| | What do rules without syntax score? | `attention_baselines` | `baselines` |
| §4.3 | Do a bridge's heads cover phrases? | `bridge_phrases` | `bridge` |
| §4.4 | Do word states encode the tree? | `structural`, `tree_probe` | `structural_probe` |
| | What do word states hold? | `words`, `word_probe` | `word_probing` |
| | Do translations get like vectors? | `similarity` | `parallel_states` |
| | Is a difference real? | `compare` | `intervals` |
"""

from polyprobe.probes._head_phrases import attention_phrases, sharpen
from polyprobe.probes._loading import load
from polyprobe.probes.baselines import attention_baselines
from polyprobe.probes.bridge import bridge_phrases
from polyprobe.probes.intervals import compare
from polyprobe.probes.online_code import description_length
from polyprobe.probes.parallel_states import similarity
from polyprobe.probes.self_attention import attention, attention_scores
from polyprobe.probes.sentence_controls import controls
from polyprobe.probes.sentence_probing import sentence, sentence_probe
from polyprobe.probes.states import States
from polyprobe.probes.structural_probe import structural, tree_probe
from polyprobe.probes.tree_metrics import directed_tree
from polyprobe.probes.word_probing import word_probe, words

__all__ = [
    "States",
    "attention",
    "attention_baselines",
    "attention_phrases",
    "attention_scores",
    "bridge_phrases",
    "compare",
    "controls",
    "description_length",
    "directed_tree",
    "load",
    "sentence",
    "sentence_probe",
    "sharpen",
    "similarity",
    "structural",
    "tree_probe",
    "word_probe",
    "words",
]
