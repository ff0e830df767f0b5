"""The measuring methods of Mareček et al. 2020, §4."""

from polyprobe._mistakes import explain_mistakes
from polyprobe.probes._attention import attention, attention_phrases, attention_scores, sharpen
from polyprobe.probes._baselines import attention_baselines
from polyprobe.probes._bridge import bridge_phrases
from polyprobe.probes._controls import controls, description_length
from polyprobe.probes._sentence import sentence
from polyprobe.probes._structural import structural, tree_probe
from polyprobe.probes._tree_metrics import directed_tree

__all__ = [
    "attention",
    "attention_baselines",
    "attention_phrases",
    "attention_scores",
    "bridge_phrases",
    "controls",
    "description_length",
    "directed_tree",
    "sentence",
    "sharpen",
    "structural",
    "tree_probe",
]
explain_mistakes(__name__)
