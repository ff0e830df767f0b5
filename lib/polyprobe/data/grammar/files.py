"""Write the builtin grammar's data in the formats of the real data sets, so that it enters through the same readers.

    parallel/de-en.en, parallel/de-en.de, ...        a bilingual corpus for each language, laid out as Europarl is
    parallel/tr-stems.conllu                         the stem of each Turkish word in it
    treebank/train.conllu, treebank/train.ptb, ...   English dependency trees and phrase trees
    nli/plain/en-train.jsonl, ...                    NLI pairs in English and in Turkish
    languages/de.conllu, ...                         the same sentences with trees and features, as PUD's are

One random generator is used for all of them in turn, so the order in which they are written must not change.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from polyprobe.data.grammar import english
from polyprobe.data.grammar.meaning import Clause, Meaning, sample, sample_inferences
from polyprobe.data.grammar.realiser import LANGUAGES, load_language
from polyprobe.data.grammar.treebanks import conllu_lines
from polyprobe.data.treebank import as_conllu
from polyprobe.formats.files import write_text

_MAX_WORDS = 30  # in an English sentence
_TARGET_LANGUAGES = [code for code in LANGUAGES if code != "en"]

# Like Europarl's, each bilingual corpus lacks some lines, repeats some, and leaves some translations empty.
_CHANCE_OF_MISSING_LINE = 0.01
_CHANCE_OF_REPEATED_LINE = 0.01
_CHANCE_OF_EMPTY_TRANSLATION = 0.005

# Each NLI data set's richness, and its splits.
_NLI_DATA_SETS = {
    "plain": (0.4, ("train", "dev", "test")),
    "rich": (0.8, ("train", "dev", "test")),
    "human": (0.8, ("dev", "test")),  # stands in for a test set that people translated
}


class _Pair(NamedTuple):
    identifier: str
    label: str
    premise: Clause
    hypothesis: Clause


def generate(folder: Path, seed: int, sentences: int, translated_trees: int = 0) -> None:
    """Write about `sentences` parallel lines, twice as many English trees, and the NLI data sets into `folder`.

    With `translated_trees`, each language also gets a treebank of that many sentences.
    """
    rng = Random(seed)
    meanings = _distinct_meanings(rng)
    tenth = max(1, sentences // 10)

    parallel_meanings = list(islice(meanings, sentences))
    _write_parallel_corpora(folder / "parallel", parallel_meanings, rng)
    _write_turkish_stems(folder / "parallel" / "tr-stems.conllu", parallel_meanings)

    treebank_sizes = {"train": 18 * tenth, "dev": tenth, "test": tenth}
    for split, size in treebank_sizes.items():
        _write_treebank(folder / "treebank", split, islice(meanings, size))

    held_out_premises = tenth // 4 + 1
    premise_counts = {"train": 2 * tenth, "dev": held_out_premises, "test": held_out_premises}
    _write_nli_data_sets(folder / "nli", premise_counts, rng)
    if translated_trees:
        _write_translated_treebanks(folder / "languages", list(islice(meanings, translated_trees)))


def _distinct_meanings(rng: Random) -> Iterator[Meaning]:
    """Yield meanings without end. No English sentence comes twice, so no two files share one."""
    seen_texts: set[str] = set()
    while True:
        meaning = sample(rng)
        text = load_language("en").text(meaning)
        if text not in seen_texts and len(text.split()) <= _MAX_WORDS:
            seen_texts.add(text)
            yield meaning


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_text(path, "".join(f"{line}\n" for line in lines))


def _write_parallel_corpora(folder: Path, meanings: list[Meaning], rng: Random) -> None:
    sources = [load_language("en").text(meaning) for meaning in meanings]
    for code in _TARGET_LANGUAGES:
        translations = [load_language(code).text(meaning) for meaning in meanings]
        lines = list(_add_flaws(zip(sources, translations, strict=True), rng))
        _write_lines(folder / f"{code}-en.en", (source for source, _ in lines))
        _write_lines(folder / f"{code}-en.{code}", (translation for _, translation in lines))


def _add_flaws(lines: Iterable[tuple[str, str]], rng: Random) -> Iterator[tuple[str, str]]:
    """Yield the (source, translation) lines, but leave a few out, repeat a few, and empty a few translations."""
    for source, translation in lines:
        draw = rng.random()
        if draw < _CHANCE_OF_MISSING_LINE:
            continue
        is_repeated = draw < _CHANCE_OF_MISSING_LINE + _CHANCE_OF_REPEATED_LINE
        if is_repeated:
            yield source, translation
        yield source, "" if draw > 1 - _CHANCE_OF_EMPTY_TRANSLATION else translation


def _write_turkish_stems(path: Path, meanings: list[Meaning]) -> None:
    """Write each distinct Turkish word as a CoNLL-U sentence of one word, with its stem as the lemma."""
    words: set[tuple[str, str]] = set()
    for meaning in meanings:
        words.update((word.form, word.stem) for word in load_language("tr").words(meaning))
    entries = [f"1\t{form}\t{stem}\tX\t_\t_\t0\troot\t_\t_\n" for form, stem in sorted(words) if form.isalpha()]
    _write_lines(path, entries)


def _write_treebank(folder: Path, split: str, meanings: Iterable[Meaning]) -> None:
    trees = [english.trees(meaning) for meaning in meanings]
    _write_lines(folder / f"{split}.ptb", (brackets for brackets, _ in trees))
    write_text(folder / f"{split}.conllu", "".join(as_conllu(sentence) for _, sentence in trees))


def _write_translated_treebanks(folder: Path, meanings: list[Meaning]) -> None:
    for code in LANGUAGES:
        sentences = [conllu_lines(load_language(code), meaning, str(number)) for number, meaning in enumerate(meanings)]
        write_text(folder / f"{code}.conllu", "".join(sentences))


def _write_nli_data_sets(folder: Path, premise_counts: dict[str, int], rng: Random) -> None:
    used_premises: set[Clause] = set()
    for name, (richness, splits) in _NLI_DATA_SETS.items():
        for split in splits:
            pairs = _sample_pairs(rng, richness, premise_counts[split], used_premises)
            for code in ("en", "tr"):
                _write_pairs(folder / name / f"{code}-{split}.jsonl", pairs, code)
            if name == "rich" and split == "train":
                careless_pairs = [_without_adverbs(pair) for pair in pairs]
                _write_pairs(folder / name / "tr-careless.jsonl", careless_pairs, "tr")


def _sample_pairs(rng: Random, richness: float, premise_count: int, used_premises: set[Clause]) -> list[_Pair]:
    """Draw three pairs for each of `premise_count` new premises, and add those premises to `used_premises`.

    A pair's identifier is its premise's number among all the data sets and its label's initial, such as `17e`.
    """
    pairs = []
    final_count = len(used_premises) + premise_count
    while len(used_premises) < final_count:
        premise, hypothesis_by_label = sample_inferences(rng, richness)
        if premise in used_premises:
            continue
        number = len(used_premises)
        used_premises.add(premise)
        for label, hypothesis in hypothesis_by_label.items():
            pairs.append(_Pair(f"{number}{label[0]}", label, premise, hypothesis))
    return pairs


def _without_adverbs(pair: _Pair) -> _Pair:
    """The pair as a careless translator gives it, for Budur's Table 6. Losing the adverbs makes some labels wrong."""

    def without_adverb(clause: Clause) -> Clause:
        return replace(clause, event=replace(clause.event, adverb=None))

    return pair._replace(premise=without_adverb(pair.premise), hypothesis=without_adverb(pair.hypothesis))


def _write_pairs(path: Path, pairs: Iterable[_Pair], code: str) -> None:
    """Write the pairs in the language `code`, as JSON Lines with SNLI's field names."""
    language = load_language(code)
    lines = []
    for pair in pairs:
        record = {
            "pairID": pair.identifier,
            "gold_label": pair.label,
            "sentence1": language.text(Meaning(pair.premise)),
            "sentence2": language.text(Meaning(pair.hypothesis)),
        }
        lines.append(json.dumps(record, ensure_ascii=False))
    _write_lines(path, lines)
