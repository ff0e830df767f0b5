"""Dependency trees in CoNLL-U, with phrase trees beside them if there are any."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from polyprobe._errors import InputError, fault
from polyprobe._files import PathLike
from polyprobe._lines import in_code_page, read_lines
from polyprobe.data._trees import Span, read_trees, spans, unescape

_NOT_A_WORD = re.compile(r"\d+[-.]\d+")
MAX_WORDS = 2000  # the probes hold a matrix of all pairs
_SHEET_QUOTED = ('""""', '","')


@dataclass(frozen=True)
class Sentence:
    """`heads` count words from 1, and 0 is the root.

    `spans` are the phrases of two or more words as (first, last), from 0 and inclusive; None without a phrase tree.
    """

    words: list[str]
    upos: list[str]
    heads: list[int]
    spans: frozenset[Span] | None = None
    xpos: list[str] | None = None
    lemmas: list[str] | None = None


def read_treebank(conllu: PathLike, trees: PathLike | None = None, *, encoding: str | None = None) -> list[Sentence]:
    """Tree n of `trees` belongs to sentence n. Multiword ranges and empty nodes are not words.

    `encoding` names a legacy code page.
    """
    sentences = list(parse_conllu(read_lines(in_code_page(conllu, encoding)), conllu))
    if not sentences:
        raise fault(conllu, None, "no sentences", "Give a CoNLL-U file.")
    if trees is None:
        return sentences
    phrase_trees = list(read_trees(in_code_page(trees, encoding)))
    for number, (sentence, (line, tree)) in enumerate(zip(sentences, phrase_trees, strict=False), 1):
        if tree.leaves() != [unescape(word) for word in sentence.words]:
            problem = f"this tree's words are not those of sentence {number} in {conllu}"
            raise fault(trees, line, problem, "Give both files the same sentences, split alike and in the same order.")
    if len(phrase_trees) != len(sentences):
        counts = f"{conllu} has {len(sentences)} sentences but {trees} has {len(phrase_trees)} trees"
        raise InputError(f"{counts}. Give one tree for each sentence.")
    return [replace(sentence, spans=spans(tree)) for sentence, (_, tree) in zip(sentences, phrase_trees, strict=True)]


def parse_conllu(lines: Iterable[tuple[int, str]], path: PathLike) -> Iterator[Sentence]:
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if not line.strip():
            if rows:
                yield _sentence(rows, path)
            rows = []
        elif not line.startswith("#"):
            fields = [field.strip(" ") for field in line.rstrip("\t ").split("\t")]
            if len(fields) != 10:
                raise fault(path, number, f"{len(fields)} fields", "A CoNLL-U word has 10, separated by tabs.")
            if not _NOT_A_WORD.fullmatch(fields[0]):
                rows.append((number, fields))
            if len(rows) > MAX_WORDS:
                raise fault(path, rows[0][0], f"the sentence has over {MAX_WORDS:,} words", "Split or remove it.")
    if rows:
        yield _sentence(rows, path)


def _sentence(rows: Sequence[tuple[int, list[str]]], path: PathLike) -> Sentence:
    for index, (number, fields) in enumerate(rows, 1):
        if fields[0] != str(index):
            remedy = "Number words from 1, and put a blank line between sentences."
            raise fault(path, number, f"word id {fields[0]!r} where {index} was due", remedy)
        if not re.fullmatch("[0-9]{1,6}", fields[6]) or int(fields[6]) > len(rows):
            raise fault(path, number, f"the head is {fields[6]!r}", f"Give a number from 0 to {len(rows)}.")
        if not fields[1].strip():
            raise fault(path, number, "the word is empty", "Fill in its form.")
        if fields[1] in _SHEET_QUOTED:
            raise fault(path, number, f"the word is {fields[1]}", "A spreadsheet has quoted it. Use the original file.")
    words, lemmas, upos, xpos = ([fields[column] for _, fields in rows] for column in (1, 2, 3, 4))
    heads = [int(fields[6]) for _, fields in rows]
    if heads.count(0) != 1 or -1 in depths(heads):
        raise fault(path, rows[0][0], "the heads do not form a tree", "Give the sentence one root and no cycle.")
    return Sentence(words, [tag.upper() for tag in upos], heads, xpos=xpos, lemmas=lemmas)


def depths(heads: Sequence[int]) -> list[int]:
    """Edges from each word up to the root; -1 for a word that never gets there."""
    children: list[list[int]] = [[] for _ in range(len(heads) + 1)]
    for word, head in enumerate(heads, 1):
        children[head].append(word)
    result, level, depth = [-1] * len(heads), children[0], 0
    while level:
        for word in level:
            result[word - 1] = depth
        level, depth = [child for word in level for child in children[word]], depth + 1
    return result


def as_conllu(sentence: Sentence) -> str:
    """Words, tags and heads only; every relation is `root` or `dep`."""
    columns = zip(
        sentence.words, sentence.upos, sentence.xpos or "_" * len(sentence.words), sentence.heads, strict=True
    )
    rows = [
        f"{index}\t{word}\t_\t{upos}\t{xpos}\t_\t{head}\t{'dep' if head else 'root'}\t_\t_\n"
        for index, (word, upos, xpos, head) in enumerate(columns, 1)
    ]
    return "".join(rows) + "\n"
