"""Phrase trees in the Penn Treebank's brackets, such as `(S (NP (DT The) (NN dog)) (VP (VBZ barks)))`.

`read_trees` takes them from a tree file, or from the parse fields of SNLI and MultiNLI. `parse_tree` turns each into an
`nltk.Tree`, and `spans` reduces a tree to the phrases that the probes are scored against.

nltk is imported inside the functions, because importing it takes a second.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike
from polyprobe.formats.lines import read_lines
from polyprobe.formats.tables import is_json
from polyprobe.formats.tables.records import json_records

if TYPE_CHECKING:
    from nltk import Tree

Span = tuple[int, int]  # the first and the last word of a phrase, counted from 0

_MAX_DEPTH = 200  # levels; trees are walked by recursion, which Python limits
_ROOT_LABELS = ("", "ROOT", "TOP", "S1")  # what treebanks and parsers call the node above the sentence
_TRACE_TAG = "-NONE-"  # marks a leaf that stands for no written word
_PARSE_FIELDS = ("sentence1_parse", "sentence2_parse")

_BRACKET_BY_ESCAPE = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join(_BRACKET_BY_ESCAPE))
_BRACKET_OR_TEXT = re.compile(r"[()]|[^()\s][^()]*")
_DEPTH_CHANGE = {"(": 1, ")": -1}
_LEAF_PATTERN = r"[^ \t\n()]+"  # unlike nltk's own, this lets a word hold a no-break space, as SNLI's fractions do
_HOW_TO_WRITE_WORDS = "Write each word as (TAG word), and a bracket in the text as -LRB- or -RRB-."


class _TreeText(NamedTuple):
    """One tree as it stands in a file."""

    line: int  # where it starts
    brackets: str
    source: str | None  # the NLI premise that it belongs to, if any


def unescape(word: str) -> str:
    """Put real brackets in place of Penn's escapes: `dog-LRB-s-RRB-` is `dog(s)`."""
    return _ESCAPE.sub(lambda match: _BRACKET_BY_ESCAPE[match[0]], word)


def category(node: Tree) -> str:
    """The node's label without function tags and indices: NP-SBJ-1 is NP, but -LRB- stays as it is."""
    label = node.label()
    if label.startswith("-"):
        return label
    return re.split("[-=]", label)[0]


def is_word(node: Tree) -> bool:
    """Whether the node is a tag with its word, such as `(NN dog)`, and not a phrase."""
    return isinstance(node[0], str)


def spans(tree: Tree) -> frozenset[Span]:
    """The distinct spans of all the tree's phrases of two or more words."""
    phrase_spans: set[Span] = set()

    def add_spans(node: Tree, first: int) -> int:
        """Add the spans of a node that starts at word `first`, and return the number of the word after it."""
        if is_word(node):
            return first + 1
        next_word = first
        for child in node:
            next_word = add_spans(child, next_word)
        last = next_word - 1
        if last > first:
            phrase_spans.add((first, last))
        return next_word

    add_spans(tree, first=0)
    return frozenset(phrase_spans)


def read_trees(path: PathLike) -> Iterator[tuple[int, Tree]]:
    """Yield (the line on which it starts, tree) for each tree in a file, as `parse_tree` gives it."""
    for text in _read_tree_texts(path):
        yield text.line, parse_tree(text.brackets, path, text.line)


def read_sourced_trees(path: PathLike) -> Iterator[tuple[Tree, str | None]]:
    """Yield (tree, source) for each tree in a file, so that related sentences can be kept in one split.

    An NLI premise is the source of itself and of its hypotheses. The trees of a tree file have no source.
    """
    for text in _read_tree_texts(path):
        yield parse_tree(text.brackets, path, text.line), text.source


def _read_tree_texts(path: PathLike) -> Iterator[_TreeText]:
    return _read_parse_fields(path) if is_json(path) else _read_tree_file(path)


def _read_parse_fields(path: PathLike) -> Iterator[_TreeText]:
    """Yield each distinct parse of an SNLI or MultiNLI file once, although a premise comes in several pairs."""
    seen_parses: set[str] = set()
    for line, record in json_records(path):
        for field in _PARSE_FIELDS:
            brackets = record.get(field)
            if not isinstance(brackets, str):
                remedy = "Use the original SNLI or MultiNLI files, which have parses."
                raise file_error(path, line, f"no '{field}'", remedy)
            if brackets not in seen_parses:
                seen_parses.add(brackets)
                premise = record.get("sentence1") or record["sentence1_parse"]
                yield _TreeText(line, brackets, source=str(premise))


def _read_tree_file(path: PathLike) -> Iterator[_TreeText]:
    """Cut a file into trees by counting brackets, since a tree may take several lines or share one with another."""
    depth = 0
    first_line = 0
    pieces: list[str] = []
    for number, line in read_lines(path):
        is_comment = depth == 0 and line.startswith("#")
        if is_comment:
            continue
        for piece in _BRACKET_OR_TEXT.findall(line):
            if depth == 0:
                if piece != "(":
                    raise file_error(path, number, f"{piece[:20]!r} stands outside any tree", "Balance the brackets.")
                first_line = number
                pieces = []
            pieces.append(piece)
            depth += _DEPTH_CHANGE.get(piece, 0)
            if depth > _MAX_DEPTH:
                raise _too_deep_error(path, first_line)
            if depth == 0:
                yield _TreeText(first_line, " ".join(pieces), source=None)
    if depth > 0:
        raise file_error(path, first_line, "this tree is never closed", "Add the missing ')'.")


def parse_tree(text: str, path: PathLike = "tree", line: int | None = None) -> Tree:
    """Turn brackets into a tree that has a ROOT on top, real brackets in its words, and no traces.

    `path` and `line` say where the text came from, for error messages.
    """
    from nltk import Tree

    def clean(node: Tree) -> Tree | None:
        """A copy with its words unescaped and its traces removed, or None if it holds nothing but traces."""
        if len(node) == 1 and is_word(node):
            if node.label() == _TRACE_TAG:
                return None
            return Tree(node.label(), [unescape(node[0])])
        if len(node) == 0 or any(isinstance(child, str) for child in node):
            problem = f"the node '{node.label()}' is neither a phrase nor a tagged word"
            raise file_error(path, line, problem, _HOW_TO_WRITE_WORDS)
        children = [child for child in map(clean, node) if child is not None]
        return Tree(node.label(), children) if children else None

    if _is_too_deep(text):
        raise _too_deep_error(path, line)
    try:
        raw_tree = Tree.fromstring(text, leaf_pattern=_LEAF_PATTERN)
    except ValueError:
        raise file_error(path, line, "the brackets do not make one tree", _HOW_TO_WRITE_WORDS) from None
    tree = clean(raw_tree)
    if tree is None:
        raise file_error(path, line, "the tree has no words", "Remove it.")
    below_root = list(tree) if tree.label() in _ROOT_LABELS else [tree]
    return Tree("ROOT", below_root)


def _is_too_deep(text: str) -> bool:
    if text.count("(") <= _MAX_DEPTH:  # this quick count settles almost every tree
        return False
    depths = accumulate(_DEPTH_CHANGE.get(character, 0) for character in text)
    return max(depths) > _MAX_DEPTH


def _too_deep_error(path: PathLike, line: int | None) -> InputError:
    return file_error(path, line, f"the tree is over {_MAX_DEPTH} levels deep", "Look for a missing ')'.")
