"""A sample of a treebank, and the file in which any step stores sentences with their trees."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from polyprobe.data import Sentence, read_treebank
from polyprobe.experiments.study import Study
from polyprobe.formats import older
from polyprobe.runs.job import Job, Step, Workspace

SENTENCES_FILE = "sentences.parquet"
_STORED_FIELDS = ("words", "upos", "heads", "spans", "xpos", "lemmas", "text", "offsets")


def write_sentences(folder: Path, sentences: Sequence[Sentence]) -> None:
    rows = []
    for sentence in sentences:
        row = {name: getattr(sentence, name) for name in _STORED_FIELDS}
        if sentence.spans is not None:  # Parquet has lists, and no sets
            row["spans"] = sorted(sentence.spans)
        rows.append(row)
    pq.write_table(pa.Table.from_pylist(rows), folder / SENTENCES_FILE)


def read_sentences(folder: Path) -> list[Sentence]:
    sentences = []
    for row in map(older.sentence, pq.read_table(folder / SENTENCES_FILE).to_pylist()):
        if row["spans"] is not None:
            row["spans"] = frozenset(tuple(span) for span in row["spans"])
        if row["offsets"] is not None:
            row["offsets"] = [tuple(offset) for offset in row["offsets"]]
        sentences.append(Sentence(**row))
    return sentences


def _sample(workspace: Workspace, conllu: list[Path], trees: list[Path] | None, size: int | None, seed: int) -> None:
    """Draw `size` sentences at random, and keep them in the treebank's order."""
    sentences = []
    for conllu_file, tree_file in zip_longest(conllu, trees or []):
        sentences += read_treebank(conllu_file, tree_file)
    drawn = np.random.default_rng(seed).permutation(len(sentences))[:size]
    write_sentences(workspace.folder, [sentences[index] for index in np.sort(drawn)])


def sentence_count(folder: Path) -> dict[str, int]:
    return {"sentences": pq.read_metadata(folder / SENTENCES_FILE).num_rows}


TREEBANK = Step("treebank", version=3, run=_sample, sizes=sentence_count)


def sample_job(study: Study, label: str, conllu: list[Path], size: int | None, trees: list[Path] | None = None) -> Job:
    """A size of None takes every sentence."""
    return TREEBANK.job(label, conllu=conllu, trees=trees, size=size, seed=study.profile.corpus.seed)


def dependency_job(study: Study, split: str, size: int | None) -> Job:
    """A sample of one split of the catalog's dependency treebank."""
    treebank = study.dataset("dependency_treebank")
    files = study.files.matching([getattr(treebank, split)])
    return sample_job(study, f"{treebank.name} {split}", files, size)
