"""A few sentences with trees, for looking at a model without a treebank."""

from pathlib import Path

import yaml

from polyprobe.data._treebank import Sentence
from polyprobe.data._trees import parse_tree, spans


def examples() -> list[Sentence]:
    """Twelve English sentences of our own. Their trees are model-labelled: illustrations, not a test set."""
    sentences = []
    for entry in yaml.safe_load(Path(__file__).with_name("examples.yaml").read_text("utf-8")):
        tree = parse_tree(entry["tree"])
        sentences.append(Sentence(tree.leaves(), [tag for _, tag in tree.pos()], entry["heads"], spans(tree)))
    return sentences
