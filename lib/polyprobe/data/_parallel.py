"""Parallel text: reading, the intersection on English, and splits that do not leak (Mareček §3)."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import compress, islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from polyprobe._errors import InputError
from polyprobe._files import PathLike, read_lines
from polyprobe.config._sections import SOURCE

_NOT_A_LETTER = re.compile(r"[\W_]+")
_CHUNK = 50_000


def read_parallel(files: Mapping[str, PathLike]) -> pd.DataFrame:
    """Line-aligned files, given by language, as a column each. Every line is kept, empty ones too."""
    return pd.DataFrame(list(_rows(files)), columns=list(files), dtype=str)


def _rows(files: Mapping[str, PathLike]) -> Iterator[tuple[str, ...]]:
    for lines in zip_longest(*map(read_lines, files.values())):
        # Editors leave blank lines at the end of a file; only text with no counterpart is a fault.
        if None not in lines:
            yield tuple(" ".join(text.split()) for _, text in lines)
        elif any(line and line[1].strip() for line in lines):
            counts = ", ".join(f"{path} has {sum(1 for _ in read_lines(path))} lines" for path in files.values())
            raise InputError(f"Parallel files differ in length: {counts}. Give every sentence one line in each file.")


def _first_lines(corpus: Mapping[str, PathLike]) -> tuple[np.ndarray, np.ndarray, dict[str, int]]:
    """The hashes of the distinct English lines that have all their translations, the first line of each, and counts."""
    rows = _rows({SOURCE: corpus[SOURCE], **corpus})
    hashes = np.fromiter((_hash(row[0]) if all(row) else b"" for row in rows), "S16")
    full = np.flatnonzero(hashes != b"")
    distinct, first = np.unique(hashes[full], return_index=True)
    return (
        distinct,
        full[first],
        {"lines": len(hashes), "empty": len(hashes) - len(full), "repeated": len(full) - len(first)},
    )


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def _column(path: PathLike, lines: np.ndarray) -> pd.Series:
    """These lines, from 0, in this order. Text waits in Arrow's buffers, at a third of the size of Python's strings."""
    wanted = np.zeros(lines.max(initial=-1) + 1, bool)
    wanted[lines] = True
    texts = (" ".join(text.split()) for _, text in compress(read_lines(path), wanted.tolist()))
    chunks = [pa.array(chunk, pa.large_string()) for chunk in iter(lambda: list(islice(texts, _CHUNK)), [])]
    column = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
    del chunks
    return pd.Series(column.take(np.argsort(np.argsort(lines))), dtype="string[pyarrow]").astype(str)


def intersect(corpora: Sequence[Mapping[str, PathLike]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join corpora on their English side.

    A line that is empty in any language is dropped, and a repeated English line keeps its first translation.
    Returns the multi-parallel corpus in the last input's order, and for each input what became of its lines.
    A first pass holds only hashes, and a second only the sentences in the intersection.
    """
    found = [_first_lines(corpus) for corpus in corpora]
    common = reduce(partial(np.intersect1d, assume_unique=True), (hashes for hashes, _, _ in found))
    lines = [first[np.searchsorted(hashes, common)] for hashes, first, _ in found]
    order, tallies = np.argsort(lines[-1]), []
    columns = {SOURCE: _column(corpora[-1][SOURCE], lines[-1][order])}
    for corpus, chosen, (hashes, _, counts) in zip(corpora, lines, found, strict=True):
        targets = [language for language in corpus if language != SOURCE]
        columns |= {language: _column(corpus[language], chosen[order]) for language in targets}
        kept = {"not_in_all": len(hashes) - len(common), "kept": len(common)}
        tallies.append({"corpus": "-".join([SOURCE, *targets]), **counts, **kept})
    return pd.DataFrame(columns), pd.DataFrame(tallies)


def fingerprint(sentence: str) -> str:
    """What two sentences share if they differ only in case, spacing or punctuation."""
    return _NOT_A_LETTER.sub("", sentence.casefold())


def split_corpus(corpus: pd.DataFrame, dev: int, test: int, train: int | None, seed: int) -> pd.DataFrame:
    """Shuffle, and add a `split` column. `train` caps the training rows; the rest are left out.

    A row is held out only if, in every language, no other row has the same sentence.
    """
    rows, split = split_rows(corpus, np.arange(len(corpus)), dev, test, train, seed)
    return pd.concat([pd.Series(split, name="split"), corpus.iloc[rows].reset_index(drop=True)], axis=1)


def split_rows(
    corpus: pd.DataFrame, among: np.ndarray, dev: int, test: int, train: int | None, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `split_corpus` on the rows `among`, without copying text: the rows in their new order, and their splits."""
    rows, unique = np.random.default_rng(seed).permutation(among), np.ones(len(among), dtype=bool)
    for language in corpus:
        hashes = np.fromiter((hash(fingerprint(text)) for text in corpus[language]), np.int64, len(corpus))
        unique &= ~pd.Series(hashes[rows]).duplicated(keep=False).to_numpy()
    held_out = np.flatnonzero(unique)[: dev + test]
    if len(held_out) < dev + test or len(held_out) == len(rows):
        raise InputError(
            f"The corpus has {len(rows)} rows, {unique.sum()} of them unique in every language: too few to hold out "
            f"{dev} + {test} and train on the rest. Lower corpus.dev and corpus.test, or raise corpus.max_words."
        )
    split = np.full(len(rows), "train", dtype=object)
    split[held_out[:test]], split[held_out[test:]] = "test", "dev"
    surplus = np.flatnonzero(split == "train")[train or len(rows) :]
    return np.delete(rows, surplus), np.delete(split, surplus)
