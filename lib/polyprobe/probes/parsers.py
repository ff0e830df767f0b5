"""Trees for sentences that have none: UDPipe gives dependencies, as in the paper, and Stanza gives phrases.

Both parsers take words that are already split, and return trees over exactly those words.
"""

import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ufal import udpipe

from polyprobe.data.phrase_trees import Span, spans
from polyprobe.data.sentence import Sentence
from polyprobe.data.treebank import as_conllu, parse_conllu
from polyprobe.errors import InputError, NotAvailable, file_error
from polyprobe.formats.files import write_text
from polyprobe.text.moses import treebank_style
from polyprobe.text.written import as_written

_TRAINER_SCRIPT = Path(__file__).with_name("_udpipe_trainer.py")


def train_udpipe(sentences: Sequence[Sentence], iterations: int, model: Path) -> None:
    """Train a tagger and an unlabelled parser on `sentences`, and save them in the file `model`.

    Training runs in a process of its own, because UDPipe logs from C++ and cannot be silenced from Python.
    """
    treebank = model.with_suffix(".conllu")
    write_text(treebank, "".join(map(as_conllu, sentences)))
    # -P keeps the script's folder off the import path, so that our modules cannot shadow those that it imports.
    process = subprocess.run(
        [sys.executable, "-P", _TRAINER_SCRIPT, treebank, model, str(iterations)], capture_output=True, text=True
    )
    treebank.unlink()
    if process.returncode != 0:
        log = process.stderr.strip().splitlines()
        cause = log[-1] if log else f"exit code {process.returncode}"
        raise InputError(
            f"UDPipe could not be trained ({cause}). Check the treebank, or give the catalog a udpipe_model."
        )


def parse_dependencies(model: Path, sentences: Sequence[Sequence[str]]) -> list[Sentence]:
    """Tag and parse each list of words with the UDPipe model in the file `model`."""
    parser = udpipe.Model.load(str(model))
    if parser is None:
        raise file_error(
            model, None, "not a UDPipe 1 model", "Give a .udpipe file, or remove udpipe_model to train one."
        )
    # The input format "horizontal" has a sentence on each line, with spaces between its words.
    pipeline = udpipe.Pipeline(parser, "horizontal", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.DEFAULT, "conllu")
    lines = [" ".join(treebank_style(words)) + "\n" for words in sentences]
    error = udpipe.ProcessingError()
    conllu = pipeline.process("".join(lines), error)
    if error.occurred():
        raise file_error(model, None, f"UDPipe failed ({error.message})", "Give a model with a tagger and a parser.")
    trees = parse_conllu(enumerate(conllu.split("\n"), start=1), "UDPipe's output")
    # UDPipe saw the words in a treebank's spelling. Put back the words and the text that the caller gave.
    return [
        replace(tree, words=list(words), text=words.text, offsets=words.offsets)
        for tree, words in zip(trees, map(as_written, sentences), strict=True)
    ]


def parse_phrases(sentences: Sequence[Sequence[str]]) -> list[frozenset[Span]]:
    """Each sentence's phrases by Stanza's English constituency parser, which needs the network only on first use."""
    try:
        import stanza
    except ImportError:
        raise NotAvailable('Stanza is not installed; in the checkout, run pip install ".[stanza]"') from None
    try:
        parser = stanza.Pipeline(
            "en",
            processors="tokenize,pos,constituency",
            tokenize_pretokenized=True,
            download_method="reuse_resources",  # by default, it fetches its list of models at every start
            verbose=False,
        )
    except OSError as error:
        remedy = "run polyprobe fetch where there is a network"
        raise NotAvailable(f"Stanza's English model could not be loaded ({type(error).__name__}); {remedy}") from None
    document = parser([treebank_style(words) for words in sentences])
    trees = [sentence.constituency for sentence in document.sentences]
    return [_stanza_spans(tree, len(words)) for tree, words in zip(trees, sentences, strict=True)]


def _stanza_spans(tree: Any, word_count: int) -> frozenset[Span]:
    """The (first, last) of each node of a Stanza tree that covers two or more words."""
    from nltk import Tree

    def convert(node: Any) -> Tree:
        return Tree("", [convert(child) for child in node.children] or ["a word"])

    bare_tree = convert(tree)
    if len(bare_tree.leaves()) != word_count:
        raise InputError(f"Stanza changed the words of a sentence: {tree}. Remove it from the test set.")
    return spans(bare_tree)
