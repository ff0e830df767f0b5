"""Casing, Moses tokenising, truecasing, subwords and Turkish morphology.

A translator's text goes through `moses` or `reversible` (words), `casing` (truecasing) and `subwords` (BPE), which
`preprocessor` chains together. `written` ties words to the text that they came from, for models with a tokenizer of
their own. `words` says what a letter, a digit and a word are in any script, and `morphology` stems Turkish.
"""

from polyprobe.text.casing import lower
from polyprobe.text.morphology.stemmer import stemmer

__all__ = ["lower", "stemmer"]
