"""Keep the translators' own sentences out of the trees that they are probed on.

SNLI's premises and Multi30k are both captions from Flickr30k, so they share sentences. An encoder may represent a
sentence that it was trained on better than a new one.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from polyprobe.data.phrase_trees import read_sourced_trees
from polyprobe.experiments.study import Study
from polyprobe.runs.job import Job
from polyprobe.studies.steps.corpus import CORPUS_FILE, main_corpus_job
from polyprobe.text.languages import SOURCE
from polyprobe.text.words import fingerprint

if TYPE_CHECKING:
    from nltk import Tree


def unseen_inputs(study: Study, unseen: bool) -> dict[str, Job]:
    """The further input of a job that calls `read_unseen_trees`, if its data set is marked `unseen`."""
    return {"seen": main_corpus_job(study)} if unseen else {}


def read_unseen_trees(files: list[Path], seen: Path | None) -> Iterator[tuple[Tree, str | None]]:
    """Yield each tree with its source, unless the corpus in the folder `seen` has its sentence in any split.

    Case, spacing and punctuation are ignored.
    """
    seen_fingerprints = set()
    if seen is not None:
        english = pd.read_parquet(seen / CORPUS_FILE, columns=[SOURCE])[SOURCE]
        seen_fingerprints = set(english.map(fingerprint))
    for file in files:
        for tree, source in read_sourced_trees(file):
            if seen is None or fingerprint(" ".join(tree.leaves())) not in seen_fingerprints:
                yield tree, source
