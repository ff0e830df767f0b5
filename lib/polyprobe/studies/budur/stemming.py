"""The steps that stem text for Budur §4.2.

A morphological parser is slow, so the word types are counted first, each type is analysed once, and the pretraining
text and the NLI pairs are then rewritten from that table.
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import pandas as pd

from polyprobe import text
from polyprobe.formats.files import write_atomically, write_json
from polyprobe.nli.pretraining import shard_files, shard_sentences
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.studies.steps.nli_pairs import PAIRS_FILE
from polyprobe.studies.steps.treebanks import read_sentences
from polyprobe.text.morphology.stemmer import TOKEN, Stemmer
from polyprobe.text.words import has_letter_or_digit

SUMMARY_FILE = "summary.json"
_TYPES_PER_PART = 20_000  # a killed job goes on from the last whole part
_WORDS_FILE = "words.parquet"
_ANALYSES_FILE = "analyses.parquet"


def _count_word_types(workspace: Workspace, shards: Path, pairs: list[Path]) -> None:
    """List every word of the pretraining text and the pairs, commonest first."""
    sources = [shard_sentences(shard_files(shards))]
    for folder in pairs:
        table = pd.read_parquet(folder / PAIRS_FILE)
        sources.append(chain(table.premise, table.hypothesis))
    tokens = (token for line in chain(*sources) for token in TOKEN.findall(line))
    counts = Counter(token for token in tokens if has_letter_or_digit(token))
    pd.DataFrame(counts.most_common(), columns=["word", "count"]).to_parquet(workspace.folder / _WORDS_FILE)


def stem_accuracy(stem: Callable[[list[str]], list[str]], lemmas: Path | None) -> float | None:
    """The share of a treebank's words whose stem is their lemma. Case and punctuation are ignored.

    None if there is no treebank, or it has no lemmas.
    """
    if lemmas is None:
        return None
    words = []
    gold_lemmas = []
    for sentence in read_sentences(lemmas):
        for word, lemma, tag in zip(sentence.words, sentence.lemmas or [], sentence.upos, strict=True):
            if tag != "PUNCT" and lemma != "_":
                words.append(word)
                gold_lemmas.append(lemma)
    if not words:
        return None
    stems = [text.lower(word_stem, "tr") for word_stem in stem(words)]
    matches = sum(word_stem == text.lower(lemma, "tr") for word_stem, lemma in zip(stems, gold_lemmas, strict=True))
    return matches / len(words)


def _analyse_part(stemmer: Stemmer, part: pd.DataFrame) -> pd.DataFrame:
    """Add each word's `stem` and `suffixes`, which are None if it has no analysis, and its share of the `seconds`."""
    start = time.perf_counter()
    analyses = stemmer.analyses(list(part.word))
    return part.assign(
        stem=[analysis.stem if analysis else None for analysis in analyses],
        suffixes=[" ".join(analysis.suffixes) if analysis else None for analysis in analyses],
        seconds=(time.perf_counter() - start) / len(part),
    )


def _analyse_word_types(workspace: Workspace, words: Path, lemmas: Path | None, parser: str, url: str | None) -> None:
    word_types = pd.read_parquet(words / _WORDS_FILE)
    stemmer = text.stemmer(parser, url=url, workers=workspace.cores)
    stemmer(["ve"])  # loads the parser now, so that loading does not count towards its speed
    starts = range(0, len(word_types), _TYPES_PER_PART)
    part_files = []
    for start in starts:
        path = workspace.folder / f".part-{start}.parquet"
        if not path.exists():
            part = _analyse_part(stemmer, word_types[start : start + _TYPES_PER_PART])
            with write_atomically(path) as scratch:
                part.to_parquet(scratch)
        part_files.append(path)
        workspace.report(len(part_files) / len(starts))

    table = pd.concat([pd.read_parquet(path) for path in part_files], ignore_index=True)
    table.drop(columns="seconds").to_parquet(workspace.folder / _ANALYSES_FILE)
    tokens = int(table["count"].sum())
    minutes = table.seconds.sum() / 60
    summary = {
        "tokens": tokens,
        "types_per_minute": round(len(table) / minutes),
        "tokens_per_minute": round(tokens / minutes),
        "cache_hits": 1 - len(table) / tokens,
        "unanalysed": int(table["count"][table.stem.isna()].sum()) / tokens,
        "stem_accuracy": stem_accuracy(stemmer, lemmas),
    }
    write_json(workspace.folder / SUMMARY_FILE, summary)
    for path in part_files:
        path.unlink()


WORD_TYPES = Step("word-types", version=1, run=_count_word_types)
ANALYSES = Step("analyses", version=2, run=_analyse_word_types)


def analyses_job(shards: Job, pairs: list[Job], lemmas: Job | None, parser: str, url: str | None) -> Job:
    """One parser's analyses of the words in this text and these pairs. `lemmas` is a treebank to check them against."""
    words = WORD_TYPES.job("word types", shards=shards, pairs=pairs)
    return ANALYSES.job(parser, words=words, lemmas=lemmas, parser=parser, url=url)


def _rewriter(analyses: Path, suffixes: bool) -> Callable[[str], str]:
    """A function that replaces each analysed word of a line by its stem. With `suffixes`, those follow as words."""
    table = pd.read_parquet(analyses / _ANALYSES_FILE).dropna(subset="stem")
    new_forms = (table.stem + " " + table.suffixes).str.strip() if suffixes else table.stem
    new_form_of = dict(zip(table.word, new_forms, strict=True))

    def rewrite(line: str) -> str:
        return TOKEN.sub(lambda match: new_form_of.get(match[0], match[0]), line)

    return rewrite


def _rewrite_text(workspace: Workspace, given: Path, analyses: Path, suffixes: bool) -> None:
    """`given` is the folder of the text to stem."""
    rewrite = _rewriter(analyses, suffixes)
    for shard in shard_files(given):
        with (workspace.folder / shard.name).open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{rewrite(line)}\n" for line in shard_sentences([shard]))


def _rewrite_pairs(workspace: Workspace, given: Path, analyses: Path, suffixes: bool) -> None:
    """`given` is the folder of the pairs to stem."""
    rewrite = _rewriter(analyses, suffixes)
    pairs = pd.read_parquet(given / PAIRS_FILE)
    stemmed = pairs.assign(premise=pairs.premise.map(rewrite), hypothesis=pairs.hypothesis.map(rewrite))
    stemmed.to_parquet(workspace.folder / PAIRS_FILE)


STEMMED_TEXT = Step("stemmed-text", version=1, run=_rewrite_text)
STEMMED_PAIRS = Step("stemmed-nli-pairs", version=1, run=_rewrite_pairs)
