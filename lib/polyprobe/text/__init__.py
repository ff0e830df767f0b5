"""Casing, Moses tokenising, truecasing, subwords and Turkish morphology."""

from polyprobe._mistakes import explain_mistakes
from polyprobe.text._casing import lower
from polyprobe.text._morphology.stemmer import stemmer

__all__ = ["lower", "stemmer"]
explain_mistakes(__name__)
