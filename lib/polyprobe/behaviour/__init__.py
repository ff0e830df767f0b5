"""What a model uses: score it on minimal pairs, edit it, and see what changes.

A probe shows that a label can be read from a layer. To learn whether the model uses that label, change it there, and
watch the model choose between a good sentence and a bad one.

| Question | Functions | Start at |
|---|---|---|
| Does the model prefer the good sentence? | `log_probability`, `minimal_pairs`, `accuracy` | `scores`, `_queries` |
| How is a feature or a head taken out? | `erase`, `flip`, `silence` | `fitting` |
| What changes then? | `effect`, `use`, `head_effects` | `effects` |
"""

from polyprobe.behaviour.effects import effect, head_effects, use
from polyprobe.behaviour.fitting import erase, flip, silence
from polyprobe.behaviour.scores import accuracy, log_probability, minimal_pairs
from polyprobe.encoders.edits import Edit, load_edit

__all__ = [
    "Edit",
    "accuracy",
    "effect",
    "erase",
    "flip",
    "head_effects",
    "load_edit",
    "log_probability",
    "minimal_pairs",
    "silence",
    "use",
]
