"""A sample of the catalog's phrase treebank, whose sentences have both dependencies and phrases.

A treebank that has only phrase trees, such as SNLI's parses, gets its dependencies from the study's UDPipe parser. That
takes two steps. The first stores the parser's answers with no words, so that they can travel with a study's scores and
no other machine has to train the parser. The second puts them together with the words and the phrases.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from polyprobe.data import Sentence
from polyprobe.data.phrase_trees import spans
from polyprobe.errors import InputError
from polyprobe.experiments.study import Study
from polyprobe.probes.parsers import parse_dependencies
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.parsing import udpipe_file, udpipe_model
from polyprobe.studies.steps.treebanks import sample_job, sentence_count, write_sentences
from polyprobe.studies.steps.unseen import read_unseen_trees, unseen_inputs

if TYPE_CHECKING:
    from nltk import Tree

_DEPENDENCIES_FILE = "dependencies.parquet"


def _draw_trees(trees: list[Path], size: int | None, seed: int, seen: Path | None = None) -> list[Tree]:
    """Draw `size` trees at random. The sentences from one NLI premise say much the same, so at most one is drawn."""
    candidates = list(read_unseen_trees(trees, seen))
    tree_of_source: dict[str, Tree] = {}
    for index in np.random.default_rng(seed).permutation(len(candidates)):
        tree, source = candidates[index]
        tree_of_source.setdefault(source or " ".join(tree.leaves()), tree)
    return list(tree_of_source.values())[:size]


def _parse_sample(workspace: Workspace, model: Path, sample: dict[str, Any]) -> None:
    parsed = parse_dependencies(udpipe_file(model), [tree.leaves() for tree in _draw_trees(**sample)])
    rows = [{"upos": sentence.upos, "heads": sentence.heads} for sentence in parsed]
    pd.DataFrame(rows).to_parquet(workspace.folder / _DEPENDENCIES_FILE)


def _join_trees(workspace: Workspace, dependencies: Path, sample: dict[str, Any]) -> None:
    parses = pd.read_parquet(dependencies / _DEPENDENCIES_FILE)
    sentences = []
    for tree, upos, heads in zip(_draw_trees(**sample), parses.upos, parses.heads, strict=True):
        sentences.append(Sentence(tree.leaves(), upos.tolist(), heads.tolist(), spans(tree)))
    write_sentences(workspace.folder, sentences)


SAMPLE_DEPENDENCIES = Step("sample-dependencies", version=1, run=_parse_sample, scores=(_DEPENDENCIES_FILE,))
PARSED_TREEBANK = Step("parsed-treebank", version=1, run=_join_trees, sizes=sentence_count)


def phrase_job(study: Study) -> Job:
    """The job whose folder `read_sentences` reads."""
    treebank = study.dataset("phrase_treebank")
    size = study.profile.syntax.sentences
    trees = study.files.matching(treebank.trees)
    if not treebank.conllu:
        sample: dict[str, Any] = {"trees": trees, "size": size, "seed": study.profile.corpus.seed}
        sample |= unseen_inputs(study, treebank.unseen)
        dependencies = SAMPLE_DEPENDENCIES.job(treebank.name, model=udpipe_model(study), sample=sample)
        return PARSED_TREEBANK.job(treebank.name, dependencies=dependencies, sample=sample)

    conllu = study.files.matching(treebank.conllu)
    if len(conllu) != len(trees):
        raise InputError(f"phrase_treebank has {len(conllu)} CoNLL-U files but {len(trees)} tree files. Pair them up.")
    return sample_job(study, treebank.name, conllu, size, trees)
