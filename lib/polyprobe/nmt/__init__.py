"""The two translation architectures of Mareček et al. 2020, their training and their decoding.

A `Translator` holds a model with its text processing. The model is a `transformer` or an attention `bridge`. Both
are trained on the batches and the loss of `objective`, and both translate by the beam `search`. `train` makes one
from a table, by the steps in `learning`, which the first study's jobs take too.

A model has one source language, and may have several target languages. A language's *tag* is a special
token that opens every target sentence in that language, and so tells the decoder which language to write.
"""

from polyprobe.nmt.scoring import translation_scores
from polyprobe.nmt.training import train
from polyprobe.nmt.translator import Translator

__all__ = ["Translator", "train", "translation_scores"]
