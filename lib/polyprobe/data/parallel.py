"""Prepare a multi-parallel corpus, as in Mareček §3.

`intersect` joins bilingual corpora on their English side, so that every target language has the same sentences.
`split_rows` then holds out dev and test sentences that occur nowhere else. Both are written for corpora of millions of
lines, so they work on hashes and row numbers, and copy as little text as they can.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from polyprobe.data._parallel_reader import FileByLanguage, collapse_spaces, read_aligned_rows, read_sentences
from polyprobe.errors import InputError
from polyprobe.formats.lines import in_chunks
from polyprobe.text.languages import SOURCE
from polyprobe.text.words import fingerprint

_HASH_BYTES = 16  # so many that two different sentences never share a hash in practice
_NO_HASH = b""
_SENTENCES_PER_CHUNK = 50_000  # only so many are held as Python strings at once


class _EnglishIndex(NamedTuple):
    """The distinct English sentences of one corpus that have all their translations."""

    hashes: np.ndarray  # [sentence], sorted
    first_lines: np.ndarray  # [sentence]: the line, from 0, on which each of them first stands
    line_counts: dict[str, int]  # how many lines the corpus has, and how many of them are empty or repeated

    def lines_of(self, hashes: np.ndarray) -> np.ndarray:
        """The first line of each of these sentences, all of which must be in the index."""
        return self.first_lines[np.searchsorted(self.hashes, hashes)]


def intersect(corpora: Sequence[FileByLanguage]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join corpora on their English side, keeping the sentences that all of them have.

    A line that is empty in any language is dropped, and a repeated English line keeps its first translation. The
    files are read twice: the first pass holds only hashes, and the second only the sentences in the intersection.

    Returns:
        The joined corpus, with a column for each language and its rows in the order of the last input. Then a row for
        each input that says what became of its lines: corpus, lines, empty, repeated, not_in_all and kept.
    """
    indexes = [_index_english(corpus) for corpus in corpora]
    shared_hashes = indexes[0].hashes
    for index in indexes[1:]:
        shared_hashes = np.intersect1d(shared_hashes, index.hashes, assume_unique=True)
    shared_lines = [index.lines_of(shared_hashes) for index in indexes]  # for each corpus, [shared sentence]
    order = np.argsort(shared_lines[-1])

    columns = {SOURCE: _read_column(corpora[-1], SOURCE, shared_lines[-1][order])}
    tallies = []
    for corpus, index, lines in zip(corpora, indexes, shared_lines, strict=True):
        targets = [language for language in corpus if language != SOURCE]
        for language in targets:
            columns[language] = _read_column(corpus, language, lines[order])
        tallies.append(
            {
                "corpus": "-".join([SOURCE, *targets]),
                **index.line_counts,
                "not_in_all": len(index.hashes) - len(shared_hashes),
                "kept": len(shared_hashes),
            }
        )
    return pd.DataFrame(columns), pd.DataFrame(tallies)


def _index_english(corpus: FileByLanguage) -> _EnglishIndex:
    english_first = {SOURCE: corpus[SOURCE], **corpus}
    dropped = Counter[str]()
    rows = read_aligned_rows(english_first, dropped)
    hash_of_line = np.fromiter(map(_hash_english, rows), dtype=f"S{_HASH_BYTES}")
    complete_lines = np.flatnonzero(hash_of_line != _NO_HASH)
    hashes, first_occurrences = np.unique(hash_of_line[complete_lines], return_index=True)

    line_count = len(hash_of_line) + dropped.total()  # a table's title rows count as empty lines
    line_counts = {
        "lines": line_count,
        "empty": line_count - len(complete_lines),
        "repeated": len(complete_lines) - len(hashes),
    }
    return _EnglishIndex(hashes, complete_lines[first_occurrences], line_counts)


def _hash_english(row: tuple[str, ...]) -> bytes:
    """The hash of the row's first sentence, or `_NO_HASH` if the row is empty in any language."""
    if "" in row:
        return _NO_HASH
    return hashlib.blake2b(row[0].encode(), digest_size=_HASH_BYTES).digest()


def _read_column(corpus: FileByLanguage, language: str, lines: np.ndarray) -> pd.Series:
    """One language's sentences on these lines (counted from 0), in the order in which `lines` has them."""
    in_file_order = _read_into_arrow(corpus, language, lines)
    rank_of_line = np.argsort(np.argsort(lines))  # the smallest line number has rank 0, and was read first
    return pd.Series(in_file_order.take(rank_of_line), dtype="string[pyarrow]").astype(str)


def _read_into_arrow(corpus: FileByLanguage, language: str, lines: np.ndarray) -> pa.Array:
    """The sentences on these lines, in the file's order. In Arrow they take a third of the room of Python's strings."""
    is_wanted = np.zeros(lines.max(initial=-1) + 1, dtype=bool)
    is_wanted[lines] = True
    all_sentences = read_sentences(corpus, language, dropped=Counter())
    wanted_sentences = map(collapse_spaces, compress(all_sentences, is_wanted.tolist()))
    chunks = [pa.array(chunk, pa.large_string()) for chunk in in_chunks(wanted_sentences, _SENTENCES_PER_CHUNK)]
    return pa.chunked_array(chunks, pa.large_string()).combine_chunks()


def split_corpus(corpus: pd.DataFrame, dev: int, test: int, train: int | None, seed: int) -> pd.DataFrame:
    """The corpus as `split_rows` shuffles and splits it, with the column `split` in front."""
    rows, splits = split_rows(corpus, np.arange(len(corpus)), dev, test, train, seed)
    return pd.concat([pd.Series(splits, name="split"), corpus.iloc[rows].reset_index(drop=True)], axis=1)


def split_rows(
    corpus: pd.DataFrame, among: np.ndarray, dev: int, test: int, train: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Shuffle the row numbers `among`, and assign each to train, dev or test.

    A row is held out only if, in every language, no other of these rows has the same `fingerprint`. So no dev or test
    sentence is trained on. `dev` and `test` are the numbers of rows to hold out. `train` caps the training rows, and
    those beyond it are left out.

    Returns:
        The row numbers in their new order, and the name of the split of each.
    """
    rows = np.random.default_rng(seed).permutation(among)
    is_unique = _is_unique_in_every_language(corpus, rows)
    held_out = np.flatnonzero(is_unique)[: dev + test]  # places in `rows`
    if len(held_out) < dev + test or len(held_out) == len(rows):
        raise InputError(
            f"The corpus has {len(rows)} rows, {is_unique.sum()} of them unique in every language: too few to hold out "
            f"{dev} + {test} and train on the rest. Lower corpus.dev and corpus.test, or raise corpus.max_words."
        )

    splits = np.full(len(rows), "train", dtype=object)
    splits[held_out[:test]] = "test"
    splits[held_out[test:]] = "dev"
    if not train:
        return rows, splits
    surplus = np.flatnonzero(splits == "train")[train:]
    return np.delete(rows, surplus), np.delete(splits, surplus)


def is_among(corpus: pd.DataFrame, other: pd.DataFrame) -> pd.Series:
    """For each row of `corpus`, whether `other` has a sentence with the same `fingerprint`, in any language."""
    is_found = pd.Series(False, index=corpus.index)
    for language in corpus:
        sentences = other[language][other[language] != ""]
        is_found |= corpus[language].map(fingerprint).isin(set(sentences.map(fingerprint))) & (corpus[language] != "")
    return is_found


def unique_rows(corpus: pd.DataFrame) -> pd.DataFrame:
    """The rows none of whose sentences has the `fingerprint` of another row's. An empty cell is no sentence."""
    is_repeated = corpus.map(fingerprint).apply(lambda column: column.duplicated(keep=False)) & (corpus != "")
    return corpus[~is_repeated.any(axis=1)]


def _is_unique_in_every_language(corpus: pd.DataFrame, rows: np.ndarray) -> np.ndarray:
    is_unique = np.ones(len(rows), dtype=bool)
    for language in corpus:
        hashes = (hash(fingerprint(sentence)) for sentence in corpus[language])
        hash_of_row = np.fromiter(hashes, dtype=np.int64, count=len(corpus))
        is_repeated = pd.Series(hash_of_row[rows]).duplicated(keep=False).to_numpy()
        is_unique &= ~is_repeated
    return is_unique
