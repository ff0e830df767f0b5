"""Parallel text: reading, the intersection on English, and splits that do not leak (Mareček §3)."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

import numpy as np
import pandas as pd

from polyprobe._errors import InputError
from polyprobe._files import PathLike, read_lines
from polyprobe.config._sections import SOURCE

_NOT_A_LETTER = re.compile(r"[\W_]+")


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


def intersect(corpora: Sequence[Mapping[str, PathLike]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Join corpora on their English side.

    A line that is empty in any language is dropped, and a repeated English line keeps its first translation.
    Returns the multi-parallel corpus, and for each input what became of its lines. Files are streamed, so
    only the sentences still in the intersection are held.
    """
    joined: dict[str, tuple[str, ...]] | None = None
    languages, tallies = [SOURCE], []
    for corpus in corpora:
        targets = [language for language in corpus if language != SOURCE]
        tally = {"corpus": "-".join([SOURCE, *targets]), "lines": 0, "empty": 0, "repeated": 0}
        seen: set[int] = set()
        kept: dict[str, tuple[str, ...]] = {}
        counts: Counter[str] = Counter()
        for english, *translations in _rows({language: corpus[language] for language in (SOURCE, *targets)}):
            counts["lines"] += 1
            if not english or not all(translations):
                counts["empty"] += 1
            elif hash(english) in seen:
                counts["repeated"] += 1
            else:
                seen.add(hash(english))
                if joined is None or english in joined:
                    kept[english] = (*(() if joined is None else joined[english]), *translations)
        joined, languages = kept, languages + targets
        tallies.append(tally | counts)
    table = pd.DataFrame([(english, *rest) for english, rest in (joined or {}).items()], columns=languages, dtype=str)
    report = pd.DataFrame(tallies)
    report["not_in_all"] = report.lines - report["empty"] - report.repeated - len(table)
    return table, report.assign(kept=len(table))


def fingerprint(sentence: str) -> str:
    """What two sentences share if they differ only in case, spacing or punctuation."""
    return _NOT_A_LETTER.sub("", sentence.casefold())


def split_corpus(corpus: pd.DataFrame, dev: int, test: int, train: int | None, seed: int) -> pd.DataFrame:
    """Shuffle, and add a `split` column. `train` caps the training rows; the rest are left out.

    A row is held out only if, in every language, no other row has the same sentence.
    """
    rows = corpus.iloc[np.random.default_rng(seed).permutation(len(corpus))].reset_index(drop=True)
    unique = np.ones(len(rows), dtype=bool)
    for language in corpus:
        unique &= ~rows[language].map(fingerprint).duplicated(keep=False).to_numpy()
    held_out = np.flatnonzero(unique)[: dev + test]
    if len(held_out) < dev + test or len(held_out) == len(rows):
        raise InputError(
            f"The corpus has {len(rows)} rows, {unique.sum()} of them unique in every language: too few to hold out "
            f"{dev} + {test} and train on the rest. Lower corpus.dev and corpus.test, or raise corpus.max_words."
        )
    split = np.full(len(rows), "train", dtype=object)
    split[held_out[:test]], split[held_out[test:]] = "test", "dev"
    rows.insert(0, "split", split)
    surplus = rows.index[split == "train"][train:] if train else []
    return rows.drop(surplus).reset_index(drop=True)
