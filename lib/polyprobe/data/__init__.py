"""Readers for parallel text, treebanks, probing tasks, minimal pairs and NLI pairs, and tasks on a treebank's words.

| Data | Read it with | You get |
|---|---|---|
| Sentences and their translations | `read_parallel` | A DataFrame with a column for each language |
| Sentences with their trees | `read_treebank`, or `examples` for a few of ours | A list of `Sentence` |
| Sentences with a class each | `read_probing_task`, then `complete_splits` | A DataFrame: split, label, sentence |
| Words with a class each | `word_task`, from a treebank | A DataFrame: split, label, sentence, index |
| Minimal pairs | `read_minimal_pairs`, or `agreement_pairs` from a treebank | A DataFrame: good, bad, paradigm |
| NLI pairs | `read_nli`, then `labelled` | A DataFrame: premise, hypothesis, label |

A reader tells a file's format from its content, not from its name, and also reads compressed files. Where it cannot be
sure what a file means, it raises an `InputError` that names the file, the line and the remedy.
"""

from polyprobe.data._nli_files import read_nli, write_nli
from polyprobe.data._parallel_reader import read_parallel
from polyprobe.data.agreement import agreement_pairs
from polyprobe.data.minimal_pairs import read_minimal_pairs
from polyprobe.data.nli_pairs import labelled
from polyprobe.data.probing_tasks import complete_splits, read_probing_task
from polyprobe.data.sentence import Sentence
from polyprobe.data.treebank import examples, read_treebank
from polyprobe.data.word_tasks import word_task

__all__ = [
    "Sentence",
    "agreement_pairs",
    "complete_splits",
    "examples",
    "labelled",
    "read_minimal_pairs",
    "read_nli",
    "read_parallel",
    "read_probing_task",
    "read_treebank",
    "word_task",
    "write_nli",
]
