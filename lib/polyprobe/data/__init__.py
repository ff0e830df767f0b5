"""Readers for parallel text, treebanks, probing tasks and NLI pairs."""

from polyprobe._mistakes import explain_mistakes
from polyprobe.data._examples import examples
from polyprobe.data._nli import labelled, read_nli, write_nli
from polyprobe.data._parallel import read_parallel
from polyprobe.data._probing import complete_splits, read_probing_task
from polyprobe.data._sentence import Sentence
from polyprobe.data._treebank import read_treebank

__all__ = [
    "Sentence",
    "complete_splits",
    "examples",
    "labelled",
    "read_nli",
    "read_parallel",
    "read_probing_task",
    "read_treebank",
    "write_nli",
]
explain_mistakes(__name__)
