"""Picking a sentence that has a tree, or typing one."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import ipywidgets as widgets

from polyprobe._errors import InputError, NotAvailable
from polyprobe.data import Sentence, examples
from polyprobe.text._moses import tokenise, treebank_style
from polyprobe.views._explorers.base import menu, row

Sentences = Mapping[str, Sequence[Sentence]] | Sequence[Sentence]
Parser = Callable[[list[str]], Sentence]
EXAMPLES = "model-labelled examples"


class Chosen(NamedTuple):
    words: tuple[str, ...]
    tree: Sentence | None
    note: str  # where the tree is from, or why there is none

    @property
    def sentence(self) -> Sentence | list[str]:
        return self.tree or list(self.words)


def split(text: str) -> tuple[str, ...]:
    """Into words as a treebank has them. A tag such as <unk> stays whole."""
    parts = re.split(r"(</?\w+>)", unicodedata.normalize("NFC", text))
    words = [word for at, part in enumerate(parts) for word in ([part] if at % 2 else tokenise(part, "en"))]
    if not words:
        raise InputError("Type a sentence and press Enter, or pick one.")
    return tuple(treebank_style(words))


def text_box(description: str) -> widgets.Text:
    style, layout = {"description_width": "auto"}, {"width": "95%"}
    return widgets.Text(description=description, continuous_update=False, style=style, layout=layout)


class Picker:
    """Only `text` needs watching: the menus write into it."""

    def __init__(self, sentences: Sentences | None, parser: Parser | None, text: str | None) -> None:
        given = sentences if isinstance(sentences, Mapping) else {"treebank": sentences or []}
        self._banks = {name: bank for name, bank in given.items() if len(bank)} | {EXAMPLES: examples()}
        if not all(isinstance(bank[0], Sentence) for bank in self._banks.values()):
            raise InputError("Give sentences as data.read_treebank reads them. For one of your own, use text=.")
        self._parser, self._parsed = parser, lru_cache(maxsize=1)(self._parse)
        self.text, self.bank = text_box("Sentence"), menu("Pick from", list(self._banks))
        self.number = menu("", width="55%")
        self.text.add_class("polyprobe-sentence")
        self.bank.observe(self._list, "value")
        self.number.observe(self._fill, "value")
        self._list()
        self.text.value = self.text.value if text is None else text
        self.box = widgets.VBox([self.text, row(self.bank, self.number)])

    def _list(self, _: Any = None) -> None:
        bank = self._banks[self.bank.value]
        self.number.options = [(f"{at + 1}. {' '.join(s.words)[:100]}", at) for at, s in enumerate(bank)]
        self.number.value = min(range(len(bank)), key=lambda at: abs(len(bank[at].words) - 10))
        self._fill()

    def _fill(self, _: Any = None) -> None:
        if self.number.value is not None:
            self.text.value = " ".join(self._banks[self.bank.value][self.number.value].words)

    def chosen(self) -> Chosen:
        tree = self._banks[self.bank.value][self.number.value]
        if " ".join(tree.words) != self.text.value:
            return self._parsed(self.text.value)
        return _with_tree(tree, self.bank.value)

    def _parse(self, text: str) -> Chosen:
        words = split(text)
        for name, bank in self._banks.items():
            if known := next((tree for tree in bank if tuple(tree.words) == words), None):
                return _with_tree(known, name)
        try:
            if self._parser is None:
                raise NotAvailable("this explorer was given no parser")
            return _with_tree(self._parser(list(words)), getattr(self._parser, "description", "a parser"))
        except NotAvailable as error:
            return Chosen(words, None, f"No tree: {error}.")


def _with_tree(tree: Sentence, origin: str) -> Chosen:
    return Chosen(tuple(tree.words), tree, f"Tree: {origin}.")
